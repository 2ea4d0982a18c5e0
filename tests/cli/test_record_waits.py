"""Threads' states and waits as wick record finds them without root, and with perf on a cgroup or a system."""

import collections
import re
import signal
import time
from pathlib import Path

import attaching
import harness
import recording
import wick_reader
from attaching import CPUS, IN_NAMESPACE, in_cgroup

UNKNOWN, RUNNING, RUNNABLE, BLOCKED = range(4)
OPEN, MERGED = 2, 4
MILLISECOND = 1_000_000
PROCESS_VM_READV = 270 if harness.IS_ARM64 else 310

KINDS = {
    "in_sleep": "sleep",
    "in_lock": "lock",
    "in_condition": "condition",
    "in_join": "join",
    "in_child": "child",
    "in_pipe": "network or pipe",
    "in_socket": "network or pipe",
    "in_poll": "poll",
    "in_empty_poll": "sleep",
    "in_file_lock": "file lock",
    "in_terminal": "terminal or device",
}
CALLERS = {
    "in_signal": "in_handler",
    "in_deep_stack": "descend",
    "in_large_frame": "with_buffer",
    "in_aligned_frame": "with_alignment",
    "in_varying_frame": "with_alloca",
}
BUILDS = (), ("-O0",), ("-fno-omit-frame-pointer", "-fstack-clash-protection")

EXEC_FROM_A_THREAD = """
    #include <pthread.h>
    #include <unistd.h>
    static void *replace(void *unused) { execlp("sleep", "sleep", "0.2", NULL); return unused; }
    int main(void) { pthread_t other; pthread_create(&other, NULL, replace, NULL); pause(); }
"""


def waiting(*flags):
    return harness.compile_program("waiting.c", *flags)


def time_in(spans, *states):
    return sum(span.end - span.start for span in spans if span.state in states)


READERS_AND_WRITERS = """#include <pthread.h>
#include <unistd.h>
pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
void *reader(void *none) { pthread_rwlock_rdlock(&table); return none; }
void *writer(void *none) { pthread_rwlock_wrlock(&table); return none; }
int main(void) {
    pthread_t thread;
    pthread_rwlock_wrlock(&table);
    pthread_create(&thread, 0, reader, 0);
    pthread_create(&thread, 0, writer, 0);
    usleep(200000);
}
"""


class TestCase(attaching.TestCase):
    def lives(self, name="profile.wick"):
        """Each thread's spans, which must follow each other without a gap."""
        self.profile = wick_reader.Profile((self.folder / name).read_bytes())
        lives = collections.defaultdict(list)
        for span in self.profile.spans:
            lives[span.thread].append(span)
        for spans in lives.values():
            self.assertEqual([span.end for span in spans[:-1]], [span.start for span in spans[1:]])
        return lives

    def functions(self, span):
        return [place.function for frame in span.frames for place in self.profile.places(frame)]

    def spans_in(self, function, lives):
        return [span for spans in lives.values() for span in spans if function in self.functions(span)]

    def blocked(self, *arguments):
        return self.folded("--measure", "wait", "--state", "blocked", *arguments)

    def assert_every_kind(self, least):
        stacks = [frames for frames, weight in self.blocked().items() if weight >= least]
        for function, reason in KINDS.items():
            found = [
                frames for frames in stacks if recording.in_order(frames, "start_thread", "run", function)
            ]
            self.assertIn(f"[blocked: {reason}]", [frames[-1] for frames in found], function)
        for caller, callee in CALLERS.items():
            self.assertTrue(
                any(recording.in_order(frames, "run", caller, callee) for frames in stacks), caller
            )
        self.assertFalse(any("misleading" in frames for frames in stacks))
        return stacks


