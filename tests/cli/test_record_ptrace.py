"""The ptrace recorder: what it records, and that the program cannot tell."""

import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import harness
import recording
from recording import scenes, truth, wait_until

PTRACE, PERF_EVENT_OPEN = (117, 241) if harness.IS_ARM64 else (101, 298)
OFTEN = ("-F", 10000)
ANOTHER_USER = 65533
NO_SUCH_FEATURE = 77
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")


def fragile():
    return harness.compile_program("fragile.c")


def batches():
    return harness.compile_program("fragile_batches.c")


class TestCase(recording.TestCase):
    def setUp(self):
        harness.TestCase.setUp(self)  # perf_event_paranoid does not matter here
        self.words = ["record", "--recorder", "ptrace"]

    def counts(self):
        """How many stops there were, and how many calls were restarted and continued and execs repeated."""
        pattern = r"Stops +(\d+) of .*; (\d+) calls restarted, (\d+) continued, (\d+)"
        found = re.search(pattern, self.wick("info").stdout)
        return dict(zip(("stops", "restarted", "continued", "repeated"), map(int, found.groups())))


class Choice(TestCase):
    def denied(self, calls, *arguments):
        filters = [word for call in calls for word in (harness.compile_program("deny_call.c"), call)]
        env = {"LSAN_OPTIONS": "detect_leaks=0"} if PTRACE in calls else {}  # which itself needs ptrace
        command = [*filters, *harness.wick_command(*arguments, ordinary=True)]
        return harness.run(command, ordinary=True, cwd=self.folder, env=env)

    def test_it_stands_in_for_perf_and_says_so(self):
        result = harness.check(self.denied([PERF_EVENT_OPEN], "record", "--", scenes(), "busy", 0.2))
        self.assertRegex(result.stderr, "(?s)Recorded with ptrace.*perf_event_open.*seccomp.*PERFMON")
        self.assertEqual(self.info()["recorder"], "ptrace")
        self.assert_share(self.stacks(), 0.9, "_start", "main", "busy", "spin")
        report = harness.check(self.denied([PERF_EVENT_OPEN], "doctor")).stdout
        self.assertRegex(report, "(?s)will use ptrace.*perf +no.*PERFMON.*ptrace +yes.*Attaching")

    def test_a_recorder_that_is_asked_for_is_not_replaced(self):
        result = self.denied([PERF_EVENT_OPEN], "record", "--recorder", "perf", "--", "true")
        self.assertNotIn("ptrace", harness.check(result, 125).stderr)

    def test_two_refusals_name_both_causes_and_run_nothing(self):
        result = harness.check(self.denied([PERF_EVENT_OPEN, PTRACE], "record", "--", "touch", "ran"), 125)
        self.assertRegex(result.stderr, "(?s)perf_event_open.*ptrace.*seccomp.*PERFMON.*SYS_PTRACE")
        self.assertEqual(list(self.folder.iterdir()), [])
        report = harness.check(self.denied([PERF_EVENT_OPEN, PTRACE], "doctor"), 1).stdout
        self.assertRegex(report, "(?s)Sampling +no.*perf +no.*seccomp.*ptrace +no.*seccomp")


