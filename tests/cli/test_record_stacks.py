"""Recorded stacks and names, held against programs whose profiles are known."""

import os
import re
import shutil

import harness
import recording
from harness import share
from recording import in_order, scenes, truth

FIRST_FRAMES = re.compile(r"_start|_dl_start_user|clone3?|.*\+0x[0-9a-f]+|.*_\[k\]")
LIBRARY = """
    static volatile unsigned long sink;
    static __attribute__((noipa)) void %s(void) { for (int i = 0; i < 400000000; i++) sink = i; }
    void work(void) { %s(); sink = 0; }
"""


def library(function, *flags):
    return harness.compile_text(
        LIBRARY % (function, function), "-shared", "-fPIC", *flags, name=function + ".so"
    )


class Stacks(recording.TestCase):
    def assert_whole(self, least):
        stacks, info = self.stacks(), self.info()
        whole = share(stacks, lambda frames: FIRST_FRAMES.fullmatch(frames[1]))
        self.assertGreaterEqual(whole, least, info)
        self.assertAlmostEqual(info["whole_share"], whole, places=6)
        self.assertAlmostEqual(sum(info["stacks"].values()), info["samples"], places=3)
        self.assertAlmostEqual(
            self.wick_json("report", "--measure", "samples")["total"], info["samples"], places=3
        )
        return stacks

    def test_shares_match_what_the_program_measured(self):
        printed = dict(
            re.findall(r"truth (half|third|fifth)_s (\S+)", self.record(truth(), "split", 2).stderr)
        )
        stacks = self.assert_whole(0.99)
        total = sum(map(float, printed.values()))
        for name, seconds in printed.items():
            sampled = share(stacks, lambda frames: in_order(frames, "main", "split", name, "spin"))
            self.assertAlmostEqual(sampled, float(seconds) / total, delta=0.05)

    def test_recursion_far_past_the_kernels_copy(self):
        self.record(truth(), "deep", 2)
        stacks = self.assert_whole(0.4)
        self.assertEqual(max(frames.count("descend") for frames in stacks), 2000)
        self.assertGreater(self.info()["stacks"]["exact" if self.recorder == "bpf" else "joined"], 0)

    def test_one_frame_of_a_megabyte(self):
        self.record(truth(), "fat")
        self.assert_share(self.assert_whole(0.8), 0.8, "main", "fat", "big_frame", "spin")

    def test_a_hundred_thousand_frames_in_a_thread(self):
        self.record(scenes(), "deep_thread", 99999)
        rows = self.wick_json("report", "--tree", "--collapse-recursion", "--thread", "diver")["rows"]
        totals = {row["name"]: row["total"] for row in rows}
        self.assertIn("descend_in_thread", totals)
        deepest = self.wick("export", "--format", "folded", "--focus", "descend_in_thread").stdout
        self.assertEqual(max(line.count(";descend;") * 2 for line in deepest.split("\n")), 100000)

    def test_signal_handler(self):
        self.record(truth(), "handler")
        self.assert_share(self.assert_whole(0.99), 0.95, "main", "handler", "raise", "on_signal", "spin")

    def test_signal_handler_on_an_alternate_stack(self):
        self.record(scenes(), "alternate_stack")
        self.assert_share(self.stacks(), 0.7, "main", "alternate_stack", "raise", "on_other_stack", "spin")

    def test_a_coroutines_stack_starts_at_its_own_first_frame(self):
        self.record(scenes(), "coroutine")
        self.assert_share(self.stacks(), 0.9, "__start_context", "in_coroutine", "spin")
        self.assertGreater(self.info()["whole_share"], 0.95)

    def test_vdso_has_a_name_and_callers(self):
        self.record(truth(), "vdso", 0.5)
        self.assert_share(self.assert_whole(0.99), 0.9, "main", "vdso")
        hottest = self.wick_json("report")["rows"][0]
        self.assertEqual(hottest["module"], "[vdso]")
        self.assertIn("clock_gettime", hottest["name"])

    def test_short_threads_and_forked_children(self):
        self.record(truth(), "family", options=["-F", 5000])
        stacks = self.assert_whole(0.99)
        self.assert_share(stacks, 0.2, "start_thread", "short_thread", "spin")
        self.assert_share(stacks, 0.2, "main", "family", "forked_child", "spin")
        self.assertEqual(len(self.wick_json("report", "--by", "process")["rows"]), 51)

    def test_a_thread_that_makes_threads_keeps_its_own_samples(self):
        command = "taskset", "-c", min(os.sched_getaffinity(0)), scenes(), "between_threads"
        for name, keywords in ("this", {}), ("older", {"env": recording.mocked("mock_traded_timers.c")}):
            with self.subTest(kernel=name):
                measured = float(self.record(*command, **keywords).stdout)
                totals = {row["name"]: row["total"] for row in self.wick_json("report")["rows"]}
                self.assertGreater(totals["prepare"] / 1e9, 0.8 * measured)

    def test_callers_that_take_turns_are_not_confused(self):
        def is_confused(frames):
            return in_order(frames, "caller_a", "leaf_b") or in_order(frames, "caller_b", "leaf_a")

        program = harness.compile_program("turns.c")
        for turn_a, turn_b in ((30, 30), (500, 500), (3000, 3000), (10000, 200), (20000, 20000)):
            with self.subTest(turn_a=turn_a, turn_b=turn_b):
                self.record(program, turn_a, turn_b, 1)
                stacks = self.stacks()
                self.assertLess(share(stacks, is_confused), 0.01)
                for frames in stacks:
                    self.assertTrue("main" in frames or "middle" not in frames or frames[1] == "[cut]")

    def test_stacks_that_cannot_be_finished_say_so(self):
        summary = self.record(scenes(), "hidden_caller").stderr
        hidden = {frames[:3] for frames in self.stacks() if "hide_caller" in frames}
        self.assertIn(("scenes", "[cut]", "hide_caller"), hidden)
        self.assertLessEqual(
            hidden, {("scenes", "[cut]", "hide_caller"), ("scenes", "_start", "__libc_start_main")}
        )
        self.assertRegex(summary, r"broken \(\d+\.\d%\): they pass through code without unwind tables")

    def test_every_linker_gives_the_same_stacks(self):
        hottest = set()
        for flags in (
            ["-fuse-ld=bfd", "-no-pie"],
            ["-fuse-ld=lld"],
            ["-fuse-ld=lld", "-no-pie"],
            ["-fuse-ld=mold"],
        ):
            self.record(scenes(*flags), "busy", 0.1)
            stacks = self.stacks()
            hottest.add(max(stacks, key=stacks.get))
        self.assertEqual(len(hottest), 1, hottest)
        self.assertEqual(hottest.pop()[-3:], ("main", "busy", "spin"))

    def test_a_library_that_takes_anothers_address(self):
        first, second = self.record(scenes(), "libraries", library("in_a"), library("in_b")).stdout.split()
        self.assertEqual(first, second)
        self.assert_share(self.stacks(), 0.2, "libraries", "work", "in_a")
        self.assert_share(self.stacks(), 0.2, "libraries", "work", "in_b")

    def test_a_library_deleted_as_soon_as_it_is_loaded(self):
        copy = shutil.copy(library("in_a"), self.folder)
        shutil.chown(copy, harness.ORDINARY_USER if recording.IS_ROOT else self.folder.owner())
        self.record(scenes(), "libraries", copy, env={"UNLINK": "1"})
        self.assert_share(self.assert_whole(0.99), 0.9, "main", "libraries", "work")
        self.assertNotIn("deleted", self.wick("report").stdout)

    def test_a_program_replaced_while_it_runs(self):
        for flags in ([], ["-Wl,--build-id=none"]):
            with self.subTest(flags=flags):
                program = shutil.copy(scenes(*flags), self.folder / "program")
                other = shutil.copy(harness.compile_program("turns.c", *flags), self.folder / "other")
                self.record(program, "replace_self", other, program)
                self.assert_share(self.stacks(), 0.9, "program", "main", "replace_self", "spin")

    def test_programs_without_build_ids_at_one_path_keep_their_own_names(self):
        source = LIBRARY + "int main(void) { work(); }"
        a, b = (
            harness.compile_text(source % (name, name), "-Wl,--build-id=none") for name in ("in_a", "in_b")
        )
        self.record("sh", "-c", f"cp {a} same && ./same && rm same && cp {b} same && ./same")
        self.assert_share(self.stacks(), 0.2, "same", "main", "in_a")
        self.assert_share(self.stacks(), 0.2, "same", "main", "in_b")

    def test_a_thousand_children(self):
        program = shutil.copy(scenes(), self.folder / "a_name_longer_than_the_kernel_keeps")
        script = f"unset LD_PRELOAD; for i in $(seq 1000); do {program} busy 0.003; done"
        self.record("sh", "-c", script, env=recording.mocked("mock_libdw.c", MOCK_LOG=self.folder / "log"))
        views = [tuple(map(int, line.split())) for line in (self.folder / "log").read_text().splitlines()]
        whole = dict(sorted(views))  # a unit's own view is the tail of its file's
        self.assertLess(sum(size == whole[end] for end, size in views), 20)  # each binary once
        stacks = self.assert_whole(0.99)
        self.assert_share(stacks, 0.5, program.name, "main", "busy", "spin")
        rows = self.wick_json("report", "--by", "process", "--process", program.name)["rows"]
        self.assertEqual(len(rows), 1000)

    def test_more_programs_than_are_kept_open(self):
        script = (
            f"for i in $(seq 400); do cp {scenes()} p$i; ./p$i busy 0.005; done; sleep 2.6; ./p1 busy 0.3"
        )
        self.record("sh", "-c", script)
        self.assert_share(self.stacks("--process", "p1"), 0.9, "main", "busy", "spin")
        self.assert_share(self.assert_whole(0.98), 0.5, "main", "busy", "spin")

    def test_a_corrupt_program_costs_names_not_the_run(self):
        image = bytearray(scenes().read_bytes())
        first_unloaded = image.index(b"GCC: (")
        image[first_unloaded:] = bytes(255 - byte for byte in image[first_unloaded:])
        self.write("damaged", image).chmod(0o755)
        self.record("./damaged", "busy", 0.2)
        stacks = self.assert_whole(0.99)
        self.assertGreater(share(stacks, lambda frames: any("damaged+0x" in name for name in frames)), 0.8)

    def test_real_programs(self):
        query = "with recursive n(i) as (select 1 union all select i+1 from n limit 2e6) select sum(i) from n"
        self.record("sqlite3", ":memory:", query)
        self.assert_share(self.assert_whole(0.99), 0.9, "sqlite3", "sqlite3_step")
        self.write("a.cc", "#include <regex>\nbool f(char *s) { return std::regex_match(s, std::regex(s)); }")
        self.record("g++", "-O1", "-c", "a.cc", "-o", "/dev/null")
        self.assert_share(self.assert_whole(0.97), 0.8, "cc1plus", "main", "toplev::main")


