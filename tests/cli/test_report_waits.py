"""The measures wait, wall and lock in every command and in the viewer's requests, against known answers."""

import random
import xml.etree.ElementTree as ElementTree

import profiles as p
import waiting
from asking import AskingTest, boxes
from harness import main
from profiles import BLOCKED, MS, RUNNABLE, RUNNING, Sample, calls, life
from waiting import HOLDER, IDLE, MAIN, SPANS, pool

STATES = ("running", "runnable", "blocked", "unknown")
NAMELESS = "+0x40"  # since these profiles' frames are in no module


class WaitCase(AskingTest):
    def given(self, *arguments, **details):
        return waiting.write(self.folder / "profile.wick", *arguments, **details)

    def rows(self, *options, keys=("self",)):
        """Times are in milliseconds. The rows must add up."""
        report = self.wick_json("report", *options)
        self.assertAlmostEqual(sum(row["self"] for row in report["rows"]), report["total"], delta=1)
        figures = {
            row["name"]: [row[key] if key == "count" else round((row[key] or 0) / MS, 3) for key in keys]
            for row in report["rows"]
        }
        return {name: values if len(keys) > 1 else values[0] for name, values in figures.items()}

    def folded(self, *options):
        lines = self.wick("export", "--format", "folded", *options).stdout.splitlines()
        return {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) / MS for line in lines}

    def refusal(self, *options, status=1):
        return self.wick("report", *options, status=status).stderr