class Profiles(TestCase):
    def test_shares_and_totals_are_true(self):
        said = dict(re.findall(r"truth (\S+) (\S+)", self.record(truth(), "split", 2).stderr))
        stacks, info = self.stacks(), self.info()
        for caller in ("half", "third", "fifth"):
            share = harness.share(stacks, lambda frames, caller=caller: caller in frames)
            self.assertAlmostEqual(share, float(said[caller + "_s"]) / float(said["cpu_s"]), delta=0.12)
        self.assertEqual(sum(self.folded().values()), info["samples"])
        self.assertAlmostEqual(self.wick_json("report")["total"] / 1e9, float(said["cpu_s"]), delta=0.05)

    def test_stacks_of_any_shape_are_exact(self):
        for command, frames in (
            ((truth(), "deep", 0.4), ("_start", "main", "spin")),
            ((truth(), "fat", 0.4), ("_start", "main", "spin")),
            ((scenes(), "alternate_stack"), ("_start", "alternate_stack", "spin")),
            ((scenes(), "deep_thread", 20000), ("start_thread", "descend", "spin")),
        ):
            with self.subTest(command[1]):
                self.record(*command)
                self.assertEqual(self.info()["stacks"]["joined"], 0)
                self.assertGreaterEqual(self.info()["whole_share"], 0.99)
                self.assert_share(self.stacks(), 0.8, *frames)

    def test_time_in_the_kernel_goes_to_the_call(self):
        user, kernel = map(float, self.record(scenes(), "half_in_kernel").stdout.split())
        share = harness.share(self.stacks(), lambda frames: "read" in frames)
        self.assertAlmostEqual(share, kernel / (user + kernel), delta=0.15)

    def test_a_call_that_invites_preemption_is_not_overcharged(self):
        pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
        rival = self.enterContext(subprocess.Popen([*pinned, "sh", "-c", "while :; do :; done"]))
        self.addCleanup(rival.kill)
        user, kernel = map(float, self.record(*pinned, scenes(), "half_in_kernel").stdout.split())
        share = harness.share(self.stacks(), lambda frames: "read" in frames)
        self.assertAlmostEqual(share, kernel / (user + kernel), delta=0.2)

    def test_sleep_is_not_charged(self):
        self.record(fragile(), "naps", 1)
        self.assert_share(self.stacks(), 0.75, "naps", "spin")

    def test_an_orphan_is_recorded_and_collected(self):
        self.record(fragile(), "orphan", 1)
        self.assert_share(self.stacks(), 0.9, "main", "orphan", "spin")

    def test_a_thread_that_wakes_among_thousands_is_found(self):
        self.record(fragile(), "sleepers", 1)
        self.assertGreater(self.wick_json("report", "--focus", "wake_late")["total"], 0)

    def test_each_program_of_a_process_has_its_own_names(self):
        self.record("sh", "-c", f"{scenes()} busy 0.2; exec {truth()} split 0.3")
        stacks = self.stacks()
        self.assertEqual({frames[0] for frames in stacks if "busy" in frames}, {"scenes"})
        self.assertEqual({frames[0] for frames in stacks if "split" in frames}, {"truth"})

    def test_a_library_at_the_address_of_another_has_its_own_names(self):
        library = "__attribute__((noipa)) void NAME(void) { for (volatile int i = 0; i < 200000; i++); }"
        paths = [harness.compile_text(library, "-shared", "-fPIC", f"-DNAME=in_{x}", name=x) for x in "ab"]
        host = harness.compile_text(
            """
            #include <dlfcn.h>
            static void run(char *path, char *name) {
                void *library = dlopen(path, RTLD_NOW);
                ((void (*)(void))dlsym(library, name))();
                dlclose(library);
            }
            __attribute__((noipa)) void for_a(char *path) { run(path, "in_a"); __asm__ volatile(""); }
            __attribute__((noipa)) void for_b(char *path) { run(path, "in_b"); __asm__ volatile(""); }
            int main(int count, char **paths) {
                for (int i = 0; i < 500; i++) for_a(paths[1]), for_b(paths[2]);
            }"""
        )
        self.record(host, *paths, options=("-F", 3000))
        inside = [frames for frames in self.stacks() if frames[-1].startswith("in_")]
        pairs = {(frames[frames.index("main") + 1], frames[-1]) for frames in inside}
        self.assertEqual(pairs, {("for_a", "in_a"), ("for_b", "in_b")})


