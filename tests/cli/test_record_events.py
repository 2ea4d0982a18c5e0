"""wick record -e. tracefs is mounted for wick alone, in a mount namespace that ends with it."""

import collections
import os
import re
import signal
import subprocess

import attaching
import harness
import recording
from attaching import IN_NAMESPACE, in_cgroup

WRITE = "syscalls:sys_enter_pwrite64"
MOUNT = "grep -q ' tracefs ' /proc/mounts || mount -t tracefs nodev /sys/kernel/tracing"
WITH_TRACEFS = ("unshare", "--mount", "sh", "-ec", f'{MOUNT}; exec "$@"', "sh")
AS_ANYONE = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


def calls():
    return harness.compile_program("calls.c")


class Tracing(attaching.TestCase):
    ordinary = False
    recorder = None

    def setUp(self):
        super().setUp()
        self.need(*WITH_TRACEFS, "grep", "-q", WRITE, "/sys/kernel/tracing/available_events")

    def trace(self, *arguments, prefix=(), status=0):
        command = [*WITH_TRACEFS, *prefix, harness.staged(harness.WICK), *self.words, *arguments]
        return harness.check(harness.run(command, cwd=self.folder), status)

    def start_tracing(self, *arguments):
        wick = self.start(
            *WITH_TRACEFS, harness.WICK, *self.words, *arguments, ready=False, stderr=subprocess.PIPE
        )
        self.assertTrue(any(line.startswith("wick: recording") for line in wick.stderr))
        return wick

    def events(self, search, *arguments):
        return self.wick_json("report", "--events", "--where", search, *arguments)["rows"]

    def assert_family(self, count):
        """Each of the three threads' calls is there once, in order, with its fields and its stack."""
        by_thread = collections.defaultdict(list)
        for row in self.events(f"{WRITE} process=calls", "--stacks"):
            by_thread[row["tid"]].append((row["fields"]["pos"], row["fields"]["count"]))
            self.assertIn("write_all", row["stack"][1:3])
            self.assertRegex(row["stack"][-1], "^_start|clone")
        self.assertEqual(list(by_thread.values()), [[(turn, turn % 7) for turn in range(count)]] * 3)


class Launch(Tracing):
    def test_fields_stacks_and_measures_beside_the_samples(self):
        events = (
            "syscalls:sys_*_[pf]*",
            "sched_process_exec,sock:inet_sock_set_state",
            "sched:sched_stat_runtime,sys_enter_timer_delete",
        )
        script = f"{calls()} family 100; {attaching.running()} brief 0.05"
        result = self.trace(*(f"--event={event}" for event in events), "--", "sh", "-c", script)
        self.assertRegex(result.stderr, f" 300 {WRITE}")
        self.assert_family(100)
        self.assertEqual(
            set(self.events(WRITE)[0]["fields"]), {"fd", "buf", "count", "pos"}
        )  # never the data

        (look,) = self.events("event:enter_faccessat process=calls")
        self.assertEqual(look["fields"]["dfd"], -100)
        self.assertRegex(look["fields"]["filename"], "^(/absent/1|0x[0-9a-f]+)$")
        self.assertEqual(self.events("event:exit_faccessat process=calls")[0]["fields"], {"ret": -2})
        self.assertEqual(self.events("event:enter_timer_delete")[0]["fields"], {"timer_id": -1})
        programs = [
            row["fields"]["filename"].split("/")[-1] for row in self.events("sched:sched_process_exec")
        ]
        self.assertEqual(programs, ["sh", "calls", "running"])
        (listen,) = self.events("newstate=TCP_LISTEN")
        self.assertEqual(
            (listen["fields"]["saddr"], listen["fields"]["sport"]), ("127.0.0.1", int(result.stdout))
        )
        # This one counts nanoseconds, and must not be recorded once for each.
        self.assertLess(self.totals("event")["sched:sched_stat_runtime"], 5000)

        stacks = self.folded("--measure", WRITE)
        self.assertEqual(sum(stacks.values()), 300)
        self.assert_share(stacks, 2 / 3, "main", "family", "write_all")
        self.assertGreater(self.totals("function")["spin"], 20e6)
        self.assertNotIn("[unknown]", self.totals("process", "--measure", "events"))

    def test_a_carried_call_is_read_where_its_carrier_has_the_values(self):
        """The two formats differ in that on RHEL 9, for one. Here a changed file covers the call's own."""
        path = f"/sys/kernel/tracing/events/{WRITE.replace(':', '/')}/format"
        own = harness.run([*WITH_TRACEFS, "cat", path]).stdout
        self.write("format", re.sub(r"(?<=offset:)\d\d", lambda offset: str(int(offset[0]) + 8), own))
        cover = "sh", "-ec", f'mount --bind format {path}; exec "$@"', "sh"
        self.trace("-e", "syscalls:sys_enter_p*", calls(), "family", 10, prefix=cover)
        self.assert_family(10)

    def test_a_period_weighs_each_record(self):
        self.trace(
            "-e",
            f"{WRITE}/10",
            "-o",
            "profile.wick",
            "-o",
            "graph.svg",
            calls(),
            "family",
            1000,
            prefix=("taskset", "-c", attaching.CPUS[0]),
        )
        self.assertEqual({row["count"] for row in self.events(WRITE)}, {10})
        self.assertAlmostEqual(self.totals("event")[WRITE], 3000, delta=30)

    def test_an_event_that_never_occurs_is_noted(self):
        self.assertIn(f"{WRITE} did not occur", self.trace("-e", WRITE, "true").stderr)

    def test_the_flight_recorder_keeps_them(self):
        self.trace("-e", WRITE, "--last", "60s", calls(), "family", 20)
        self.assert_family(20)


