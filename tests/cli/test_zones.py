"""Reports, filters and the viewer's requests on zones whose every time is known."""

import collections
import math
import random

import asking
import harness
import wick_reader
from profiles import BLOCKED, MAIN, MERGED, MS, RUNNABLE, RUNNING, SLEEP, Sample, calls, life
from zones import IN_PROCESS, IN_RECORDING, OTHER, WORKER, Zone, write_game, write_zones

KEPT = harness.ROOT / "tests" / "data" / "version1-zones.wick"


def random_zones(dice, start, end, depth=0):
    edges = sorted(dice.sample(range(start + 1, end), min(end - start - 1, 3000 if depth == 0 else 6)))
    return [
        Zone(
            dice.choice("abcd"), first, last, random_zones(dice, first, last, depth + 1) if depth < 2 else ()
        )
        for first, last in zip(edges[::2], edges[1::2])
    ]


def flatten(zones, above=()):
    for zone in zones:
        yield zone, above
        yield from flatten(zone.inside, (*above, zone.name))


def expected_rows(zones, start=0, end=math.inf):
    def inside(zone):
        return max(0, min(zone.end, end) - max(zone.start, start))

    rows, lengths = collections.defaultdict(collections.Counter), collections.defaultdict(list)
    for zone, above in flatten(zones):
        if inside(zone):
            rows[zone.name]["self"] += inside(zone) - sum(map(inside, zone.inside))
            rows[zone.name]["total"] += 0 if zone.name in above else inside(zone)
            lengths[zone.name].append(zone.end - zone.start)
    for name, own in lengths.items():
        own.sort()
        median, p99 = (own[-(-len(own) * percent // 100) - 1] for percent in (50, 99))
        rows[name] = {**rows[name], "count": len(own), "median": median, "p99": p99, "max": own[-1]}
    return rows


def columns(row):
    lists = {key: value for key, value in row.items() if isinstance(value, list)}
    return [dict(zip(lists, values)) for values in zip(*lists.values())]


class ZoneTest(asking.AskingTest):
    def rows(self, *options, key="rows"):
        return {row["name"]: row for row in self.wick_json("report", "--by", "zone", *options)[key]}

    def total(self, *options):
        return self.wick_json("report", *options)["total"]


class SlowestByChance(ZoneTest):
    def test_a_few_samples_too_few_are_not_significant(self):
        """Three samples of `rare` are due in the slow ones, and one time in twenty none comes."""
        zones, samples = [], []
        for number in range(100):
            start, is_slow = number * 100 * MS, number % 10 == 0
            zones.append(Zone("frame", start, start + (50 if is_slow else 10) * MS))
            stacks = ["main heavy"] * 20 if is_slow else ["main rare"] * (number % 10 < 4)
            samples += [Sample(calls(stack), time=start + (i + 1) * MS) for i, stack in enumerate(stacks)]
        write_zones(self.folder / "profile.wick", zones, samples)
        rows = self.wick_json("report", "--slowest", "frame")["functions"]
        self.assertEqual({row["name"]: row["significant"] for row in rows}, {"heavy": True, "rare": False})


class RandomZones(ZoneTest):
    zones = random_zones(random.Random(1), 0, 1000 * MS)

    def setUp(self):
        super().setUp()
        self.path = write_zones(self.folder / "profile.wick", self.zones)

    def test_the_table_agrees_with_a_plain_count(self):
        for options, limits in ((), ()), (("--time", "123ms..789ms"), (123 * MS, 789 * MS)):
            expected, answer = expected_rows(self.zones, *limits), self.wick_json(
                "report", "--by", "zone", *options
            )
            self.assertEqual(
                {row["name"]: {key: row[key] for key in expected["a"]} for row in answer["rows"]}, expected
            )
            selves = [row["self"] for row in answer["rows"]]
            self.assertEqual((selves, answer["total"]), (sorted(selves, reverse=True), sum(selves)))
        self.assertEqual(self.wick_json("info")["zones"]["count"], len(list(flatten(self.zones))))

    def test_occurrences_are_numbered_by_their_starts(self):
        named = [zone for zone, _ in flatten(self.zones) if zone.name == "b"]
        for number in 1, 2500, len(named):
            zone = named[number - 1]
            rows = self.rows("--zone", f"b#{number}")
            self.assertEqual(
                {name: row["self"] for name, row in rows.items()},
                {name: row["self"] for name, row in expected_rows([zone]).items()},
            )
        for number in 0, len(named) + 1, 10**30:
            self.assertIn(
                f"it has {len(named):,}", self.wick("report", "--zone", f"b#{number}", status=1).stderr
            )

    def test_the_file_follows_its_specification_also_when_written_again(self):
        expected = sorted(
            (zone.start, zone.end, len(above), zone.name) for zone, above in flatten(self.zones)
        )
        for data in self.path.read_bytes(), self.wick("export", "--format", "wick", text=False).stdout:
            read = wick_reader.Profile(data).zones
            self.assertEqual(sorted((*zone[:3], zone.site.name) for zone in read), expected)

    def test_boxes_have_every_zone_once_and_the_long_ones_alone(self):
        ask = self.open(self.path)
        for level, tile, tiles in (22, 0, 1), (17, 0, 32), (12, 500, 4):
            answer = ask("zone_boxes", level=level, tile=tile, tiles=tiles, track="z1", first=0, rows=3)
            start, end = tile << level + 8, tile + tiles << level + 8
            for depth, row in enumerate(answer["tracks"][0]["rows"]):
                own = [
                    z
                    for z, above in flatten(self.zones)
                    if len(above) == depth and z.end >= start and z.start < end
                ]
                boxes = columns(row)
                self.assertEqual(sum(box["count"] for box in boxes), len(own))
                self.assertEqual(sum(box["covered"] for box in boxes), sum(z.end - z.start for z in own))
                alone = {
                    (b["start"], b["start"] + b["length"], answer["names"][b["name"]])
                    for b in boxes
                    if b["count"] == 1
                }
                self.assertLessEqual(
                    {(z.start, z.end, z.name) for z in own if z.end - z.start >= 1 << level}, alone
                )
                self.assertLessEqual(len(boxes), 2 * 256 * tiles)

    def test_the_histogram_leads_to_its_occurrences(self):
        ask = self.open(self.path)
        (row,) = ask("zones", filter="C")["rows"]
        histogram = ask("zone_histogram", name=row["key"])
        edges, counts = histogram["edges"], histogram["counts"]
        own = [zone for zone, _ in flatten(self.zones) if zone.name == "c"]
        bars = [[z for z in own if low <= z.end - z.start < high] for low, high in zip(edges, edges[1:])]
        self.assertEqual((counts, sum(counts)), (list(map(len, bars)), len(own)))
        bar = counts.index(max(counts))
        band = {"name": row["key"], "shortest": edges[bar], "longest": edges[bar + 1] - 1, "limit": 7}
        listed = ask("zone_occurrences", first="earliest", **band)["rows"]
        self.assertEqual([found["start"] for found in listed], [zone.start for zone in bars[bar][:7]])
        listed = ask("zone_occurrences", name=row["key"], limit=7)["rows"]
        self.assertEqual(
            [found["end"] - found["start"] for found in listed],
            sorted((zone.end - zone.start for zone in own), reverse=True)[:7],
        )


class Game(ZoneTest):
    def setUp(self):
        super().setUp()
        self.path = write_game(self.folder / "profile.wick")

    def test_a_zone_narrows_every_measure_and_command(self):
        self.assertEqual(self.total("--zone", "physics"), 500 * MS)
        self.assertEqual(self.total("--zone", "frame#30"), 26 * MS)
        self.assertEqual(self.total("--zone", "frame#40", "--measure", "wall"), 36 * MS)
        self.assertEqual(self.total("--zone", "frame#40", "--time", "3s..3.91s", "--measure", "wait"), 6 * MS)
        self.assertEqual(self.total("--zone", "draw", "--measure", "lock"), 90 * MS)
        self.assertEqual(self.folded("--zone", "draw"), {("app", "main", "draw"): 200})
        self.assertEqual(self.wick_json("info", "--zone", "draw")["samples"], 200)
        self.assertNotIn("rebuild", self.wick("flame", "--zone", "draw", "-o", "-").stdout)
        ask = self.open(self.path)
        self.assertEqual(ask("functions", zone="frame#30")["total"], 26 * MS)
        self.assertEqual(self.run_command(ask, zone="frame#30")["total"], 26 * MS)

    def test_running_and_waiting(self):
        rows = self.rows()
        self.assertEqual(
            [rows["frame"][key] for key in ("running", "waiting", "self")], [700 * MS, 90 * MS, 0]
        )
        self.assertEqual(
            [rows["draw"][key] for key in ("running", "waiting", "line")], [200 * MS, 90 * MS, 3]
        )
        waiting = self.wick_json("report", "--by", "zone", "--measure", "wait")
        self.assertEqual((waiting["total"], waiting["rows"][0]["name"]), (90 * MS, "draw"))
        self.assertEqual(self.rows(key="lock_waits")["assets"]["waiting"], 90 * MS)
        self.assertEqual(self.rows(key="lock_holds")["assets"]["total"], 102 * MS)
        self.assertRegex(
            self.wick("report", "--by", "zone").stdout,
            r"290 ms +100 +2.00 ms +32.0 ms +32.0 ms +69.0% +31.0% +draw +game.c:3",
        )

    def test_why_the_slow_ones_were_slow(self):
        answer = self.wick_json("report", "--slowest", "frame")
        self.assertEqual((answer["slow"]["count"], answer["typical"]["count"]), (8, 92))
        extras = {
            kind: {row["name"]: row["slow"] - row["typical"] for row in answer[kind] if row["significant"]}
            for kind in ("states", "zones", "functions")
        }
        rebuilding, locked = 100 * MS / 8, 90 * MS / 8
        self.assertEqual(
            extras,
            {
                "states": {"running": rebuilding, "blocked: lock mutex": locked},
                "zones": {"physics": rebuilding, "draw": locked, "frame": 0, "step": 0},
                "functions": {"rebuild": rebuilding},
            },
        )
        self.assertEqual([slow["number"] for slow in answer["slowest"]], [20, 40, 60, 10, 30])
        text = self.wick("report", "--slowest", "frame").stdout
        for words in (
            "(lock mutex), mostly in main > draw > take.",
            "is in main > physics > rebuild.",
            "'frame#20'",
        ):
            self.assertIn(words, text)
        self.assertIn("No occurrence is slower", self.wick("report", "--slowest", "step").stdout)
        self.assertIn("at least 4", self.wick("report", "--slowest", "frame", "--time", "..250ms").stdout)

    def test_slow_marks_are_explained_by_the_chosen_processes_alone(self):
        ends = [start + (50 if start == 0 else 2) for start in range(0, 2000, 100)]
        marks = [Zone("job", i * 100 * MS, end * MS, track=IN_RECORDING) for i, end in enumerate(ends)]
        samples = [
            Sample(calls(name), thread=thread, time=at * MS)
            for at in range(1, 50)
            for name, thread in (("own", MAIN), ("foreign", OTHER))
        ]
        path = write_zones(self.folder / "marks.wick", marks, samples)
        for options, names in ((), {"own", "foreign"}), (("--process", "app"), {"own"}):
            answer = self.wick_json("report", path, "--slowest", "job", *options)
            self.assertEqual({row["name"] for row in answer["functions"]}, names)

    def test_a_part_is_exported_with_its_zones(self):
        self.wick("export", "--format", "wick", "--zone", "frame#20", "-o", "part.wick")
        self.assertEqual(self.rows("part.wick"), self.rows("--zone", "frame#20"))
        self.wick("export", "--format", "wick", "--time", "1901ms..2001ms", "-o", "part.wick")
        frame = self.rows("part.wick")["frame"]
        self.assertEqual((frame["count"], frame["inexact"], frame["total"]), (2, 2, 36 * MS))

    def test_tracks_of_locks_frames_and_plots(self):
        ask = self.open(self.path)
        tracks = {row["kind"]: row for row in ask("tracks")["rows"]}
        whole = {"level": 26, "tile": 0}
        waiter, holder = ask("zone_boxes", **whole, track=tracks["lock"]["key"], first=0, rows=9)["tracks"][
            0
        ]["rows"]
        self.assertEqual(
            (waiter["thread"], waiter["flags"], holder["thread"], holder["flags"]),
            ("app", [8] * 3, "worker", [0] * 3),
        )
        frames, plot = ask(
            "curves", level=28, tile=0, track=[tracks["frames"]["key"], tracks["plot"]["key"]]
        )["tracks"]
        self.assertEqual((sum(frames["count"]), set(frames["most"])), (99, {100 * MS}))
        self.assertEqual(
            (plot["least"][:2], plot["most"][:2], plot["last"][-1]), ([0, 300], [200, 500], 9900)
        )
        (later,) = ask("curves", level=10, tile=20000, track=tracks["plot"]["key"])["tracks"]
        self.assertEqual(later["last"], [5200])
        zone = ask("zone", track=tracks["zones"]["key"], row=1, at=104 * MS)["zone"]
        self.assertEqual((zone["text"], zone["line"], zone["end"]), ("<b>frame</b> 2", 3, 106 * MS))

    def test_bad_requests_are_refused_or_empty(self):
        ask = self.open(self.path)
        tiles = {"level": 20, "tile": 0}
        for request, parameters in (
            ("zone_boxes", {**tiles, "track": "t1", "first": 0, "rows": 1}),
            ("zone_boxes", {**tiles, "track": ["z1"] * 2, "first": [0] * 2, "rows": [511] * 2}),
            ("curves", {**tiles, "track": "z1"}),
            ("zone", {"track": "z1", "row": -1, "at": 0}),
            ("zone_histogram", {"name": "?"}),
        ):
            self.assertEqual(ask.raw(request, **parameters)[0], 400, parameters)
        self.assertEqual(ask("zone_boxes", **tiles, track="z99", first=0, rows=1)["tracks"][0]["rows"], [])
        self.assertEqual(ask("zones", zone="absent")["empty"]["kind"], "filtered")
        self.assertEqual(ask("zones", start=50 * MS, end=60 * MS)["empty"]["kind"], "range")

    def test_errors_give_the_way_out(self):
        for words, status, expected in (
            ("--zone fram", 1, "there are: physics, draw"),
            ("--slowest fram", 1, "no zone is named 'fram'"),
            ("--zone step", 1, "a short zone may have none"),
            ("--by zone --time 50ms..60ms", 1, "no zone matches --time"),
            ("--by zone --cpu 0", 2, "cannot go with --cpu 0"),
            ("--by zone --focus draw", 2, "use --zone NAME"),
            ("--by zone --measure lock", 2, "wall, cpu or wait"),
            ("--slowest frame --tree", 2, "cannot go with --tree"),
        ):
            self.assertIn(expected, self.wick("report", *words.split(), status=status).stderr)
        for words in ("--by", "zone"), ("--zone", "frame"):
            self.assertIn("has no zones", self.wick("report", "-", *words, input="a;b 1\n", status=1).stderr)


class Cases(ZoneTest):
    def make(self, *zones, **rest):
        return write_zones(self.folder / "profile.wick", zones, **rest)

    def test_a_zone_covers_its_thread_a_task_its_process_and_a_mark_all(self):
        threads = MAIN, WORKER, OTHER
        self.make(
            Zone("own", 0, 10 * MS),
            Zone("own", 20 * MS, 22 * MS, thread=WORKER),
            Zone("task", 0, 10 * MS, track=IN_PROCESS),
            Zone("task", 5 * MS, 20 * MS, track=IN_PROCESS),
            Zone("phase", 0, 30 * MS, [Zone("part", 10 * MS, 15 * MS)], track=IN_RECORDING),
            samples=[Sample(calls("main"), thread=one, time=ms * MS) for ms in range(40) for one in threads],
        )
        totals = {name: self.total("--zone", name) / MS for name in ("own", "own#2", "task", "part")}
        self.assertEqual(totals, {"own": 12, "own#2": 2, "task": 40, "part": 15})
        self.assertEqual(self.total("--zone", "own#1", "--thread", "worker"), 2 * MS)
        self.assertEqual(
            {name: row["self"] / MS for name, row in self.rows().items()},
            {"own": 12, "task": 25, "phase": 25, "part": 5},
        )
        self.assertEqual(set(self.rows("--process", "other")), {"phase", "part"})
        self.assertEqual(set(self.rows("--zone", "part")), {"part"})

    def test_names_given_at_run_time_and_odd_names(self):
        names = ["a.png", "b#1", "a.png", "\x1b[2J<$(x)>"]
        self.make(*(Zone("load", 10 * at, 10 * at + at + 1, own_name=name) for at, name in enumerate(names)))
        self.assertEqual(
            {name: row["count"] for name, row in self.rows().items()}, collections.Counter(names)
        )
        for zone, total in (
            ("load", 10),
            ("a.png", 4),
            ("a.png#2", 3),
            ("b#1", 2),
            ("b#1#1", 2),
            ("load#4", 4),
        ):
            self.assertEqual(self.total("--by", "zone", "--zone", zone), total, zone)
        for words in ("report", "--by", "zone"), ("report", "--slowest", "load"), ("info",):
            self.assertNotIn("\x1b", self.wick(*words).stdout)

    def test_zones_of_no_length_count(self):
        self.make(Zone("blink", 5, 5), Zone("blink", 7, 9), Zone("blink", 9, 9))
        for options, count in ((), 3), (("--zone", "blink"), 3), (("--zone", "blink#1"), 1):
            self.assertEqual(self.rows(*options)["blink"]["count"], count)

    def test_faults_are_marked_and_counted(self):
        self.make(
            Zone("early", None, 5),
            Zone("outer", 10, 50, [Zone("leak", 20, None)]),
            Zone("open", 60, None),
            Zone("last", 70, 90, thread=WORKER),
        )
        self.assertEqual(
            {name: (row["total"], row["inexact"]) for name, row in self.rows().items()},
            {"outer": (40, 0), "leak": (30, 1), "open": (30, 1), "last": (20, 0)},
        )
        text = self.wick("info").stdout
        for words in "4, 1 unfinished, 1 misnested", "Ends of zones that were not open: 1.":
            self.assertIn(words, text)

    def test_a_mark_runs_while_any_thread_does(self):
        spans = life(MAIN, (4, RUNNING), (16, BLOCKED, "main", SLEEP))
        spans += life(OTHER, (5, RUNNING), (3, RUNNABLE), (2, RUNNING), start=2 * MS)
        self.make(Zone("phase", MS, 19 * MS, track=IN_RECORDING), spans=spans)
        for options, expected in ((), [8, 10, 3]), (("--process", "app"), [3, 15, 0]):
            row = self.rows(*options)["phase"]
            self.assertEqual([row[key] / MS for key in ("running", "waiting", "runnable")], expected)

    def test_shares_of_a_time_that_is_partly_unknown_are_rough(self):
        self.make(Zone("seen", 0, 9 * MS), Zone("half", 9 * MS, 11 * MS), spans=life(MAIN, (10, RUNNING)))
        self.assertEqual([self.rows()[name]["states_estimated"] for name in ("seen", "half")], [False, True])

    def test_rough_states_are_said_to_be(self):
        spans = life(MAIN, (10, RUNNING), (2, BLOCKED, "main", SLEEP, {"flags": MERGED}), (8, RUNNING))
        self.make(Zone("whole", 0, 20 * MS, [Zone("edge", 9 * MS, 11 * MS)]), spans=spans)
        self.assertEqual(
            {name: row["states_estimated"] for name, row in self.rows().items()},
            {"whole": False, "edge": True},
        )

    def test_a_comparison_admits_what_samples_cannot_tell(self):
        def compare(slow_length, slow_count):
            lengths = [slow_length if at < slow_count else 2000 for at in range(200)]
            self.make(
                *(Zone("call", at * 10 * MS, at * 10 * MS + length) for at, length in enumerate(lengths)),
                samples=[Sample(calls("main blamed"), time=at * 10 * MS + 1000) for at in range(slow_count)],
                spans=life(MAIN, (2000, RUNNING)),
            )
            answer = self.wick_json("report", "--slowest", "call")
            self.assertFalse(answer["running_path"] or any(row["significant"] for row in answer["functions"]))
            return answer["verdict"]

        self.assertIn("Their 3 samples cannot tell", compare(MS, 3))
        self.assertIn("wick itself slowed some of them, by taking 20 samples", compare(20000, 20))

    def test_the_kept_file_still_opens(self):
        read = wick_reader.Profile(KEPT.read_bytes())
        self.assertEqual(
            sorted(
                (*zone[:3], zone.track.kind, zone.site.name, zone.flags, zone.name, zone.text)
                for zone in read.zones
            ),
            [
                (5, 95, 0, 3, "phase", 0, "", ""),
                (10, 90, 0, 0, "outer", 0, "", ""),
                (20, 30, 1, 0, "inner", 96, "own", "said"),
            ],
        )
        self.assertEqual(
            {name: row["self"] for name, row in self.rows(KEPT).items()},
            {"phase": 90, "outer": 70, "own": 10},
        )


if __name__ == "__main__":
    harness.main()