class Waits(TestCase):
    def seconds(self, *arguments):
        """Wall time by stack."""
        stacks = self.folded("--measure", "wall", *arguments)
        return {frames: weight / 1e9 for frames, weight in stacks.items()}

    def test_each_wait_has_its_stack_and_reason_and_all_add_up(self):
        for level in ("-O2", "-O0"):
            with self.subTest(level):
                program = harness.compile_program(harness.shared("workloads/truth.c"), level)
                result = self.record(program, "waits", 0.5)
                said = {name: float(x) for name, x in re.findall(r"truth (\S+)_s (\S+)", result.stderr)}
                stacks = self.seconds("--thread", "truth")
                self.assertAlmostEqual(sum(stacks.values()) / said["wall"], 1, delta=0.15)
                for name, reason in (("nap", "sleep"), ("wait_for_lock", "lock"), ("wait_for_pipe", "pipe")):
                    own = {frames: x for frames, x in stacks.items() if name in frames and "main" in frames}
                    self.assertIn(reason, max(own, key=own.get)[-1])
                    self.assertAlmostEqual(sum(own.values()) / said[name], 1, delta=0.4)

    def test_threads_that_share_a_cpu_are_runnable_and_not_blocked(self):
        lifetimes = float(self.record(fragile(), "crowd", 0.6).stdout)
        stacks = self.seconds("--thread", "jostler")
        self.assertAlmostEqual(sum(stacks.values()) / lifetimes, 1, delta=0.15)
        self.assertGreater(harness.share(stacks, lambda frames: "runnable" in frames[-1]), 0.7)
        self.assertLess(harness.share(stacks, lambda frames: "blocked" in frames[-1]), 0.05)

    def test_they_can_be_turned_off(self):
        self.record(fragile(), "naps", 0.1, options=["--no-waits"])
        self.assertIn("no measure 'wait'", self.wick("report", "--measure", "wait", status=1).stderr)