class Launched(TestCase):
    def test_every_reason_under_its_own_whole_stack_in_every_build(self):
        for flags in BUILDS:
            with self.subTest(flags):
                self.record(waiting(*flags), "kinds", 0.25)
                stacks = self.assert_every_kind(200 * MILLISECOND)
                self.assertIn("[blocked: stopped]", [frames[-1] for frames in stacks if "in_stop" in frames])
                self.assertEqual(max(frames.count("descend") for frames in stacks), 3001)
                # Two frames on that stack could be the function's, and a guess might name a wrong caller.
                self.assertEqual(
                    [frames[1:3] for frames in stacks if "[cut]" in frames], [("[cut]", "with_alloca")]
                )
                self.lives()
        self.assertIn("held_by_main", self.wick("report", "--by", "lock").stdout)
        self.assertIn("frame pointer that leads on", self.wick("report", "--measure", "wait").stdout)

    def test_the_waits_of_truth_are_what_it_measured(self):
        messages = self.record(recording.truth(), "waits", 0.4).stderr
        stacks = self.folded("--measure", "wait")
        missed = sum(weight for frames, weight in stacks.items() if frames[1].startswith("["))
        for function in "nap", "wait_for_lock", "wait_for_pipe":
            truth = float(re.search(rf"truth {function}_s (\S+)", messages)[1]) * 1e9
            found = sum(
                weight for frames, weight in stacks.items() if recording.in_order(frames, "main", function)
            )
            self.assertLessEqual(found, truth * 1.001, function)
            self.assertGreater(found, max(truth * 0.95 - missed, truth / 4), function)

    def test_threads_that_share_a_cpu_are_runnable_and_their_states_add_up(self):
        messages = self.record(waiting(), "crowd", 0.3, 8).stderr
        truths = {
            int(tid): float(life) * 1e9 for tid, life in re.findall(r"truth life_(\d+) (\S+)", messages)
        }
        lives = {self.profile.threads[thread][0]: spans for thread, spans in self.lives().items()}
        self.assertEqual(len(truths), 8)
        self.assertTrue(self.profile.lost or not time_in(self.profile.spans, UNKNOWN))
        for tid, truth in truths.items():
            self.assertGreater(time_in(lives[tid], RUNNING, RUNNABLE, UNKNOWN), truth * 0.9)
            self.assertGreater(time_in(lives[tid], RUNNABLE), 2 * time_in(lives[tid], RUNNING))
        self.assertEqual(len({span.cpu for tid in truths for span in lives[tid] if span.state == RUNNING}), 1)
        self.assertRegex(messages, r"\d m?s +a CPU +\d threads of waiting")

    def test_short_waits_keep_their_time_under_a_frame_that_says_so(self):
        self.record(waiting(), "turns", 0.3)
        lives = self.lives()
        long, short = self.spans_in("long_nap", lives), self.spans_in("short_nap", lives)
        self.assertGreater(time_in(long, BLOCKED), time_in(short, BLOCKED))
        self.assertGreater(self.info()["waits"]["too_short_ns"], 0)
        self.assertIn(("waiting", "[too short to catch]", "[blocked]"), self.blocked())
        self.assertRegex(self.wick("info").stdout, r"Blocked .* has whole stacks\n.*too short to catch")

    def test_a_program_that_does_little_but_switch_gives_a_small_file_with_all_its_time(self):
        messages = self.record("taskset", "-c", CPUS[0], recording.truth(), "pingpong", 0.5).stderr
        wall = float(re.search(r"truth wall_s (\S+)", messages)[1]) * 1e9
        spans = max(self.lives().values(), key=lambda spans: spans[-1].end - spans[0].start)
        self.assertGreater(spans[-1].end - spans[0].start, wall * 0.99)
        self.assertTrue(any(span.flags & MERGED for span in spans))
        self.assertLess(len(self.profile.spans), 100_000)  # of 200,000 and more

    def test_a_program_that_only_sleeps(self):
        messages = self.record("sleep", 0.2, options=("-o", "profile.wick", "-o", "graph.svg")).stderr
        self.assertRegex(messages, r"(?s)It mostly waited.* m?s +sleep +\w*nanosleep +sleep.*--measure wait")
        self.assertGreaterEqual(self.wick_json("report", "--measure", "wait")["total"], 199 * MILLISECOND)
        self.assertIn("[blocked: sleep]", (self.folder / "graph.svg").read_text())

    def test_a_few_samples_do_not_turn_the_picture_from_wall_time(self):
        source = "#include <time.h>\n#include <unistd.h>\n"
        source += "int main(void) { while (clock() < 30000); usleep(300000); }"
        self.record(harness.compile_text(source), options=("-F", 100, "-o", "graph.svg"))
        self.assertIn("[blocked: sleep]", (self.folder / "graph.svg").read_text())

    def test_an_idle_pool_does_not_bury_the_answer_in_the_summary(self):
        for size in 2, 50:
            messages = self.record(waiting(), "pool", 0.2, size).stderr
            self.assertRegex(messages, r"Thread\n *\S+ m?s +sleep +main_nap")

    def test_a_read_write_lock_is_one_lock_and_a_wait_for_a_signal_comes_last(self):
        program = harness.compile_text(READERS_AND_WRITERS, name="shared")
        messages = self.record("timeout", 60, program).stderr
        self.assertNotRegex(messages, r"Thread\n.* signal ")
        self.assertEqual(
            [row["name"] for row in self.wick_json("report", "--by", "lock")["rows"]].count("table"), 1
        )

    def test_no_waits(self):
        messages = self.record("sleep", 0.06, options=["--no-waits"]).stderr
        self.assertNotIn("Waits", messages)
        self.assertEqual(self.lives(), {})
        self.assertIn("--no-waits", self.wick("report", "--measure", "wait", status=1).stderr)

    def test_a_thread_that_calls_exec_ends_with_its_program(self):
        self.record(harness.compile_text(EXEC_FROM_A_THREAD))
        lives = self.lives().values()
        sleeper = max(lives, key=lambda spans: spans[-1].end)
        self.assertGreater(time_in(sleeper, BLOCKED, RUNNABLE), 190 * MILLISECOND)
        self.assertEqual([spans for spans in lives if spans[-1].end > sleeper[0].start], [sleeper])

    def test_time_on_cpus_that_were_left_out_is_unknown(self):
        if len(CPUS) < 2:
            self.skipTest("needs two CPUs")
        nap = f"taskset -c {CPUS[0]} sleep 0.1; taskset -c {CPUS[1]} sleep 0.15"
        self.record("sh", "-c", nap, options=("-C", CPUS[0]))
        sleepers = [
            spans for thread, spans in self.lives().items() if self.profile.threads[thread][2] == "sleep"
        ]
        seen, unseen = sorted(sleepers)
        self.assertGreater(time_in(seen, BLOCKED, RUNNABLE), 99 * MILLISECOND)
        self.assertEqual(time_in(unseen, RUNNING, RUNNABLE, BLOCKED), 0)
        self.assertGreater(time_in(unseen, UNKNOWN), 149 * MILLISECOND)