class KernelFrames:
    ordinary = False

    def test_kernel_frames_follow_the_programs_own(self):
        self.record(scenes(), "half_in_kernel")
        self.assert_share(self.assert_whole(0.99), 0.3, "main", "half_in_kernel", "read", "vfs_read_[k]")
        self.assertNotIn("[kernel, not sampled]", self.self_weights())

    def test_kernel_frames_have_names_without_bpf(self):
        command = harness.wick_command("record", "--", scenes(), "half_in_kernel")
        bpf = 280 if harness.IS_ARM64 else 321
        harness.check(harness.run([harness.compile_program("deny_call.c"), bpf, *command], cwd=self.folder))
        self.assert_share(self.stacks(), 0.3, "read", "vfs_read_[k]")


class StacksAsRoot(KernelFrames, Stacks):
    recorder = "perf"
    # These are long, and reach nothing here that the other two classes do not.
    test_a_thousand_children = test_more_programs_than_are_kept_open = test_real_programs = None
    test_callers_that_take_turns_are_not_confused = test_shares_match_what_the_program_measured = None


class StacksWithBpf(KernelFrames, Stacks):
    recorder = "bpf"


class KernelTime(recording.TestCase):
    def setUp(self):
        super().setUp()
        if recording.PARANOIA < 2:
            self.skipTest("this kernel lets ordinary users sample it")

    def test_time_in_system_calls_is_shown_when_it_was_spent(self):
        user, kernel = map(float, self.record(scenes(), "half_in_kernel").stdout.split())
        weights = self.self_weights()
        self.assertAlmostEqual(weights["spin"] / 1e9, user, delta=0.2 * user)
        self.assertGreater(weights["[kernel, not sampled]"] / 1e9, 0.8 * kernel)
        self.assertIn(("scenes", "[kernel, not sampled]"), self.folded())
        # A busy machine adds some time in the kernel everywhere.
        early = self.self_weights("--time", "..250ms")
        early_share = early["spin"] / sum(early.values())
        self.assertGreater(early_share, weights["spin"] / sum(weights.values()) + 0.05)

    def test_time_in_context_switches_is_shown(self):
        own = float(re.search(r"truth cpu_s (\S+)", self.record(truth(), "pingpong", 0.5).stderr)[1])
        first = min(self.wick_json("report", "--by", "process")["rows"], key=lambda row: row["pid"])
        self.assertGreater(first["self"] / 1e9, 0.7 * own)

    def test_programs_that_share_a_cpu_keep_their_own_on_older_kernels(self):
        pipeline = "dd if=/dev/urandom bs=64k count=1500 iflag=fullblock status=none | md5sum"
        command = "taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c", pipeline
        self.record(*command, env=recording.mocked("mock_traded_timers.c"))
        stacks = self.folded()
        reader, writer = (stacks.get((name, "[kernel, not sampled]"), 0) for name in ("md5sum", "dd"))
        self.assertLess(reader, 0.4 * writer)

    def test_threads_too_short_to_sample_are_not_called_kernel_time(self):
        self.record(truth(), "family", options=["-F", 50])
        weights = self.self_weights()
        self.assertIn("too short to sample", self.wick("export", "--format", "folded", status=None).stderr)
        self.assertGreater(weights["[too short to sample]"], 0.7 * sum(weights.values()))


if __name__ == "__main__":
    harness.main()