class Harm(TestCase):
    def stress(self, scene, *arguments, seconds=0.7, program=fragile):
        self.record(program(), scene, seconds, *arguments, options=OFTEN)
        return self.counts()

    def test_waits_neither_fail_nor_end_early(self):
        # Each run checks the waits. On one CPU, few stops meet a thread just as it enters one.
        self.assertTrue(any(self.stress("waits")["restarted"] for _ in range(8)))

    def test_long_reads_and_writes_move_every_byte_once(self):
        for scene in ("pipes", "sockets", "devices"):
            with self.subTest(scene):
                self.assertGreater(self.stress(scene)["continued"], 0)
                self.assertGreaterEqual(self.info()["whole_share"], 0.99)

    def test_unix_sockets_are_told_apart_where_the_kernel_names_them_alike(self):
        for scene in "sockets", "short_calls":
            self.record(fragile(), scene, 0.4, options=OFTEN, env=recording.mocked("mock_old_sockets.c"))

    def test_calls_that_are_short_by_nature_stay_so(self):
        self.assertEqual(self.stress("short_calls", seconds=0.3)["continued"], 0)

    def test_calls_for_several_things_return_them_all(self):
        for scene in ("messages", "splices", "full_sockets", "listings", "terminals", "completions"):
            with self.subTest(scene):
                self.assertGreater(self.stress(scene, seconds=0.3, program=batches)["stops"], 0)

    def test_io_uring_waits_and_works_as_without_wick(self):
        if harness.run([batches(), "rings", 0.001], ordinary=self.ordinary).returncode == NO_SUCH_FEATURE:
            self.skipTest("the kernel refuses io_uring")
        for scene in ("rings", "ring_timeouts", "ring_workers"):
            self.stress(scene, seconds=0.3, program=batches)
        self.assertIn("[not safe to stop]", self.self_weights())

    def test_a_call_that_nothing_could_finish_is_never_met(self):
        result = self.record(batches(), "with_control_data", 0.4, options=OFTEN)
        self.assertNotIn("could not be undone", result.stderr)
        self.assertIn("[not safe to stop]", self.self_weights())

    def test_a_thread_that_is_killed_during_a_stop_has_come_to_no_harm(self):
        result = self.record(batches(), "killed_readers", 0.7, options=OFTEN)
        self.assertNotIn("could not be undone", result.stderr)

    def test_a_full_stack_is_not_overrun_and_the_short_read_is_reported(self):
        result = self.record(batches(), "tight_stack", 0.3, options=OFTEN)
        self.assertRegex(result.stderr, r"\b1 of wick's stops may have cut")

    def test_a_timeout_ends_among_idle_wake_ups(self):
        self.assertGreater(self.stress("restless")["stops"], 0)

    def test_signals_arrive_once_and_as_sent(self):
        self.assertGreater(self.stress("signals")["stops"], 0)

    def test_parents_see_true_wait_statuses(self):
        for scene in ("jobs", "endings"):
            with self.subTest(scene):
                self.assertGreater(self.stress(scene)["stops"], 0)

    def test_an_ignored_signal_wakes_no_other_thread(self):
        for scene in ("bystander", "resized"):
            with self.subTest(scene):
                self.stress(scene, seconds=0.4)
                self.assertIn("[not safe to stop]", self.self_weights())

    def test_a_runtime_that_hides_interruptions_is_sampled(self):
        self.record(
            "/usr/bin/python3",
            "-c",
            """if True:
            import select, threading, time
            threading.Thread(target=select.epoll().poll, daemon=True).start()
            while time.process_time() < 0.2: sum(range(10000))""",
        )
        self.assertNotIn("[not safe to stop]", self.self_weights())

    def test_the_status_of_the_command_is_kept(self):
        self.record(scenes(), "crash", options=OFTEN, status=128 + signal.SIGSEGV)

    @recording.needs_root
    def test_setuid_programs_keep_their_privilege(self):
        program = shutil.copy(fragile(), self.folder / "setuid")
        os.chown(program, ANOTHER_USER, -1)
        for mode in (0o4755, 0o4711):
            with self.subTest(oct(mode)):
                os.chmod(program, mode)
                self.assertGreater(self.stress("setuid_execs", program, seconds=0.8)["repeated"], 0)

    def test_debuggers_work_as_the_command(self):
        self.stress("traced_children", seconds=0.3)
        gdb = "gdb", "-nx", "-batch", "-ex", "break busy", "-ex", "run", "-ex", "continue", "--args"
        result = self.record(
            *gdb, scenes(), "busy", 0.2, options=OFTEN, env={"SHELL": "/bin/sh", "HOME": str(self.folder)}
        )
        self.assertRegex(result.stdout, "(?s)Breakpoint 1, .*exited normally")
        result = self.record("strace", "-f", "-e", "exit_group", scenes(), "busy", 0.2, options=OFTEN)
        self.assertIn("+++ exited with 0 +++", result.stderr)
        self.assertIn("[not safe to stop]", self.self_weights())

    def test_the_leak_sanitizer_finds_just_the_leak(self):
        program = harness.compile_text(
            """
            #include <pthread.h>
            #include <stdlib.h>
            void *hold(void *unused) { for (void *volatile kept = malloc(99);;) kept = kept; }
            __attribute__((noipa)) void leak(int size) { void *volatile lost = malloc(size); lost = 0; }
            int main(void) {
                pthread_create(&(pthread_t){0}, NULL, hold, NULL);
                for (int i = 0; i < 100; i++) leak(7);
                for (volatile int i = 0; i < 3000000; i++);
            }""",
            "-fsanitize=address",
        )
        script = f"for i in 1 2 3 4 5; do LSAN_OPTIONS=verbosity=1 {program}; done; true"
        result = self.record("sh", "-c", script, options=OFTEN)
        self.assertEqual(result.stderr.count("ERROR: LeakSanitizer: detected memory leaks"), 5)
        self.assertNotRegex(result.stderr, "fatal error|leak of 99|Could not attach")


