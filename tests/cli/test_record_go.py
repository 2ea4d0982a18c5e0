"""A stripped Go program under each recorder: its stacks, wherever the runtime takes its threads."""

import go_programs
import harness
import recording
from recording import in_order

START = "runtime.goexit", "runtime.main", "main.main"
THROUGH_C = "main.throughC", "runtime.cgocall", "runtime.cgocallback", "main.spin"


class Perf(recording.TestCase):
    recorder = "perf"

    def assert_callers(self, stacks, inner, *callers, least=0.9):
        """Most stacks that hold `inner` have these callers, and none that is shown as whole lacks them."""
        own = {frames: count for frames, count in stacks.items() if inner in frames}
        self.assertTrue(own, f"no sample in {inner}")
        for frames in own:
            self.assertTrue(frames[1] == "[cut]" or in_order(frames, *callers, inner), frames)
        self.assert_share(own, least, *callers, inner)

    def test_stacks_lines_and_waits(self):
        parts = [
            "inlined",
            "wait",
            *([] if harness.IS_ARM64 else ["clock", "allocate", "callback", "c", "grow", "signals"]),
        ]
        self.record(go_programs.stripped(), *parts, options=("-F", 2000))
        stacks = self.stacks()
        self.assert_callers(stacks, "main.inlined", *START)
        self.assertTrue(
            any(in_order(frames, "main.spin", "main.twice_[i]", "main.mix_[i]") for frames in stacks)
        )
        self.assert_callers(self.stacks("--measure", "wait"), "syscall.Nanosleep", *START, "main.wait")
        self.assertRegex(self.wick("info").stdout, r"Go +1\.\d+")
        lines = {
            row["line"]
            for row in self.wick_json("annotate", "main.mix", "--by", "line")["rows"]
            if row["self"]
        }
        self.assertEqual(lines, {go_programs.line_of("line of mix")})
        rows = self.wick_json("annotate", "main.spin", "--by", "instruction")["rows"]
        self.assertTrue(any("div" in row["text"] for row in rows), rows)
        if not harness.IS_ARM64:
            self.check_other_stacks(stacks)

    def check_other_stacks(self, stacks):
        self.assert_callers(stacks, "time.now", *START, "main.clock", "main.readClock", least=0.7)
        self.assert_callers(
            stacks,
            "runtime.gcBgMarkWorker.func2",
            "runtime.goexit",
            "runtime.gcBgMarkWorker",
            "runtime.systemstack",
        )
        self.assert_callers(stacks, "main.calledBack_[i]", *START, *THROUGH_C[:3])
        is_held = self.recorder != "perf"
        outside = {frames: count for frames, count in stacks.items() if "runtime.cgocallback" not in frames}
        self.assert_callers(
            outside, "c_outer", *START, "runtime.cgocall", "runtime.asmcgocall", least=0.9 * is_held
        )
        if is_held:
            self.assert_callers(
                stacks,
                "main.calledBack_[i]",
                *START,
                "runtime.asmcgocall",
                "c_outer",
                "runtime.cgocallback",
                least=0.5,
            )
        growing = {
            frames: count
            for frames, count in stacks.items()
            if in_order(frames, "runtime.morestack", "runtime.copystack")
        }
        self.assert_callers(growing, "runtime.morestack", "runtime.goexit", least=0.9 * is_held)
        if not is_held:
            self.assertIn("where Go left a goroutine's stack", " ".join(self.info()["notes"]))


class Bpf(Perf):
    recorder, ordinary = "bpf", False


class Ptrace(Perf):
    recorder = "ptrace"


if __name__ == "__main__":
    harness.main()