class Reports(WaitCase):
    def test_stacks_end_in_why_they_waited_and_wall_time_adds_up(self):
        self.given()
        waits = {
            "app;main;nap;[blocked: sleep]": 300,
            "app;main;nap;[runnable: woken, waiting for a CPU]": 10,
            "app;main;take;[blocked: lock]": 250,
            "app;main;fetch;[blocked: network or pipe]": 100,
            "app;main;compute;[runnable: preempted]": 40,
        }
        self.assertEqual(self.folded("--measure", "wait", "--thread", "10"), waits)
        rest = {"app;main;compute": 100, "app;[running, not sampled]": 100, "app;[state unknown]": 100}
        self.assertEqual(self.folded("--measure", "wall", "--thread", "10"), {**waits, **rest})
        self.assertEqual(self.folded("--measure", "lock"), {"app;main;take;[blocked: lock]": 250})
        totals = {each["measure"]: each["total"] / MS for each in self.wick_json("info")["totals"]}
        self.assertEqual(totals, {"cpu": 100, "wall": 2000, "wait": 1500, "lock": 250})
        self.assertEqual(self.rows("--measure", "wait", "--callers", "nap"), {"main": 310})
        for by in ("function", "line", "module", "process", "cpu", "wait", "reason", "lock", "waker"):
            self.assertEqual(sum(self.rows("--measure", "wall", "--by", by).values()), 2000, by)

    def test_tables(self):
        self.given()
        self.assertEqual(
            self.rows("--by", "state"),
            {"blocked": 1450, "running": 400, "state unknown": 100, "runnable": 50},
        )
        self.assertEqual(self.rows("--by", "reason")["disk"], 550)
        places = self.rows("--by", "wait", keys=("blocked", "runnable", "count", "longest"))
        self.assertEqual((places["nap"], places["take"]), ([300, 10, 1, 300], [250, 0, 2, 200]))
        self.assertEqual(
            self.rows("--by", "lock", keys=("self", "count", "longest")), {"table_lock": [250, 2, 200]}
        )
        self.assertEqual(
            self.rows("--by", "waker"),
            {
                "[interrupt]": 550,
                "holder": 350,
                "[timer]": 300,
                "[no waker seen]": 200,
                "app": 50,
                "[runnable]": 50,
            },
        )
        lives = {"app": [200, 50, 650, 100], "holder": [200, 0, 800, 0]}
        for measure in ("wall", "wait"):
            self.assertEqual(self.rows("--by", "thread", "--measure", measure, keys=STATES), lives)
        self.assertRegex(
            self.wick("report", "--by", "thread").stdout,
            r"(?s)Running +Runnable +Blocked +Unknown.*200 ms +800 ms .* holder",
        )

    def test_filters_and_the_stacks_of_wakers(self):
        self.given()
        released = {"app;main;take;[blocked: lock];[woken by holder];work;hold": 250}
        self.assertEqual(self.folded("--lock", "table_lock", "--wakers"), released)
        self.assertEqual(self.folded("--focus", "take", "--wakers"), released)
        self.assertEqual(self.rows("--by", "wait", "--waker", "holder"), {"take": 250, "fetch": 100})
        self.assertEqual(self.rows("--by", "wait", "--waker", "timer"), {"nap": 300})
        self.assertEqual(
            self.rows("--by", "wait", "--state", "runnable"), {"[runnable: preempted]": 40, "nap": 10}
        )
        self.assertEqual(
            self.rows("--by", "wait", "--reason", "sleep", "--reason", "disk"), {"load": 550, "nap": 300}
        )
        self.assertIn("--by lock", self.refusal("--lock", "other"))
        self.assertIn("--measure wait", self.refusal("--measure", "cpu", "--reason", "sleep"))
        self.assertIn("--measure wait", self.refusal("--measure", "cpu", "--by", "lock"))
        self.assertIn("--measure wall", self.refusal("--measure", "wait", "--state", "running"))
        self.assertEqual(self.rows("--by", "state", "--state", "running"), {"running": 400})
        self.assertIn("blocked", self.refusal("--state", "blocke", status=2))

    def test_time_clips_spans_exactly(self):
        self.given()
        self.assertEqual(
            self.rows("--by", "lock", "--time", "0.6s..0.65s", keys=("self", "longest")),
            {"table_lock": [40, 20]},
        )
        choose = random.Random(1)
        for _ in range(10):
            start, end = sorted(choose.sample(range(1000 * MS), 2))
            time = f"{start}ns..{end}ns"
            waited = sum(
                max(0, min(span.end, end) - max(span.start, start))
                for span in SPANS
                if span.state >= RUNNABLE
            )
            self.assertEqual(self.wick_json("report", "--measure", "wait", "--time", time)["total"], waited)
            wall = self.wick_json("report", "--measure", "wall", "--time", time)["total"]
            self.assertAlmostEqual(wall, 2 * (end - start), delta=1)
        self.wick("export", "--time", "0.2s..0.5s", "--thread", "holder", "-o", "part.wick")
        self.assertEqual(
            self.folded("part.wick", "--measure", "wall"), {"app;work;load;[blocked: disk]": 300}
        )

    def test_samples_never_claim_more_than_the_thread_ran(self):
        spans = life(MAIN, (5, RUNNING), (95, BLOCKED, "main nap", p.SLEEP))
        spans += life(HOLDER, (2, RUNNING), (98, p.STATE_UNKNOWN))
        samples = [
            Sample(calls(name), thread=thread, time=at * MS)
            for at in range(10)
            for name, thread in (("first", MAIN), ("second", HOLDER))
        ]
        self.given(spans, samples)
        self.assertEqual(
            {name: own for name, own in self.rows("--measure", "wall").items() if own},
            {"first": 5, "[blocked: sleep]": 95, "second": 10, "[state unknown]": 90},
        )

    def test_lost_samples_never_fill_a_gap(self):
        lost = [Sample((), time=at * MS, quality=p.LOST) for at in range(50)]
        self.given(life(MAIN, (10, RUNNING), (90, p.STATE_UNKNOWN)), lost)
        self.assertEqual(self.rows("--by", "state"), {"running": 10, "state unknown": 90})

    def test_what_is_not_known_is_said(self):
        estimated = [span._replace(waker=None, waker_calls=(), flags=p.ESTIMATED) for span in SPANS]
        self.given(estimated, recorder="ptrace")
        self.assertIn("the ptrace recorder cannot see who wakes", self.refusal("--by", "waker"))
        self.assertIn("sudo wick record", self.refusal("--wakers"))
        self.assertTrue(self.wick_json("report", "--measure", "wait")["estimated"])
        self.assertIn("about 1.50 s, estimated", self.wick("report", "--measure", "wait").stdout)
        self.assertIn("estimated", self.wick("flame", "--measure", "wall").stdout.split("<script")[0])

        self.given(life(MAIN, (9, BLOCKED, "main nap", p.SLEEP, {"flags": p.MERGED})), [])
        self.assertIn("--measure wall", self.wick("report").stdout)
        self.assertIn("No thread waited for a lock", self.wick("report", "--by", "lock").stdout)
        (row,) = self.wick_json("report", "--by", "wait")["rows"]
        self.assertEqual((row["count_is_least"], row["longest"]), (True, None))
        self.given([])
        self.assertIn("--no-waits", self.refusal("--measure", "wait"))

    def test_a_report_of_waits_opens_with_where_they_were(self):
        self.given()
        for measure in "wait", "wall":
            first_table = self.wick("report", "--measure", measure).stdout.split("\n\n")[1]
            self.assertRegex(first_table, r"Waited in.*\n.* load +disk; work\n")
        self.assertIn("[blocked: disk]", self.wick("report", "--measure", "wait", "--by", "function").stdout)
        self.assertEqual(self.rows("--measure", "wait")["[blocked: disk]"], 550)
        self.given(life(MAIN, (100, RUNNING), (900, BLOCKED, "main nap", p.SLEEP)))
        self.assertRegex(self.wick("report").stdout, r"(?s)It mostly waited.*--measure wait")
        self.given(life(MAIN, (100, RUNNING), (60, BLOCKED, "main nap", p.SLEEP)))
        self.assertNotIn("waited", self.wick("report").stdout)

    def test_a_place_has_its_nearest_named_callers_and_the_start_of_its_longest_wait(self):
        stack = "main app+0x10 serve app+0x20 app+0x30 app+0x40 save"
        self.given(life(MAIN, (5, BLOCKED, stack, p.DISK), (1229, RUNNING), (300, BLOCKED, stack, p.DISK)))
        self.assertRegex(
            self.wick("report", "--by", "wait").stdout,
            r"300 ms +1\.234s +save +disk; app\+0x40 ← … ← serve ← … ← main\n",
        )

    def test_one_call_is_one_place_wherever_the_kernel_blocked(self):
        def inside(stack, function):
            return calls(stack) + (p.Call(function, "[kernel]", p.KERNEL),)

        spans = life(MAIN, *[(10, BLOCKED, "main save", p.DISK)] * 3, (5, BLOCKED, "", p.PAGE_FAULT))
        spans[1] = spans[1]._replace(calls=inside("main save", "wait_on_page"))
        spans[2] = spans[2]._replace(calls=inside("main save", "wait_on_journal"))
        spans[3] = spans[3]._replace(calls=inside(f"main {NAMELESS}", "asm_exc_page_fault"))
        self.given(spans)
        self.assertEqual(self.rows("--by", "wait"), {"save": 30, NAMELESS: 5})

    def test_the_stack_says_what_a_futex_stands_for(self):
        def python(name):
            return (p.Call(name, "python3.11"), p.Call("pthread_cond_timedwait", "libc.so.6"))

        cases = [
            ("meet pthread_barrier_wait", p.LOCK, "condition"),
            ("await pthread_cond_wait __futex_abstimed_wait", p.LOCK, "condition"),
            ("retake pthread_cond_wait __lll_lock_wait", p.LOCK, "lock"),
            (f"stripped pthread_cond_wait {NAMELESS}", p.LOCK, "lock"),
            ("ObjectMonitor::EnterI os::PlatformEvent::park pthread_cond_wait", p.CONDITION, "lock"),
            ("JVM_Sleep os::PlatformEvent::park pthread_cond_timedwait", p.CONDITION, "sleep"),
            ("<Condvar>::wait futex_wait", p.LOCK, "condition"),
            ("<Condvar>::wait <Mutex>::lock_contended", p.LOCK, "lock"),
            ("<RwLock>::read_contended", p.CONDITION, "lock"),
            ("resumed clock_nanosleep", 0, "sleep"),
            ("LWLockAcquire PGSemaphoreLock", p.CONDITION, "lock"),
            ("", p.CONDITION, "lock"),
        ]
        spans = life(MAIN, *[(10, BLOCKED, stack, reason, {"lock": "word"}) for stack, reason, _ in cases])
        spans[-1] = spans[-1]._replace(calls=python("python3.11+0x40"))
        self.given(spans)
        self.wick("export", "-o", "copy.wick")
        for file in "profile.wick", "copy.wick":
            rows = self.wick_json("report", file, "--by", "wait")["rows"]
            rows.sort(key=lambda row: row["longest_start"])
            self.assertEqual([row["reasons"] for row in rows], [reason for *_, reason in cases])
            self.assertEqual(
                self.rows(file, "--by", "lock"),
                {"word": 40, "[a Java monitor]": 10, "[a PostgreSQL LWLock]": 10, "[Python's GIL]": 10},
            )

    def test_lock_waits_are_a_lower_bound_beside_waits_without_a_reason(self):
        locked = (10, BLOCKED, "main take", p.LOCK, {"lock": "hot"})
        for parts in [locked], []:
            self.given(life(MAIN, *parts, (10, RUNNING), (90, BLOCKED)), recorder="perf")
            self.assertIn("leaves out 90.0 ms", self.wick("report", "--by", "lock").stderr)
            self.assertEqual(self.wick_json("report", "--by", "lock")["unknown_reasons_ns"], 90 * MS)
        self.assertEqual(self.wick("report", "--measure", "wait").stderr, "")
        self.given()
        self.assertEqual(self.wick("report", "--by", "lock").stderr, "")

    def test_threads_that_hang_together_may_differ_in_age(self):
        stuck = (BLOCKED, "serve next_job", p.CONDITION, {"flags": p.OPEN})
        self.given(pool(2, (1000, *stuck)) + pool(1, (900, RUNNING), (100, *stuck), first=200))
        self.assertRegex(self.wick("report", "--hangs").stdout, r"1.00 s +pool.*\n.*the shortest is 100 ms")

    def test_flame_graphs_fill_waits_with_patterns(self):
        self.given(SPANS + IDLE)
        picture = self.wick("flame", "--measure", "wall").stdout
        root = ElementTree.fromstring(picture)
        styles = {group.get("class", "").split(" ")[0] for group in root.iterfind(".//{*}g")}
        self.assertLessEqual({"blocked", "runnable", "program"}, styles)
        self.assertRegex(picture, r"\.blocked rect\{fill:url\(#dots\)\}")
        self.assertIsNotNone(root.find(".//{*}path[@class='waiting']"))
        self.assertIn("Set aside: 20.0 s in which 20 pool threads", picture)