class Attached(TestCase):
    def setUp(self):
        super().setUp()
        self.ordinary = not YAMA.exists() or YAMA.read_text() == "0\n"
        if not self.ordinary and not recording.IS_ROOT:
            self.skipTest("Yama lets only root attach")

    def start(self, scene):
        options = harness.process_options(self.ordinary)
        program = self.enterContext(subprocess.Popen([fragile(), scene, "0"], cwd=self.folder, **options))
        self.addCleanup(program.kill)
        return program

    def attach(self, pid):
        """Returns once wick is sampling."""
        wick = self.start_wick(*self.words, *OFTEN, "-p", pid, ordinary=self.ordinary, process_group=0)
        wait_until(lambda: len(os.listdir(f"/proc/{wick.pid}/task")) > 2)
        return wick

    def finish(self, program):
        self.write("enough", "")
        self.assertEqual(program.wait(harness.TIMEOUT), 0)

    def test_a_running_process_is_recorded_until_it_ends(self):
        program = self.start("naps")
        wick = self.attach(program.pid)
        time.sleep(0.4)
        self.finish(program)
        self.assertEqual(wick.wait(harness.TIMEOUT), 0)
        self.assert_share(self.stacks(), 0.7, "_start", "naps", "spin")

    def test_threads_that_sleep_throughout_count_and_are_not_stopped(self):
        program = self.start("parked")
        wait_until(lambda: len(os.listdir(f"/proc/{program.pid}/task")) > 2000)
        self.wick(*self.words, "-p", program.pid, "-d", "0.5s", ordinary=self.ordinary)
        stacks = self.folded("--measure", "wait")
        parked = sum(weight for frames, weight in stacks.items() if "sleep_for_ever" in frames)
        self.assertAlmostEqual(parked / 2000 / self.info()["duration_ns"], 1, delta=0.2)
        self.assertLess(self.counts()["stops"], 20)

    def test_killing_wick_loses_no_signal_and_leaves_nothing_stopped(self):
        program = self.start("signals")
        children = Path(f"/proc/{program.pid}/task/{program.pid}/children")
        wait_until(children.read_text)
        for _ in range(25):
            wick = self.attach(children.read_text().strip())
            time.sleep(random.uniform(0.002, 0.01))
            wick.kill()
            wick.wait()
        self.finish(program)

    def test_suspending_wick_holds_no_thread_and_a_cut_write_ends_without_it(self):
        program = self.start("pipes")
        wick = self.attach(program.pid)
        for _ in range(20):
            wick.send_signal(signal.SIGCONT)
            time.sleep(0.005)
            wick.send_signal(signal.SIGTSTP)
            self.assertTrue(os.WIFSTOPPED(os.waitpid(wick.pid, os.WUNTRACED)[1]))
            self.assertIn("TracerPid:\t0\n", Path(f"/proc/{program.pid}/status").read_text())
        wick.kill()
        self.finish(program)

    def test_a_process_is_left_alone_once_a_debugger_names_it(self):
        program = self.start("devices")
        self.attach(program.pid)
        (self.folder / "gdb").symlink_to(shutil.which("sleep"))
        debugger = self.enterContext(subprocess.Popen([self.folder / "gdb", str(program.pid)]))
        self.addCleanup(debugger.kill)
        status = Path(f"/proc/{program.pid}/status")

        def is_free():
            time.sleep(0.001)
            return "TracerPid:\t0\n" in status.read_text()

        wait_until(lambda: all(is_free() for _ in range(200)))

    @recording.needs_root
    def test_a_debugger_can_attach_from_outside(self):
        program = self.start("naps")
        self.attach(program.pid)
        for _ in range(3):
            result = harness.run(["gdb", "-nx", "-batch", "--readnever", "-p", program.pid])
            self.assertIn("detached", result.stdout, result.stderr)
        self.finish(program)


if __name__ == "__main__":
    harness.main()