class Attached(TestCase):
    def test_threads_that_are_blocked_from_before_to_after_count_with_their_stacks(self):
        process = self.start(waiting("-O0"), "kinds", 0)
        self.attach("-p", process.pid, "-d", "250ms")
        self.assert_every_kind(150 * MILLISECOND)
        lives = self.lives()
        (span,) = [span for span in self.spans_in("in_lock", lives) if span.flags & OPEN]
        self.assertEqual(span.end, self.profile.duration)
        self.assertEqual(self.profile.threads[span.holder][0], process.pid)

    def test_a_thousand_sleepers_outlive_a_killed_recorder(self):
        process = self.start(waiting(), "pool", 0, 1000)
        wick = self.start_attached("-p", process.pid, "-F", 99)

        def sleepers():
            report = self.wick(
                "report", "--measure", "wait", "--by", "thread", "--focus", "in_pool", "--json", status=None
            )
            return report.stdout.count('"tid"')

        recording.wait_until(lambda: sleepers() == 1000)
        wick.kill()
        wick.wait()
        self.assertEqual(sleepers(), 1000)

    def test_the_flight_recorder_keeps_a_wait_that_began_before_its_stretch(self):
        process = self.start(waiting(), "pool", 0, 1)
        self.attach("-p", process.pid, "--last", "200ms", "-d", "600ms")
        (span,) = self.spans_in("in_pool", self.lives())
        self.assertEqual((span.start, span.end), (0, self.profile.duration))

    def test_lost_switches_are_a_gap_and_never_a_long_wait(self):
        process = self.start(waiting(), "turns", 0, 8)
        wick = self.start_attached("-p", process.pid, "--buffer", "64K", "-F", 10)

        def go_on_for(count):
            def switches():
                texts = (path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/schedstat"))
                return sum(int(text.split()[2]) for text in texts)

            wanted = switches() + count
            recording.wait_until(lambda: switches() > wanted)

        go_on_for(200)
        wick.send_signal(signal.SIGSTOP)
        go_on_for(3000)  # the rings hold 800 each
        wick.send_signal(signal.SIGCONT)
        go_on_for(800)
        self.finish(wick, signal.SIGINT)
        lives = self.lives()
        gap = max(
            (span for span in self.profile.spans if span.state == UNKNOWN),
            key=lambda span: span.end - span.start,
        )
        middle = (gap.start + gap.end) // 2
        for spans in lives.values():
            self.assertNotIn(BLOCKED, [span.state for span in spans if span.start <= middle < span.end])
        self.assertTrue(any(span.start >= gap.end for span in self.spans_in("getchar", lives)))
        self.assertRegex(self.wick("info").stdout, r"unknown: switches were lost")

    def test_without_the_right_to_read_memory_times_and_reasons_remain(self):
        process = self.start(waiting(), "pool", 0, 1)
        command = harness.wick_command(*self.words, "-p", process.pid, "-d", "100ms", ordinary=True)
        denied = [harness.compile_program("deny_call.c"), PROCESS_VM_READV, *command]
        messages = harness.check(harness.run(denied, ordinary=True, cwd=self.folder)).stderr
        self.assertIn("Some waits have no stacks", messages)
        self.assertIn(("waiting", "[stack not read]", "[blocked: condition]"), self.blocked())


class Wide(TestCase):
    ordinary = False

    def test_a_pid_namespace_with_old_and_new_processes(self):
        self.need(*IN_NAMESPACE, "true")
        messages = self.script(
            """mkfifo line input; "$1" kinds 0 <> input > line & read ready < line
            record -a -- sleep 0.3""",
            waiting(),
            prefix=IN_NAMESPACE,
        ).stderr
        self.assert_every_kind(200 * MILLISECOND)
        self.assertGreater(sum(self.blocked("--process", "sleep").values()), 250 * MILLISECOND)
        self.assertNotIn("mostly waited", messages)
        self.lives()

    def test_a_thread_that_leaves_the_cgroup_is_not_taken_for_blocked(self):
        top = self.make_cgroup()
        inside, outside = top / "inside", top / "outside"
        inside.mkdir()
        outside.mkdir()
        self.start(*in_cgroup(inside, waiting(), "pool", 0, 1))
        leaver = self.start(*in_cgroup(inside, waiting(), "ticks", 0.1))
        wick = self.start_attached("--cgroup", inside)
        recording.wait_until(
            lambda: "in_ticks"
            in self.wick("export", "--format", "folded", "--measure", "wait", status=None).stdout
        )
        (outside / "cgroup.procs").write_text(str(leaver.pid))
        time.sleep(0.3)
        self.finish(wick, signal.SIGINT)
        lives = self.lives()
        self.assertEqual(lives[self.spans_in("in_ticks", lives)[0].thread][-1].state, UNKNOWN)
        self.assertEqual(self.spans_in("in_pool", lives)[-1].end, self.profile.duration)


if __name__ == "__main__":
    harness.main()