class Running(Tracing):
    def test_attach(self):
        self.words += ["--recorder", "perf"]
        process = self.start(calls(), "later", 50)
        wick = self.start_tracing("-e", WRITE, "-p", process.pid)
        self.go_on(process, ready=True)
        self.finish(wick, signal.SIGINT)
        self.assert_family(50)

    def test_what_is_lost_is_counted_by_event(self):
        process = self.start(calls(), "later", 2000)
        wick = self.start_tracing(
            "-e", f"{WRITE},sched:sched_process_fork", "--buffer", "256K", "-p", process.pid
        )
        wick.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, wick.pid, os.WSTOPPED)
        self.go_on(process, ready=True)
        wick.send_signal(signal.SIGCONT)
        self.assertRegex(self.finish(wick, signal.SIGINT), r"[\d,]+ events \(\S+\) came faster")
        report = self.wick_json("report", "--by", "event")
        rows = {row["name"]: row for row in report["rows"]}
        self.assertEqual((rows[WRITE]["total"], rows["sched:sched_process_fork"]["total"]), (6000, 2))
        self.assertGreater(rows[WRITE]["lost"], 5000)
        self.assertEqual(self.totals("function", "--measure", WRITE)["[lost]"], rows[WRITE]["lost"])

    def test_a_wake_up_between_two_recorded_threads_comes_once(self):
        self.trace("-e", "sched:sched_waking", calls(), "wake", 20)
        self.assertIn(len(self.events("comm=calls process=calls", "--focus", "write")), range(1, 21))
        self.assertEqual(set(self.totals("process", "--measure", "events")) - {"[unknown]"}, {"calls"})

    def test_a_pid_namespace_and_nothing_from_outside(self):
        self.start("sh", "-c", 'while "$0" family 5; do sleep 0.01; done', calls(), ready=False)
        self.trace("-a", "-e", "syscalls:sys_enter_p*", calls(), "family", 30, prefix=IN_NAMESPACE)
        self.assert_family(30)
        self.assertEqual(self.totals("event")[WRITE], 90)
        self.assertNotIn("wick", self.totals("thread", "--measure", "events"))

    def test_a_cgroup(self):
        folder = self.make_cgroup()
        self.trace("--cgroup", folder, "-e", WRITE, "--", *in_cgroup(folder, calls(), "family", 30))
        self.assert_family(30)


class Refusals(Tracing):
    def refused(self, *arguments, **keywords):
        messages = self.trace(*arguments, "--", "touch", "ran", status=125, **keywords).stderr
        self.assertEqual(list(self.folder.iterdir()), [])
        return messages

    def test_wrong_events(self):
        self.assertRegex(
            self.refused("-e", "sched:exec"), "(?s)no event 'sched:exec'.*sched:sched_process_exec"
        )
        self.assertIn("no event 'nothing:*'", self.refused("-e", "nothing:*"))
        for period in "0", "x", "", "-1":
            self.assertIn("comes a period", self.refused("-e", f"{WRITE}/{period}"))
        self.assertIn("name is missing", self.refused("-e", f"{WRITE},"))

    def test_what_the_machine_forbids(self):
        self.assertIn(
            "ptrace recorder cannot record events", self.refused("-e", WRITE, "--recorder", "ptrace")
        )
        unmounted = "sh", "-c", 'umount -a -t tracefs,debugfs; exec "$@"', "sh"
        self.assertRegex(self.refused("-e", WRITE, prefix=unmounted), "(?s)not mounted.*mount -t tracefs")
        few_files = "setpriv", "--bounding-set=-sys_resource", "prlimit", "--nofile=150"
        self.assertIn(
            "open files, and the limit is 150", self.refused("-e", "sched:*,signal:*", prefix=few_files)
        )
        if recording.PARANOIA > 1:
            self.assertIn("sudo", self.refused("-e", WRITE, prefix=AS_ANYONE))
            no_perf = "setpriv", "--bounding-set=-perfmon,-sys_admin"
            self.assertIn("recording events needs privilege", self.refused("-e", WRITE, prefix=no_perf))


if __name__ == "__main__":
    harness.main()
