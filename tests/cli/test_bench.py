"""wick bench without a profile: phases, set-up, sweeps, outputs and bad input."""

import csv
import json
import os
import re
import signal
import statistics
import sys
import tempfile
from pathlib import Path

import harness

MANUAL = (harness.ROOT / "docs" / "benchmarks.md").read_text()
QUICK = "--no-profile", "--warmup", "0"


class TestCase(harness.TestCase):
    def results(self, *arguments, **options):
        self.document = self.wick_json("bench", *QUICK, *arguments, **options)
        return self.document["results"]

    def log(self):
        return (self.folder / "log").read_text().split()


class Running(TestCase):
    def test_commands_take_turns_with_their_steps_around_them(self):
        steps = [f"--{step}=echo {step} >>log" for step in ("setup", "cleanup", "prepare", "conclude")]
        first, second = self.results("echo a >>log", "echo b >>log", "--runs=30", *steps)
        log = self.log()
        self.assertEqual((log[0], log[-1]), ("setup", "cleanup"))
        self.assertEqual((set(log[1:-1:3]), set(log[3:-1:3])), ({"prepare"}, {"conclude"}))
        runs = log[2:-1:3]
        rounds = ["".join(runs[i : i + 2]) for i in range(0, len(runs), 2)]
        self.assertEqual((len(rounds), set(rounds)), (32, {"ab", "ba"}))
        for result in first, second:
            self.assertEqual(result["iterations"], 30)
            self.assertEqual(result["median_ns"], statistics.median(result["times_ns"]))
            self.assertTrue(0 < result["low_ns"] <= result["median_ns"] <= result["high_ns"])
        ratios = [late / early for early, late in zip(first["times_ns"], second["times_ns"])]
        self.assertAlmostEqual(second["ratio"], (sorted(ratios)[14] * sorted(ratios)[15]) ** 0.5)
        self.assertIn("The times include the start of /bin/sh.", self.document["notes"])
        self.assertEqual(os.listdir(self.folder), ["log"])

    def test_each_value_of_a_sweep_runs_after_its_own_set_up(self):
        sweep = "-P", "n=1..5:2", "-P", "word=x,y z", "--setup", "echo {n} >built"
        results = self.results("grep -q {n} built", "--runs=2", *sweep)
        self.assertEqual(
            [tuple(result["parameters"].values()) for result in results],
            [(n, word) for n in "135" for word in ("x", "y z")],
        )
        self.assertEqual(results[1]["name"], "grep -q 1 built (word=y z)")

    def test_memory_time_and_counts_are_the_commands_own(self):
        program = harness.compile_program("benched.c")
        large = f"{program} touch 20 steady 3"
        small, large = self.results("true", large, "--runs=3", "--count=page-faults", "--prepare", large)
        self.assertTrue(20 << 20 < large["peak_memory_bytes"] < 24 << 20, large["peak_memory_bytes"])
        if "WICK_SANITIZED" not in os.environ:
            self.assertLess(self.document["memory_floor_bytes"], 1 << 20)
            self.assertLess(small["peak_memory_bytes"], 2 << 20)
        cpu = [sum(times) for times in zip(*(part["values"] for part in large["readings"][:2]))]
        self.assertGreater(min(cpu), 2.9e6)
        if not small["counters"]:
            self.skipTest(f"this machine counts nothing: {self.document['notes']}")
        self.assertTrue(10 < small["counters"]["page-faults"] < 200, small["counters"])
        self.assertGreater(large["counters"]["page-faults"], small["counters"]["page-faults"] + 8)

    def test_every_form_holds_a_long_and_odd_name(self):
        name = ("=a:b/c|`<i>@x " * 22)[:299] + "!"
        outputs = [f"--output=r.{form}" for form in ("json", "csv", "md", "wick")]
        self.wick("bench", *QUICK, "--runs=6", "-n", name, "-n", "other", "true", "true", *outputs)
        result = json.loads((self.folder / "r.json").read_text())["results"][0]
        self.assertEqual(result["name"], name)
        row = next(csv.DictReader((self.folder / "r.csv").read_text().splitlines()))
        self.assertEqual((row["name"], float(row["median_ns"])), ("'" + name, result["median_ns"]))
        table = [line for line in (self.folder / "r.md").read_text().splitlines() if line.startswith("|")]
        self.assertEqual((len(table), len({len(re.findall(r"(?<!\\)\|", line)) for line in table})), (4, 1))
        for path in "r.json", "r.wick":
            read = self.wick_json("info", path)["benchmarks"][0]
            for key in "name", "median_ns", "low_ns", "high_ns", "iterations":
                self.assertEqual(read[key], result[key])
        self.wick("diff", "r.json", "r.wick", "--fail-over", "5%")

    def test_a_terminal_gets_a_progress_bar(self):
        shown = self.wick_on_terminal("bench", *QUICK, "--runs=12", "sleep 0.03")
        self.assertRegex(shown, r"wick: timing, \w+")
        self.assertRegex(shown, r"(?s)\033\[r.*Median")


