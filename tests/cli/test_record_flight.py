"""wick record --last: the flight recorder."""

import os
import re
import signal
import subprocess

import harness
import recording

# Spins in `before` until it gets a line, then in `after` until the next. SIGUSR2 would end it.
PHASES = """
    #include <poll.h>
    #include <stdio.h>
    #include <time.h>
    #include <unistd.h>
    static volatile unsigned long sink;
    static double now(void)
    {
        struct timespec time;
        clock_gettime(CLOCK_MONOTONIC, &time);
        return time.tv_sec + time.tv_nsec / 1e9;
    }
    static void spin(void)
    {
        char byte;
        for (double late = now() + 0.8; !poll(&(struct pollfd){0, POLLIN}, 1, 0);) {
            for (int i = 0; i < 1000000; i++)
                sink += i;
            if (now() > late && write(1, "settled\\n", 8))
                late = 1e300;
        }
        sink = read(0, &byte, 1);
    }
    static __attribute__((noipa)) void before(void) { spin(); sink = 1; }
    static __attribute__((noipa)) void after(void) { spin(); sink = 2; }
    int main(void) { before(); after(); return 7; }
"""


def phases():
    return harness.compile_text(PHASES, name="phases")


def say(process):
    print(file=process.stdin, flush=True)


class Flight(recording.TestCase):
    def callers(self, path):
        return {name for frames in self.stacks(path) for name in frames if name in ("before", "after")}

    def save(self, wick):
        wick.send_signal(signal.SIGUSR2)
        return re.fullmatch(r"wick: saved the last .* as (.*)\n", wick.stderr.readline())[1]

    def test_each_save_holds_its_own_stretch(self):
        wick = self.start_recording(
            phases(), options=("--last", "500ms", "-o", "run.wick", "-o", "run.svg"), stdin=subprocess.PIPE
        )
        self.assertIn(f"kill -USR2 {wick.pid}", wick.stderr.readline())
        self.assertEqual(wick.stdout.readline(), "settled\n")
        self.assertEqual(os.listdir(self.folder), [])
        first = self.save(wick)
        self.assertIn(first.replace(".wick", ".svg"), wick.stderr.readline())
        say(wick)
        self.assertEqual(wick.stdout.readline(), "settled\n")
        wick.send_signal(signal.SIGUSR2)
        summary = wick.communicate("\n")[1]
        self.assertEqual(wick.returncode, 7)

        second = re.search(r"saved the last .* as (.*\.wick)", summary)[1]
        self.assertEqual(len(os.listdir(self.folder)), 6)
        for path, caller, other in (
            (first, "before", "after"),
            (second, "after", "before"),
            ("run.wick", "after", "before"),
        ):
            self.assertEqual(self.callers(path), {caller})
            picture = (self.folder / path).with_suffix(".svg").read_text()
            self.assertRegex(picture, f"<title>{caller}")
            self.assertNotRegex(picture, f"<title>{other}")
            info = self.info(path)
            self.assertEqual(info["duration_ns"], 500e6)
            self.assertLess(info["totals"][0]["total"], 600e6)
            self.assertLess(info["facts"]["started"], info["facts"]["ended"])
            self.assertIn("This is only the last 500 ms", " ".join(info["notes"]))
            self.assertGreater(sum(self.stacks(path, "--time", "..250ms").values()), 0)
        total = re.search(r"CPU time +(.*)", summary)[1]
        self.assertIn(f"cpu: {total}", self.wick("info", "run.wick").stdout)

    def test_attached(self):
        process = self.enterContext(
            subprocess.Popen(
                [phases()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                **harness.process_options(self.ordinary),
            )
        )
        self.addCleanup(process.kill)
        wick = self.start_wick("record", "-p", process.pid, "--last", "300ms", ordinary=self.ordinary)
        while "kill -USR2" not in (line := wick.stderr.readline()):
            self.assertTrue(line)
        process.stdout.readline()
        say(process)
        process.stdout.readline()
        self.assertEqual(self.callers(self.save(wick)), {"after"})
        wick.send_signal(signal.SIGINT)
        self.assertEqual(wick.wait(), 0)
        self.assertEqual(self.callers("profile.wick"), {"after"})

    def test_with_every_recorder(self):
        for name in ["perf", "ptrace"] + ["bpf"] * bool(recording.can_load_bpf()):
            wick = self.start_wick(
                "record", "--recorder", name, "--last", "400ms", "--", phases(), stdin=subprocess.PIPE
            )
            say(wick)
            wick.stdout.readline()
            wick.communicate("\n")
            self.assertEqual(self.callers("profile.wick"), {"after"})
            self.assertLess(self.info()["totals"][0]["total"], 600e6)

    def test_a_short_run_is_kept_whole(self):
        self.record(recording.scenes(), "busy", 0.2, options=("--last", "1h"))
        info = self.info()
        self.assertAlmostEqual(info["totals"][0]["total"], 200e6, delta=40e6)
        self.assertNotIn("only the last", " ".join(info["notes"]))

    def test_wrong_usage(self):
        self.assertIn("more than 0", self.record("true", options=("--last", "0s"), status=125).stderr)

    def test_stacks_stay_right_while_numbers_are_used_again(self):
        wick = self.start_recording(harness.compile_program("churn.c"), 120, options=("--last", "1s"))
        wick.stderr.readline()
        wick.stdout.readline()
        for _ in range(6):  # long enough for files to be let go
            path = self.save(wick)
        wick.terminate()
        wick.communicate()
        stacks = self.stacks(path, "--focus", "^left$")
        self.assertGreater(len(stacks), 5)
        for frames in filter(lambda frames: "[cut]" not in frames, stacks):
            self.assertEqual(frames.count("wander"), 1, frames)
        threads = self.wick_json("report", path, "--by", "thread")["rows"]
        self.assertEqual(len({(row["tid"], row["process"]) for row in threads}), len(threads))


if __name__ == "__main__":
    harness.main()
