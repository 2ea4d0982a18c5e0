"""wick record -e with counters. Software events and breakpoints take the path that hardware events do."""

import functools
import json
import os
import re
import signal

import attaching
import harness
import machines
import recording

PAGES = 2000
PERIOD = 200


@functools.cache
def faulting():
    return harness.compile_program("faulting.c", "-no-pie")


@functools.cache
def breakpoint_on_writes():
    address = re.search(r"(\w+) . watched", harness.run(["nm", faulting()]).stdout)[1]
    return f"mem:{int(address, 16):#x}/8:w"


class Counting(attaching.TestCase):
    def tally(self, event):
        """Samples, lost, throttled, and the counter's own count."""
        fact = self.info()["facts"][f"event {event}"].replace(",", "")
        return [
            int(n)
            for n in re.search(r"(\d+) samples (\d+) lost (\d+) throttled; counted (\d+)", fact).groups()
        ]

    def assert_faults(self, period=PERIOD):
        """Each thread leaves less than a period uncounted on each CPU."""
        stacks = self.folded("--measure", "page-faults", "--no-inline", "--process", "faulting")
        slack = period * (len(attaching.CPUS) + 1) + sum(
            n for frames, n in stacks.items() if "[lost]" in frames
        )
        for callers, due in (("main", "descend", "faults_thrice"), 3 * PAGES), (
            ("start_thread", "faults_once"),
            PAGES,
        ):
            found = sum(n for frames, n in stacks.items() if recording.in_order(frames, *callers))
            self.assertAlmostEqual(found, due, delta=slack, msg=stacks)
            self.assertGreater(found, 0)