class BadInput(TestCase):
    def test_a_failure_shows_its_output_and_keeps_what_was_finished(self):
        failing = "echo x >>log; printf 'said\\033[2J\\n'; echo cried >&2; [ $(wc -l <log) -lt 7 ]"
        options = "--runs=20", "-o", "r.json", "--cleanup=touch cleaned"
        said = self.wick("bench", *QUICK, "true", failing, *options, status=1).stderr
        self.assertIn("exited with status 1 in the phase 'actual'", said)
        self.assertIn("  | said\\x1b[2J\n  | cried\n", said)
        self.assertEqual(said.count("  | cried"), 1)
        document = json.loads((self.folder / "r.json").read_text())
        self.assertEqual((document["complete"], document["results"][1]["iterations"]), (False, 4))
        self.assertTrue((self.folder / "cleaned").exists())
        self.assertEqual(self.results("false", "--runs=2", "--ignore-failure")[0]["iterations"], 2)

    def test_a_failure_before_any_measured_run_spares_the_last_profile(self):
        self.write("profile.wick", "earlier")
        self.wick("bench", "true", "false", status=1)
        self.assertEqual((self.folder / "profile.wick").read_text(), "earlier")

    def assert_has_ended(self, pid):
        stat = Path(f"/proc/{pid}/stat")
        harness.run(["sh", "-c", f"while grep -qsv ') Z' {stat}; do sleep 0.01; done"], timeout=60)

    def test_a_hang_is_killed_with_its_children(self):
        self.write("r.json", "earlier")
        hanging = "echo stuck; sleep 600 & echo $! >log; wait"
        for timeout in "0.1", "2", "30":  # a busy machine may not have let it get that far
            said = self.wick("bench", *QUICK, hanging, "--timeout", timeout, "-o", "r.json", status=1).stderr
            if (self.folder / "log").exists() and self.log():
                break
        self.assertRegex(said, r"(?s)had not ended after .*--timeout.*\| stuck")
        self.assert_has_ended(*self.log())
        self.assertEqual((self.folder / "r.json").read_text(), "earlier")

    def test_the_children_of_every_thread_are_killed(self):
        os.mkfifo(self.folder / "fifo")
        self.write(
            "parent.py",
            "import os, threading\n"
            "threading.Thread(target=os.system, args=['echo $$ >fifo; exec sleep 100']).start()\n",
        )
        process = self.start_wick("bench", *QUICK, "--timeout=0", f"{sys.executable} parent.py")
        pid = int((self.folder / "fifo").read_text())
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=harness.TIMEOUT)
        self.assert_has_ended(pid)

    def test_a_signal_stops_it_and_keeps_what_was_finished(self):
        os.mkfifo(self.folder / "fifo")
        command = "echo x >>log; [ $(wc -l <log) -lt 6 ] || { echo $$ >fifo; exec sleep 600; }"
        process = self.start_wick("bench", *QUICK, "--runs=50", "--timeout=0", "--json", command)
        pid = int((self.folder / "fifo").read_text())
        process.send_signal(signal.SIGTERM)
        output, said = process.communicate(timeout=harness.TIMEOUT)
        self.assertEqual((process.returncode, json.loads(output)["results"][0]["iterations"]), (1, 3), said)
        self.assert_has_ended(pid)

    def test_wrong_requests_are_refused_before_anything_runs(self):
        for arguments, status, words in (
            (["--fail-over=5%"], 2, "needs two commands"),
            (["-o", "r.txt"], 2, "does not say what to write"),
            (["-o", "absent/r.json"], 1, "absent"),
            (["-P", "n=1..1e9"], 2, "more than 1000"),
            (["-P", "n=1", "-P", "n=2"], 2, "n is given twice"),
            (["--heap", "--no-profile"], 2, "there will be none"),
            (["-F", "fast"], 2, "--frequency"),
            (["--count=nonesuch"], 1, "nonesuch"),
            (["--setup=a", "--setup=b"], 2, "2 times"),
            (["--setup=exit 3"], 1, "set-up command 'exit 3' exited with status 3"),
        ):
            self.assertIn(words, self.wick("bench", "touch ran", *arguments, status=status).stderr)
        self.assertEqual(os.listdir(self.folder), [])
        self.assertIn("No such file", self.wick("bench", "./absent", status=1).stderr)


class Header(TestCase):
    def test_the_manuals_example_builds_with_pkg_config_and_cmake(self):
        prefix = Path(self.enterContext(tempfile.TemporaryDirectory()))
        harness.check(harness.run(["cmake", "--install", harness.WICK.parent, "--prefix", prefix]))
        (package,) = prefix.glob("lib*/**/wick.pc")
        source, command = re.search(r"```c\n(// lengths.c\n.*?)```\n\n    ([^\n]*)", MANUAL, re.S).groups()
        self.write("lengths.c", source)
        self.write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.16)\nproject(user C)\nfind_package(wick)\n"
            "add_executable(made lengths.c)\ntarget_link_libraries(made wick::bench)\n",
        )
        script = (
            f"{command} && cmake -GNinja . -DCMAKE_PREFIX_PATH={prefix} >&2 && ninja >&2 && ./made --list"
        )
        built = harness.run(
            ["sh", "-c", script], cwd=self.folder, env={"PKG_CONFIG_PATH": str(package.parent)}
        )
        self.assertEqual(harness.check(built).stdout, "length/16\nlength/4096\n")
        printed = harness.run([self.folder / "lengths", "--runs=1", "--warmup=0", "/16"]).stdout
        self.assertRegex(printed, r"Median.*\n.* length/16\n")
        library = package.parent.parent / "libwick-bench.a"
        names = harness.run(["nm", "--extern-only", "--defined-only", "-j", library]).stdout.split()
        self.assertEqual([name for name in names if not re.match("wick_bench_|libwick", name)], [])


if __name__ == "__main__":
    harness.main()