class IdlePools(WaitCase):
    def set_aside(self, spans):
        self.given(spans)
        report = self.wick_json("report", "--measure", "wall", "--idle", "hide")
        self.assertAlmostEqual(
            report["total"] + report["set_aside"]["total"], report["profile_total"], delta=1
        )
        return report["set_aside"]["threads"]

    def test_they_are_set_aside_for_people_and_can_be_brought_back(self):
        self.assertEqual(self.set_aside(SPANS + IDLE), 20)
        text = self.wick("report", "--by", "wait").stdout
        self.assertRegex(text, r"Set aside +20.0 s in which 20 pool threads had nothing to do, in next_job")
        self.assertNotIn("next_job", text.split("\n\n")[1])
        for options in (["--idle", "show"], ["--idle", "only"], ["--thread", "100"], ["--focus", "serve"]):
            self.assertIn("next_job", self.wick("report", "--by", "wait", *options).stdout.split("\n\n")[1])
        self.assertEqual(self.rows("--by", "wait")["next_job"], 20 * 998)
        self.assertIn("app;serve;next_job;[blocked: condition]", self.folded("--measure", "wait"))
        threads = self.rows(
            "--by", "thread", "--measure", "wall", "--idle", "hide", keys=("self", "blocked", "set_aside")
        )
        self.assertEqual(threads["pool"], [2, 998, 998])

    def test_the_viewer_shows_them_where_nothing_else_is_chosen(self):
        ask = self.open(self.given(life(MAIN, (1000, RUNNING)) + IDLE))
        self.assertEqual(ask("waits", measure="wait")["total"], 20 * 998 * MS)
        self.assertEqual(ask("waits", measure="wait", idle="hide")["empty"]["kind"], "filtered")

    def test_what_may_be_the_answer_stays(self):
        def again(reason, stack, busy=1):
            return [(100 - busy, BLOCKED, stack, reason), (busy, RUNNING)] * 10

        stuck = (1000, BLOCKED, "serve next_job", p.CONDITION, {"flags": p.OPEN})
        joining = life(MAIN, (1000, BLOCKED, "main join", p.JOIN))
        futex = (p.Call("futex_wait", "[kernel]", p.KERNEL),)
        in_kernel = [span._replace(calls=span.calls and span.calls + futex) for span in IDLE[6:9]]
        cases = {
            "with and without the kernel's frames": (SPANS + IDLE[:6] + in_kernel, 3),
            "two threads": (SPANS + pool(2, stuck), 0),
            "one of a pool that never woke": (SPANS + pool(5, stuck), 4),
            "a hang": (joining + pool(5, stuck), 0),
            "a lock": (SPANS + pool(5, *again(p.LOCK, "take")), 0),
            "a disk": (SPANS + pool(5, *again(p.DISK, "load")), 0),
            "a slow server": (SPANS + pool(5, *again(p.PIPE, "ask recv")), 0),
            "clients that do not come": (SPANS + pool(5, *again(p.POLL, "serve epoll_wait")), 5),
            "taking turns": (SPANS + pool(10, *again(p.CONDITION, "take_gil", busy=10)), 0),
            "short lives": (SPANS + pool(5, (1, RUNNING), (99, BLOCKED, "nap", p.SLEEP)), 0),
            "a busy pool": (SPANS + pool(5, *again(p.CONDITION, "next_job", busy=50)), 0),
        }
        for name, (spans, threads) in cases.items():
            self.assertEqual(self.set_aside(spans), threads, name)


