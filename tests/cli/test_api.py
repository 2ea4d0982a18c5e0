"""The viewer's requests, on profiles whose answers are known."""

import itertools
import json

import json_examples
import profiles as p
from asking import AskingTest, boxes
from harness import main
from zones import Zone, write_zones

MS = p.MS
POOL = p.Thread("app", 10, "pool", 11)
COPY = p.Call("memmove", "libc.so", p.LIBRARY)
FOLDED = "main;parse;read 50\nmain;parse;parse;lex 30\nmain;draw;read 15\nmain 5\n"
NEEDS = {
    "overview": {},
    "tracks": {},
    "summary": {},
    "timeline": {"level": 20, "tile": 0, "track": "all"},
    "chart": {"from_": 0, "to": 100 * MS, "width": 100},
    "flame": {"width": 100},
    "tree": {},
    "functions": {},
    "function": {"function": "0" * 16},
    "code": {"function": "0" * 16},
    "search": {"search": "a"},
}


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


class ApiTest(AskingTest):
    def of_samples(self, samples, **options):
        return self.open(p.write_profile(self.folder / "profile.wick", list(samples), **options))

    def of_text(self, text):
        return self.open(self.write("profile.folded", text))

    def of_run(self):
        """One thread parses for 10 ms, sleeps for 10, and copies for 5. The other works for the first 4."""
        return self.of_samples(
            [p.Sample(p.calls("main parse"), time=t * MS) for t in range(1, 11)]
            + [p.Sample((*p.calls("main draw"), COPY), time=t * MS) for t in range(21, 26)]
            + [p.Sample(p.calls("work"), thread=POOL, time=t * MS, cpu=1) for t in range(1, 4)]
            + [p.Sample((), thread=POOL, time=4 * MS, cpu=1, quality=p.LOST)],
            lost=1,
        )


class Overview(ApiTest):
    def test_a_recording(self):
        overview = self.of_run()("overview")
        keys = "total", "duration_ns", "process_count", "thread_count", "cpu_count", "lost", "has_lines"
        self.assertEqual(pick([overview], *keys), [(19 * MS, 26 * MS, 1, 2, 2, 1, False)])
        self.assertEqual(pick(overview["totals"], "measure", "total"), [("cpu", 19 * MS), ("samples", 19)])
        self.assertEqual(overview["estimates"], [{"name": "[lost]", "weight": MS}])

    def test_code_without_names(self):
        ask = self.of_samples(
            [p.Sample((p.Call("libc.so+0x10", "libc.so"),)), p.Sample((p.Call("f", "libc.so"),))]
        )
        self.assertEqual(
            pick(ask("overview")["unnamed"], "module", "self", "unnamed"), [("libc.so", 2 * MS, MS)]
        )

    def test_tracks_of_80000_threads(self):
        ask = self.of_samples(
            p.Sample((), 500 * MS if tid == 777 else MS, p.Thread("app", 10, f"w{tid}", tid))
            for tid in range(1, 80001)
        )
        rows = pick(ask("tracks")["rows"], "key", "threads", "weight")
        self.assertEqual(
            rows, [("p10", 80000, 80499 * MS), ("t777", 0, 500 * MS), ("i10", 79999, 79999 * MS)]
        )
        last = ask("tracks", toggle="i10", offset=80001)
        self.assertEqual((last["count"], pick(last["rows"], "name")), (80002, [("w80000",)]))
        self.assertEqual(pick(ask("tracks", filter="W79999")["rows"], "key"), [("p10",), ("t79999",)])

    def test_tracks_fold_hide_and_pin(self):
        ask = self.of_run()
        for parameters, keys in [
            ({}, "p10 t10 t11"),
            ({"folded": 1}, "p10"),
            ({"folded": 1, "toggle": "p10", "hide": "t10"}, "p10 t11"),
            ({"by": "cpu"}, "c0 c1"),
            ({"by": "thread", "hide": "p10"}, ""),
            ({"track": ["t11", "c0", "t99"]}, "t11 c0"),
        ]:
            self.assertEqual([row["key"] for row in ask("tracks", **parameters)["rows"]], keys.split())


