"""Sampling on hardware events, which the emulated CPU has and most virtual machines do not."""

import re
from pathlib import Path

import harness
import recording

PERIOD = 500_000
LOOPS = 20_000_000
PROGRAM = f"""
static volatile long sink;
__attribute__((noipa)) void spin(long count) {{ while (count--) sink++; }}
__attribute__((noipa)) void thrice(void) {{ spin({3 * LOOPS}); sink++; }}
__attribute__((noipa)) void once(void) {{ spin({LOOPS}); sink++; }}
int main(void) {{ thrice(); once(); return 0; }}
"""


class Cycles:
    def sample(self, *events):
        program = harness.compile_text(PROGRAM, "-fomit-frame-pointer", "-mbranch-protection=standard")
        return self.record(program, options=["-e", ",".join(events)]).stderr

    def count_of(self, event):
        return int(re.search(r"counted ([\d,]+)", self.info()["facts"][f"event {event}"])[1].replace(",", ""))

    def test_periods_add_up_to_the_count_under_whole_stacks(self):
        messages = self.sample(f"cycles/{PERIOD}", "cycles/name=varied/", "cache-misses")
        self.assertIn("cache-misses is not sampled", messages)
        for event in "cycles", "varied":
            with self.subTest(event):
                stacks = self.folded("--measure", event)
                self.assertAlmostEqual(sum(stacks.values()) / self.count_of(event), 1, delta=0.05)
                for name, part in ("thrice", 0.75), ("once", 0.25):
                    found = harness.share(
                        stacks, lambda frames: recording.in_order(frames, "_start", name, "spin")
                    )
                    self.assertAlmostEqual(found, part, delta=0.05)
        # This CPU's clock runs at 1 GHz, but CPU time also has what the kernel spends on sampling.
        row = self.wick_json("report")["rows"][0]
        self.assertEqual((row["name"], row["ratios"][0]["name"]), ("spin", "cycles/s"))
        self.assertAlmostEqual(row["ratios"][0]["value"] / 1e9, 1, delta=0.1)


class Perf(Cycles, recording.TestCase):
    recorder = "perf"


class BpfAsRoot(Cycles, recording.TestCase):
    recorder, ordinary = "bpf", False

    def test_events_that_take_turns_are_scaled(self):
        names = [f"turn{number}" for number in range(12)]
        messages = self.sample(*(f"cycles/name={name},period={PERIOD}/" for name in names))
        self.assertRegex(messages, r"turn0 had a counter for \d+")
        totals = {row["measure"]: row["total"] for row in self.info()["totals"]}
        for name in names:  # unscaled, each would have about half
            self.assertAlmostEqual(totals[name] / totals["cpu"], 1, delta=0.3, msg=totals)

    def test_throttling_is_counted(self):
        limit = Path("/proc/sys/kernel/perf_event_max_sample_rate")
        self.addCleanup(limit.write_text, limit.read_text())
        limit.write_text("2000")
        self.assertRegex(self.sample("cycles/50000"), r"The kernel throttled cycles \d+ times")