class Requests(WaitCase):
    def setUp(self):
        super().setUp()
        self.ask = self.open(self.given(SPANS + IDLE))

    def test_tracks_include_threads_that_only_waited(self):
        rows = self.ask("tracks")["rows"]
        self.assertEqual([row["key"] for row in rows], ["p10", "t10", "t11", "i10"])
        revealed = self.ask("tracks", reveal=107, folded=1)
        self.assertEqual(revealed["rows"][revealed["revealed"]]["key"], "t107")

    def test_a_thread_that_only_waited_may_be_chosen_beside_one_that_ran(self):
        both = "--thread", "10", "--thread", "holder"
        totals = self.wick_json("info", "--measure", "wall", *both)["totals"]
        self.assertEqual(next(row["total"] for row in totals if row["measure"] == "cpu"), 100 * MS)
        self.assertEqual(self.ask("functions", tid=[10, 11])["total"], 100 * MS)
        self.assertIn("'holder'", self.refusal("--thread", "holder"))
        self.assertIn("'absent'", self.refusal(*both, "--thread", "absent"))

    def test_states_agree_with_the_spans_at_every_zoom(self):
        for level, tile in ((24, 0), (20, 1), (12, 400)):
            start, bucket = tile * 256 << level, 1 << level
            runs = self.ask("states", level=level, tile=tile, thread=10)["threads"][0]["runs"]
            shown = [shares for count, *shares in zip(*[iter(runs)] * 6) for _ in range(count)]
            for index, shares in enumerate(shown):
                low, times = start + index * bucket, [0] * 5
                for span in (span for span in SPANS if span.thread == MAIN):
                    shade = 2 if span.reason == p.PIPE else (4, 0, 1, 3)[span.state]
                    times[shade] += max(0, min(span.end, low + bucket) - max(span.start, low))
                self.assertEqual(shares, [time and max(1, int(100 * time / bucket + 0.5)) for time in times])
            self.assertEqual(len(shown), 256)

    def test_threads_of_two_processes_with_one_tid_stay_apart(self):
        ask = self.open(waiting.write(self.folder / "reused.wick", waiting.REUSED, []))
        for pid, key in (20, "t7.20"), (30, "t7.30"):
            self.assertEqual([row["key"] for row in ask("tracks", path=1, pid=pid, tid=7)["rows"]], [key])
            tracks = ask("tracks", by="thread", reveal=key[1:])
            self.assertEqual(tracks["rows"][tracks["revealed"]]["key"], key)
        bands = ask("states", level=22, tile=0, thread=["7.20", "7.30", "7"])["threads"]
        self.assertEqual(
            [(band.get("pid"), [label["reason"] for label in band["labels"]]) for band in bands],
            [(20, ["sleep"]), (30, ["network or pipe"]), (None, ["sleep", "network or pipe"])],
        )
        self.assertEqual(ask("wait", thread="7.20", time=200 * MS)["wait"]["pid"], 20)
        self.assertIsNone(ask("wait", thread="7.30", time=200 * MS)["wait"])

    def test_a_wait_has_both_stacks_and_leads_to_its_waker(self):
        answer = self.ask("wait", thread=10, time=500 * MS)
        wait, names = answer["wait"], [frame["name"] for frame in answer["frames"]]
        self.assertEqual((wait["start"], wait["end"], wait["lock"]), (420 * MS, 620 * MS, "table_lock"))
        self.assertEqual([names[place] for place in wait["stack"]], ["take", "main"])
        self.assertEqual([names[place] for place in wait["waker"]["stack"]], ["hold", "work"])
        back = self.ask("wait", thread=10, time=500 * MS, step="back")["wait"]
        self.assertEqual((back["tid"], back["reason"], back["waker"]["name"]), (11, "disk", "[interrupt]"))
        self.assertEqual(self.ask("wait", thread=11, time=back["start"], step="forward")["wait"], wait)
        self.assertIsNone(self.ask("wait", thread=11, time=back["start"], step="back")["wait"])
        nap = self.ask("wait", thread=10, time=405 * MS)["wait"]
        self.assertEqual((nap["reason"], nap["runnable"]), ("sleep", 10 * MS))
        self.assertIsNone(self.ask("wait", thread=10, time=2000 * MS)["wait"])

    def test_tables_timeline_and_chart_agree_with_the_report(self):
        for by in ("wait", "reason", "lock", "waker"):
            selection = {"measure": "wait", "idle": "hide", "start": 450 * MS}
            rows = self.ask("waits", by=by, **selection)["rows"]
            report = self.run_command(self.ask, view=by, **selection)
            self.assertEqual(
                [(r["name"], r["weight"]) for r in rows], [(r["name"], r["self"]) for r in report["rows"]]
            )
        (track,) = self.ask("timeline", measure="wait", level=22, tile=0, track="all")["tracks"]
        self.assertAlmostEqual(sum(track["blocked"]), 1450 * MS, delta=256)
        self.assertAlmostEqual(sum(track["runnable"]), 50 * MS, delta=256)
        flame = boxes(self.ask("flame", measure="wall", tid=10, width=1000))
        waited = {box["name"]: box["waiting"] / MS for box in flame}
        self.assertEqual([waited[name] for name in (None, "main", "compute", "nap")], [700, 700, 40, 310])
        chart = boxes(self.ask("chart", measure="wall", thread=10, from_=0, to=1000 * MS, width=1000))
        drawn = [(box["name"], box["start"] // MS, box["end"] // MS) for box in chart if box["depth"] == 1]
        self.assertEqual(
            drawn[:4], [("compute", 0, 100), ("nap", 100, 410), ("take", 420, 620), ("take", 630, 680)]
        )

    def test_the_callees_of_a_function_have_only_its_waiting(self):
        nap = next(row for row in self.ask("functions", measure="wall")["rows"] if row["name"] == "nap")
        root = boxes(self.ask("flame", measure="wall", graph="callees", function=nap["function"], width=9))[0]
        self.assertEqual((root["total"], root["waiting"]), (310 * MS, 310 * MS))

    def test_the_critical_path(self):
        selection = {"path": 1, "tid": 10, "start": 420 * MS, "end": 630 * MS}
        path = self.ask("path", from_=0, to=1000 * MS, width=1000, **selection)
        legs = [(tid, start // MS, end // MS) for tid, _, start, end in zip(*path["legs"].values())]
        self.assertEqual(legs, [(11, 420, 620), (10, 620, 630)])
        self.assertEqual(
            path["links"], {"time": [620 * MS], "from": [11], "from_pid": [10], "to": [10], "to_pid": [10]}
        )
        rows = self.ask("tracks", **selection)["rows"]
        self.assertEqual([(row["name"], row["weight"] / MS) for row in rows], [("holder", 200), ("app", 10)])


if __name__ == "__main__":
    main()