class Time(ApiTest):
    def test_short_buckets_read_as_one_cpu(self):
        (track,) = self.of_run()("timeline", level=16, tile=0, tiles=2, track="t10", search="MEMM")["tracks"]
        self.assertEqual(track["program"][:152], [2**16] * 152)
        self.assertEqual((sum(track["program"]), sum(track["library"])), (10 * MS, 5 * MS))
        self.assertEqual(track["match"], track["library"])
        busy = [place for place, weight in enumerate(track["match"]) if weight]
        self.assertEqual((busy[0], busy[-1]), (20 * MS >> 16, 25 * MS >> 16))

    def test_a_plot_goes_on_across_exec(self):
        threads = [p.MAIN, p.Thread("next", 10, "next", 10), p.Thread("other", 20, "other", 20)]

        def more(rows):
            for thread in threads:
                rows.thread(thread)
            for time, number, process in (100, 5, 1), (210, 0, 1), (200, 7, 2), (300, 8, 2), (50, 1, 3):
                rows.add("value", time, number, process, name="Resident memory")
            return MS

        ask = self.of_samples([p.Sample(p.calls("f"), thread=thread) for thread in threads], more=more)
        plots = [row for row in ask("tracks")["rows"] if row["kind"] == "plot"]
        self.assertEqual(pick(plots, "pid"), [(10,), (20,)])
        curves = ask("curves", level=1, tile=0, track=[row["key"] for row in plots])["tracks"]
        self.assertEqual(pick(curves, "time", "last"), [([100, 210, 300], [5, 7, 8]), ([50], [1])])

    def test_a_cpu_names_its_heaviest_processes(self):
        turns = [pid for pid in range(1, 7) for _ in range(pid)]
        threads = {pid: p.Thread(f"job{pid}", pid, "thread", pid) for pid in turns}
        ask = self.of_samples(
            [p.Sample(p.calls("f"), thread=threads[pid], time=t * MS) for t, pid in enumerate(turns, 1)]
            + [p.Sample(p.calls("f"), thread=threads[1], time=22 * MS, cpu=1)]
            + [p.Sample((), thread=threads[2], time=23 * MS, cpu=1, quality=p.LOST)],
            lost=1,
        )
        first, second, process = ask("timeline", level=30, tile=0, track=["c0", "c1", "p1"])["tracks"]
        self.assertCountEqual(
            pick(first["processes"], "name", "pid", "buckets", "weights"),
            [(f"job{pid}", pid, [0], [pid * MS]) for pid in (3, 4, 5, 6)],
        )
        self.assertEqual(pick(second["processes"], "pid", "weights"), [(1, [MS])])
        self.assertNotIn("processes", process)

        (close,) = ask("timeline", level=18, tile=0, track="c0")["tracks"]
        self.assertEqual(len(close["processes"]), 6)
        for each in close["processes"]:
            start, length = turns.index(each["pid"]) * MS, each["pid"] * MS
            self.assertEqual(each["buckets"], list(range(start >> 18, (start + length >> 18) + 1)))
            self.assertEqual(sum(each["weights"]), length)

    def test_tiles_and_levels_agree(self):
        ask = self.of_samples(p.Sample(p.calls("f"), time=t * MS) for t in range(1, 3000) if t % 700 > 99)

        def series(**parameters):
            return ask("timeline", track="all", **parameters)["tracks"][0]["program"]

        fine = series(level=22, tile=0, tiles=3)
        self.assertEqual(series(level=22, tile=1), fine[256:512])
        self.assertEqual(series(level=30, tile=0)[:3], [sum(fine[at:][:256]) for at in (0, 256, 512)])

    def test_filters_narrow_only_the_whole_and_transforms_all(self):
        ask = self.of_run()

        def sums(**selection):
            tracks = ask("timeline", level=30, tile=0, track=["all", "p10", "t10", "c1"], **selection)[
                "tracks"
            ]
            return [
                {name: sum(track[name]) // MS for name in track.keys() - {"key", "processes"}}
                for track in tracks
            ]

        pool = {"program": 3, "lost": 1}
        everything = [pool, {"program": 13, "library": 5, "lost": 1}, {"program": 10, "library": 5}, pool]
        self.assertEqual(sums(tid=11, start=20 * MS), everything)
        self.assertEqual(sums(transform="focus:" + ask.key("draw")), [{"library": 5}] * 3 + [{}])

    def test_the_chart_has_calls_and_gaps(self):
        ask = self.of_run()
        chart = ask("chart", from_=0, to=30 * MS, width=300)
        self.assertEqual((chart["thread"]["tid"], chart["depth_count"], chart["total"]), (10, 3, 15 * MS))
        first, second = (0, 10 * MS, 0), (20 * MS, 25 * MS, 0)
        self.assertCountEqual(
            pick(boxes(chart), "depth", "name", "start", "end", "merged"),
            [(0, "main", *first), (1, "parse", *first)]
            + [(0, "main", *second), (1, "draw", *second), (2, "memmove", *second)],
        )
        self.assertLessEqual(set(chart["boxes"]["node"]), set(ask("flame", width=99)["boxes"]["node"]))
        hidden = ask("chart", from_=0, to=30 * MS, width=300, depth=1, transform="hide:" + ask.key("main"))
        self.assertEqual(pick(boxes(hidden), "depth", "name"), [(1, "memmove")])
        self.assertEqual(
            ask("chart", from_=11 * MS, to=19 * MS, width=9, thread=10)["empty"]["kind"], "range"
        )

    def test_threads_of_two_processes_with_one_tid_stay_apart(self):
        rows = [(p.Thread("a", 10, "main", 1), "lex", 3), (p.Thread("b", 20, "main", 1), "draw", 5)]
        ask = self.of_samples(
            p.Sample(p.calls(name), thread=thread, time=t * MS)
            for t in range(1, 6)
            for thread, name, count in rows
            if t <= count
        )
        tracks = ask("tracks", by="thread")["rows"]
        self.assertEqual(pick(tracks, "key", "weight"), [("t1.20", 5 * MS), ("t1.10", 3 * MS)])
        self.assertEqual(pick(ask("tracks", by="thread", hide="t1.20")["rows"], "key"), [("t1.10",)])
        strips = ask("timeline", level=20, tile=0, track=["t1.10", "t1.20", "t1"])["tracks"]
        self.assertEqual([round(sum(strip["program"]) / MS) for strip in strips], [3, 5, 8])
        for choice, name in ({}, "draw"), ({"pid": 10, "tid": 1, "thread": 1}, "lex"):
            chart = ask("chart", from_=0, to=9 * MS, width=90, **choice)
            self.assertEqual(pick(boxes(chart), "name"), [(name,)])

    def test_the_timeline_leaves_v8s_idle_time_blank(self):
        ask = self.open(self.write("profile.json", json.dumps(json_examples.CPUPROFILE)))
        (strip,) = ask("timeline", level=20, tile=0, track="all")["tracks"]
        self.assertAlmostEqual(sum(strip["program"]) / MS, 5, places=2)

    def test_the_chart_marks_what_it_merges(self):
        # A rare call is missed by the stacks that a pixel looks at, and must still show as merged.
        for is_other in (lambda t: t % 5 == 2), (lambda t: t % 1000 == 502):
            ask = self.of_samples(
                p.Sample(p.calls("main b" if is_other(t) else "main a"), time=t * MS) for t in range(1, 4001)
            )
            chart = boxes(ask("chart", from_=0, to=4000 * MS, width=4))
            expected = [("main", 0, 4000 * MS, 0), ("a", 0, 4000 * MS, 1)]
            self.assertEqual(pick(chart, "name", "start", "end", "merged"), expected)


class Graphs(ApiTest):
    def test_order_and_places(self):
        ask = self.of_text(FOLDED)
        by_name = pick(boxes(ask("flame", width=100, order="name"))[1:], "name", "x")
        self.assertEqual(
            by_name,
            [("main", 0), ("draw", 0), ("read", 0), ("parse", 15), ("parse", 15), ("lex", 15), ("read", 45)],
        )

    def test_narrow_boxes_fold_and_keep_their_matches(self):
        ask = self.of_text(
            "main;big 900\n" + "".join(f"main;f{i};{'copy' if i < 30 else 'x'};g{i} 1\n" for i in range(100))
        )
        for graph in "calls", "inverted":
            last = boxes(ask("flame", width=100, graph=graph, search="copy"))[-1]
            self.assertEqual(pick([last], "folded", "x", "total", "match"), [(100, 900, 100, 30)])

    def test_a_node_outlasts_a_new_range(self):
        ask = self.of_run()
        node = next(box["node"] for box in boxes(ask("flame", width=100)) if box["name"] == "draw")
        zoomed = ask("flame", width=100, zoom=node, start=24 * MS)
        self.assertEqual(zoomed["zoom"], {"found": True, "depth": 3, "total": 2 * MS})
        self.assertEqual([box["name"] for box in boxes(zoomed)], [None, "app", "main", "draw", "memmove"])
        self.assertFalse(ask("flame", width=100, zoom=node, end=9 * MS)["zoom"]["found"])
        self.assertEqual(
            ask("summary", transform=[f"focus-node:{node}", "no-inline"])["transforms"],
            [{"name": "draw"}, {"name": None}],
        )

    def test_processes_merge_or_stay_apart(self):
        ask = self.of_samples(
            p.Sample(p.calls("main"), thread=p.Thread("cc", pid, "cc", pid)) for pid in (7, 8)
        )
        for split, names in (0, ["cc"]), (1, ["cc (7)", "cc (8)"]):
            self.assertEqual(
                [box["name"] for box in boxes(ask("flame", width=9, split=split, depth=1, depths=1))], names
            )

    def test_hiding_one_node(self):
        ask = self.of_text(FOLDED)
        node = next(box["node"] for box in boxes(ask("flame", width=100)) if box["name"] == "read")
        self.assertEqual(
            self.folded("profile.folded", "--hide-node", node),
            self.folded(self.write("expected", FOLDED.replace("parse;read", "parse"))),
        )

    def test_stacks_100000_deep(self):
        ask = self.of_text(";".join(f"f{i % 3}" for i in range(100_000)) + " 1\n")
        for graph in "calls", "inverted":
            flame = ask("flame", width=100, depth=99_999, depths=10, graph=graph)
            self.assertEqual((flame["depth_count"], flame["boxes"]["depth"]), (100_001, [99_999, 100_000]))
            self.assertEqual(ask("tree", graph=graph, reveal=flame["boxes"]["node"][1])["revealed"], 99_999)
        self.assertTrue(ask("flame", width=100)["deeper"])

    def test_an_inverted_graph_too_large_to_keep(self):
        chain = ";".join(f"f{i}" for i in range(2000))
        ask = self.of_text("".join(f"{chain};leaf{i} 1\n" for i in range(300)))
        for _ in range(2):
            flame = ask("flame", width=600, depth=2001, graph="inverted")
            self.assertEqual(pick(boxes(flame), "name", "x"), [("f0", x) for x in range(300)])

    def test_the_tree_opens_and_closes(self):
        ask = self.of_text(FOLDED)

        def rows(**parameters):
            tree = ask("tree", **parameters)
            return [(tree["frames"][row["frame"]]["name"], row["parent"]) for row in tree["rows"]]

        self.assertEqual(rows(), [("main", -1), ("parse", 0), ("read", 1), ("parse", 1), ("draw", 0)])
        top, parse = ask("tree")["rows"][:2]
        self.assertEqual(
            rows(open_all=top["node"], close=parse["node"], offset=2), [("draw", 0), ("read", 2)]
        )
        self.assertEqual((rows(heaviest=0), ask("tree")["heaviest"]), ([("main", -1)], 2))


class Functions(ApiTest):
    def test_sorting_and_paging(self):
        ask = self.of_text(FOLDED)
        for parameters, names in [
            ({"sort": "total"}, "main parse read lex draw"),
            ({"sort": "name", "reverse": 1, "offset": 1, "limit": 2}, "parse main"),
            ({"search": "A"}, "read main parse draw"),
        ]:
            self.assertEqual([row["name"] for row in ask("functions", **parameters)["rows"]], names.split())
        self.assertEqual(ask("functions", reveal=ask.key("lex"), limit=0)["revealed"], 1)

    def test_search_counts_nested_matches_once(self):
        ask = self.of_text(FOLDED)
        found = ask("search", search="^(parse|read)$", regex=1)
        self.assertEqual((found["matched"], found["matched_self"]), (95, 65))
        self.assertEqual(pick(found["callers"], "name", "weight"), [("main", 80), ("draw", 15)])
        self.assertEqual(ask("search", search="^read")["empty"]["kind"], "no-match")

    def test_lines_under_recursion(self):
        def at(*lines):
            return tuple(p.Call("walk", file="a.c", line=line) for line in lines)

        ask = self.of_samples([p.Sample(at(5, 5, 9), 3), p.Sample(at(5), 1)])
        (file,) = ask("code", function=ask.key("walk"))["files"]
        self.assertEqual(pick(file["lines"], "line", "self", "total"), [(5, 1, 4), (9, 3, 3)])

    def test_commands_name_exactly_one_function(self):
        names = ["a.b", "axb", "it's $(x) `y`", "op[](a*, b\\c){1}|^", "bell\a", "é" * 5000, "-n"]
        called = [p.Call(name) for name in names] + [
            p.Call("f"),
            p.Call("f", "libz.so"),
            p.Call("f", kind=p.KERNEL),
        ]
        ask = self.of_samples(p.Sample((call,), 2**i) for i, call in enumerate(called))
        for row in ask("functions")["rows"]:
            focus = {"transform": "focus:" + row["function"]}
            self.assertEqual(self.run_command(ask, **focus)["total"], row["self"])
            self.assertEqual(
                self.run_command(ask, view="callers", function=row["function"])["total"], row["self"]
            )
            self.assertTrue(ask("summary", **focus)["command"].isprintable())
            self.assertLess(len(row["name"]), 502)
            self.assertIn(ask("function", function=row["function"])["function"]["name"], names + ["f"])
        command = ask("summary", transform="hide:" + ask.key("f", "libz.so"), start=1500 * MS)["command"]
        self.assertTrue(command.endswith(".wick --time 1.5s.. --hide '^f$' --in libz.so"), command)


class Refusals(ApiTest):
    def test_each_kind_of_empty(self):
        ask = self.of_run()
        transforms = ["drop:" + ask.key("main"), "focus:" + ask.key("draw"), "no-inline"]
        for request in "summary", "flame", "tree", "functions", "function", "code", "search":
            for selection, expected in [
                ({"start": 12 * MS, "end": 13 * MS}, ("range", None)),
                ({"tid": 99}, ("filtered", None)),
                ({"tid": 10, "cpu": 1, "start": 1}, ("filtered", None)),
                ({"transform": transforms}, ("transformed", 1)),
            ]:
                answer = ask(request, **NEEDS[request], **selection)
                self.assertEqual(pick([answer["empty"]], "kind", "transform"), [expected])
        self.assertEqual(ask("code", function=ask.key("main"))["files"], [])
        self.assertEqual(ask("function", function=ask.key("draw"), tid=11)["empty"]["kind"], "no-match")

    def test_a_missing_zone_is_not_blamed_on_the_time(self):
        zones = [Zone("benchmark a", 0, 9 * MS, [Zone("actual", MS, 5 * MS)])]
        ask = self.open(write_zones(self.folder / "a.wick", zones, [p.Sample(p.calls("f"), time=2 * MS)]))
        for selection, kind, words in [
            ({"zone": "absent"}, "filtered", "such zone"),
            ({"zone": "actual#2", "benchmark": "a"}, "filtered", "such zone"),
            ({"benchmark": "b"}, "filtered", "such benchmark"),
            ({"phase": "pilot"}, "not-recorded", "this phase"),
            ({"benchmark": "a", "start": 4 * MS}, "range", "stretch of time"),
        ]:
            empty = ask("summary", **selection)["empty"]
            self.assertEqual(empty["kind"], kind, selection)
            self.assertIn(words, empty["message"])

    def test_no_samples(self):
        ask = self.of_samples([])
        for request, needs in NEEDS.items():
            self.assertEqual(ask(request, **needs)["empty"]["kind"], "no-samples", request)

    def test_folded_text_says_what_it_lacks(self):
        ask = self.of_text(FOLDED)
        self.assertEqual(pick([ask("overview")], "duration_ns", "thread_count", "total"), [(None, 0, 100)])
        for request in "tracks", "timeline", "chart":
            self.assertEqual(ask(request, **NEEDS[request])["empty"]["kind"], "not-recorded")
        self.assertEqual(ask("tree", start=5)["empty"]["kind"], "not-recorded")

    def test_mangled_parameters(self):
        ask = self.of_run()
        names = "measure start end pid tid cpu split transform search regex offset limit by toggle".split()
        names += "hide filter track view function level tile tiles node depth depths thread from_".split()
        names += "to width graph order zoom open open_all close reveal sort".split()
        values = [
            "-1",
            "0",
            "52",
            str(2**62),
            str(2**63 - 1),
            "9" * 30,
            "x",
            "(",
            "focus:",
            "hide-node:i1-" + "0" * 16,
        ]
        values += ["999999999-" + "f" * 16, "f" * 16, "p", "callers", "a" * 1001, ["1"] * 1001]
        for (request, needs), name, value in itertools.product(NEEDS.items(), names, values):
            status, body = ask.raw(request, **{**needs, name: value})
            if status != 200:
                self.assertEqual(status, 400)
                self.assertIn(body["parameter"], (name.rstrip("_"), "to", "function"), (request, name, value))
        self.assertEqual(ask.raw("flame", width=8193)[1]["parameter"], "width")
        self.assertEqual(ask.raw("nothing")[0], 404)

    def test_costly_expressions_are_refused(self):
        ask = self.of_text("a" * 100_000 + "!b 1\n")
        for pattern in "(a+)+b", "(?:a{60000}|a)b", r"(a*)(a*)\1\2b", "((a{999}){999}){999}":
            for parameters in {"search": pattern, "regex": 1}, {"transform": "hide-re:" + pattern}:
                self.assertEqual(ask.raw("functions", **parameters)[0], 400, pattern)
        self.assertEqual(ask("functions", search="^a+!b$", regex=1)["count"], 1)

    def test_a_long_choice_is_cut_between_characters(self):
        thread = p.Thread("app", 10, "a" + "é" * 40, 11)
        p.write_profile(self.folder / "a.wick", [p.Sample(p.calls("f"), thread=thread)])
        self.assertIn("éé...", self.wick("report", "a.wick", "--thread", "absent", status=1).stderr)

    def test_misused_options(self):
        self.write("profile.folded", FOLDED)
        for arguments, message in [
            (["--in", "libc"], "straight after"),
            (["--focus-node", "main"], "not the key of a node"),
            (["--lines", "main", "--tree"], "--lines cannot go with --tree"),
            (["--hangs", "--events"], "--hangs cannot go with --events"),
            (["--events", "--slowest", "frame"], "--slowest cannot go with --events"),
        ]:
            self.assertIn(message, self.wick("report", "profile.folded", *arguments, status=2).stderr)


if __name__ == "__main__":
    main()