class AsAnyone(Counting):
    def test_a_launch_beside_events_that_cannot_be_had_or_never_occur(self):
        events = f"page-faults/{PERIOD},alignment-faults,uncore_imc/cas_count_read/,cs"
        messages = self.record(faulting(), PAGES, options=["-e", events]).stderr
        self.assert_faults()
        self.assertIn("alignment-faults was opened but never fired", messages)
        self.assertIn("uncore_imc/cas_count_read/ is not sampled", messages)
        info = self.info()
        self.assertNotIn("uncore_imc/cas_count_read/", info["measures"])
        if recording.PARANOIA > 1:
            self.assertRegex(messages, "cs is not sampled: it occurs in the kernel.*sudo")
        samples, lost, _, count = self.tally("page-faults")
        self.assertEqual(
            self.wick_json("report", "--measure", "page-faults")["total"], (samples + lost) * PERIOD
        )
        self.assertAlmostEqual(count, 4 * PAGES, delta=500)

    def test_samples_that_are_lost_still_count(self):
        if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) < (6, 0):
            self.skipTest("a kernel before Linux 6.0 does not count what is lost at the end")
        program = self.start(faulting(), PAGES, 0, "go")
        wick = self.start_attached("-p", program.pid, "-e", "page-faults/1", "--buffer", "256K")
        wick.send_signal(signal.SIGSTOP)
        os.waitpid(wick.pid, os.WUNTRACED)
        self.go_on(program)
        self.assertEqual(program.stdout.readline(), "done\n")
        wick.send_signal(signal.SIGCONT)
        self.assertRegex(self.finish(wick, signal.SIGINT), r"samples of page-faults .* under\s+\[lost\]")
        samples, lost, _, count = self.tally("page-faults")
        self.assertGreater(lost, 3 * PAGES)
        self.assertAlmostEqual(samples + lost, count, delta=20)
        self.assertEqual(self.self_weights("--measure", "page-faults")["[lost]"], lost)
        self.assertGreaterEqual(self.info()["lost"], lost)

    def test_two_kinds_of_core_add_up(self):
        # Both of this made-up machine's units stand for the kernel's software events, each on its own CPU.
        if len(attaching.CPUS) < 2:
            self.skipTest("needs two CPUs")
        for unit, cpu in zip(("cpu_core", "cpu_atom"), attaching.CPUS):
            files = {"type": 1, "cpus": cpu, "format/event": "config:0-7", "events/touches": "event=2"}
            for name, text in files.items():
                path = self.folder / "sys/bus/event_source/devices" / unit / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(f"{text}\n")
        script = "; ".join(f'taskset -c {cpu} "$0" {PAGES // 2}' for cpu in attaching.CPUS[:2])
        options = ["-e", f"touches/{PERIOD},cpu_atom/touches/{PERIOD}"]
        result = self.record("sh", "-c", script, faulting(), options=options, env={"WICK_SYSFS": "sys"})
        self.assertIn("cpu_atom/touches/ is not sampled on", result.stderr)
        for event, cpus in ("touches", attaching.CPUS[:2]), ("cpu_atom/touches/", attaching.CPUS[1:2]):
            found = self.totals("cpu", "--measure", event)
            self.assertEqual(set(found), set(map(str, cpus)))
            for total in found.values():
                self.assertAlmostEqual(total, 2 * PAGES, delta=PAGES // 2)

    def test_refusals(self):
        for options, message in (
            (
                ["-e", "page-faults", "--recorder", "ptrace"],
                "ptrace recorder cannot record events.*page-faults",
            ),
            (["-e", "page-fault"], "(?s)page-fault.*page-faults"),
            (["-e", "cpu-clock/1000"], "in nanoseconds"),
            (["-e", "faults/1,faults/2"], "two measures would be named faults"),
        ):
            self.assertRegex(self.wick("record", *options, "--", "true", status=125).stderr, message)


class AsRoot(Counting):
    ordinary = False
    recorder = "bpf"

    def test_several_events_side_by_side(self):
        watch = breakpoint_on_writes()
        events = ["-e", f"page-faults/{PERIOD}", "-e", f"cs/1,{watch}", "-e", "minor-faults"]
        self.record(faulting(), PAGES, options=events)
        self.assert_faults()
        self.assertEqual(self.self_weights("--measure", watch)["writes"], 50)
        naps = self.wick_json("report", "--measure", "cs", "--focus", "^naps$")
        self.assertGreaterEqual(naps["total"], 15)

        # Without a period the kernel varies it, and the measure adds up the periods.
        varied = self.wick_json("report", "--measure", "minor-faults")
        self.assertLess(varied["samples"], varied["total"] / 2)
        self.assertAlmostEqual(varied["total"], 4 * PAGES, delta=2 * PAGES)

        report = self.wick_json("report", "--no-inline")
        self.assertEqual(
            [side["measure"] for side in report["beside"]], ["page-faults", "cs", watch, "minor-faults"]
        )
        for place, side in enumerate(report["beside"]):
            own = self.wick_json("report", "--measure", side["measure"], "--no-inline")["rows"]
            beside = {
                row["key"]: n
                for row in report["rows"] + report["other_rows"]
                if (n := row["beside"][place]["self"])
            }
            self.assertEqual(beside, {row["key"]: row["self"] for row in own if row["self"]})
        self.assertAlmostEqual(
            report["ratios"][0]["value"] * report["total"] / 1e9, report["beside"][0]["total"], 3
        )
        self.assertRegex(self.wick("report").stdout, r"(?s)Ratios +page-faults/s.*Total +page-faults +cs ")

        # Folded stacks do not add one event's samples to another's.
        self.assertAlmostEqual(sum(self.folded().values()), report["total"] / 1001001, delta=1)
        trace = json.loads(self.wick("export", "--format", "chrome").stdout)["traceEvents"]
        readings = [
            (e["ts"], *e["args"].values()) for e in trace if e["ph"] == "C" and e["name"] == "page-faults/s"
        ]
        counted = sum((end - start) * rate for (start, rate), (end, _) in zip(readings, readings[1:])) / 1e6
        self.assertAlmostEqual(counted / self.tally("page-faults")[3], 1, delta=0.05)

    def sampled_on(self, machine, events):
        """For each hardware event's config, its precision and the size of its copy of the stack."""
        root = self.folder / events
        sysfs = machines.write_sysfs(root, machine)
        env = recording.mocked("mock_sampling.c", WICK_SYSFS=sysfs, MOCK_LOG=root / "log")
        self.record("true", options=["-e", events, "--buffer", "128M", "-C", attaching.CPUS[0]], env=env)
        rows = (map(int, line.split()) for line in (root / "log").read_text().splitlines())
        return {config: (precision, size) for config, precision, size in rows}

    def test_precise_events_share_no_counter_and_fit_their_records(self):
        def precisions(found):
            return [precision for precision, _ in found.values()]

        found = self.sampled_on(machines.intel_server(), "cycles,cache-misses")
        self.assertEqual(precisions(found), [3, 2])
        self.assertLessEqual(max(size for _, size in found.values()), 56 * 1024)
        self.assertEqual(precisions(self.sampled_on(machines.intel_server(), "cycles,branches:ppp")), [2, 3])
        amd = machines.amd() | machines.unit("ibs_op", 15, {})
        self.assertEqual(precisions(self.sampled_on(amd, "cycles,instructions:pp")), [0, 2])

    def test_attaching_and_whole_cpus(self):
        program = self.start(faulting(), PAGES, 0, "go")
        wick = self.start_attached("-p", program.pid, "-e", f"page-faults/{PERIOD}")
        self.go_on(program)
        self.assertEqual(program.stdout.readline(), "done\n")
        self.finish(wick, signal.SIGINT)
        self.assert_faults()

        group = self.make_cgroup()
        command = attaching.in_cgroup(group, faulting(), PAGES)
        self.record(*command, options=["--cgroup", group, "-e", f"page-faults/{PERIOD}"])
        self.assert_faults()


if __name__ == "__main__":
    harness.main()
