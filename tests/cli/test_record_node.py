"""JavaScript in Node.js, by name and in whole stacks, and its GC pauses. $WICK_NODE names another node."""

import functools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import harness
import recording
from recording import in_order

NODE = os.environ.get("WICK_NODE") or shutil.which("node", path=f"/usr/bin:{os.environ['PATH']}")
PROCESS_VM_READV, PERF_EVENT_OPEN = (270, 241) if harness.IS_ARM64 else (310, 298)
TIERS = {
    "interpreted": ["--no-opt", "--no-maglev", "--no-sparkplug"],
    "baseline": ["--no-opt", "--no-maglev", "--always-sparkplug"],
    "optimized": [],
}


def script():
    return harness.staged(harness.PROGRAMS / "scripted.js")


@functools.cache
def major_version():
    return int(harness.run([NODE, "--version"]).stdout[1:].split(".")[0])


def line_of(text):
    (number,) = (number for number, line in enumerate(script().read_text().split("\n"), 1) if text in line)
    return number


def anonymous(text):
    return f"(anonymous) scripted.js:{line_of(text)}"


def plain(frames):
    return tuple(re.sub(r"(_\[[ij]\])+$", "", frame) for frame in frames)


class NodeTest(recording.TestCase):
    def scene(self, name, *flags, **keywords):
        return self.record(NODE, "--expose-gc", *flags, script(), name, **keywords)

    def under(self, function, *arguments):
        stacks = {f: count for f, count in self.stacks(*arguments).items() if function in plain(f)}
        self.assertGreater(sum(stacks.values()), 2, function)
        return stacks

    def assert_most(self, stacks, least, predicate):
        others = {frames: count for frames, count in stacks.items() if not predicate(frames)}
        self.assertGreaterEqual(harness.share(stacks, predicate), least, others)

    def assert_whole(self, stacks):
        self.assert_most(stacks, 0.95, lambda frames: frames[1] != "[cut]")

    def has_pauses(self):
        return "hardware breakpoint was refused" not in " ".join(self.wick("info").stdout.split())

    def lines_of(self, function):
        """Files and lines, the hottest first."""
        rows = self.wick_json("annotate", "--by", "line", function)["rows"]
        return [
            (row["file"], row["line"]) for row in sorted(rows, key=lambda row: -row["self"]) if row["self"]
        ]

    def test_every_tier_has_the_same_stack_with_files_and_lines(self):
        chain = ("tiers", "spinFor", "holder.inferred", anonymous("calls middle"), "middle", "leaf")
        for tier, flags in TIERS.items():
            with self.subTest(tier=tier):
                self.scene(
                    "tiers", *(flag for flag in flags if flag != "--no-maglev" or major_version() > 18)
                )
                stacks = self.under("middle")
                self.assert_whole(stacks)
                self.assert_most(
                    stacks,
                    0.95,
                    lambda frames: in_order(
                        plain(frames), "node::Start", "(top level) scripted.js", *chain[:-1]
                    ),
                )
                for frames in stacks:
                    own = [name for name in plain(frames) if name in chain]
                    if frames[1] != "[cut]":
                        self.assertIn(tuple(own), (chain, chain[:-1]), frames)
                callers = self.wick_json("report", "--by", "line", "--focus", "^leaf$")["rows"]
                self.assertIn(f"{script()}:{line_of('in leaf')}", [row["name"] for row in callers])
                # Since 24, the middle compiler gives an inlined call the line of the statement before.
                is_exact = tier != "optimized" or major_version() < 24
                for call in ("calls leaf", "calls middle") if is_exact else ():
                    (row,) = (row for row in callers if row["name"].endswith(f"scripted.js:{line_of(call)}"))
                    self.assertGreater(row["total"], 0.9 * max(row["total"] for row in callers), call)
                is_inlined = any(frame.startswith("leaf_[i]") for frames in stacks for frame in frames)
                self.assertEqual(is_inlined, tier == "optimized")
        self.assertRegex(self.wick("info").stdout, r"Node\.js +\d+, functions read from its memory")

    def test_wasm_regexps_deep_stacks_waits_and_workers_in_a_shell_script(self):
        variables = {"NODE_OPTIONS": "--max-old-space-size=500"}
        text = f"{NODE} --expose-gc {script()} others; {NODE} -p process.env.NODE_OPTIONS"
        result = self.record("sh", "-c", text, env=variables)
        self.assertEqual(result.stdout, "--max-old-space-size=500\n")
        self.assertEqual([path.name for path in self.folder.iterdir()], ["profile.wick"])
        self.assert_most(self.under("inWasm"), 0.7, lambda f: in_order(plain(f), "inWasm", "run", "count"))
        self.assert_most(self.under("inRegExp"), 0.7, lambda f: "(regular expression)" in plain(f))
        self.assert_most(
            self.under("inWorker"), 0.5, lambda f: in_order(plain(f), "inWorker", "Größe", "middle")
        )
        for function in "inWasm", "inRegExp", "inWorker":
            self.assert_whole(self.under(function))
        deep = {f: n for f, n in self.under("descend").items() if "middle" in plain(f) and f[1] != "[cut]"}
        if deep:  # a busy machine may leave none joined
            self.assert_most(deep, 0.8, lambda frames: plain(frames).count("descend") == 2001)
        waits = self.folded("--measure", "wait", "--focus", "^inWait$")
        self.assertGreater(sum(waits.values()), 100e6)
        if self.has_pauses():
            pausing = self.wick_json("report", "--by", "thread", "--zone", "GC pause", "--measure", "wall")
            self.assertTrue([row for row in pausing["rows"] if row["tid"] != row["pid"]], "in the worker")

    def test_pauses_are_those_that_v8_counts(self):
        own = json.loads(self.scene("garbage").stdout)
        if not self.has_pauses():
            self.skipTest("this machine has no hardware breakpoints")
        rows = {
            row["name"]: row
            for row in self.wick_json("report", "--by", "zone", "--zone", "collecting")["rows"]
        }
        self.assertEqual(rows["GC pause"]["count"], own)
        self.assertLess(rows["GC pause"]["total"], rows["collecting"]["total"])
        collector = "--focus", "Heap::PerformGarbageCollection"
        collecting, pausing = (self.stacks("--zone", zone, *collector) for zone in ("collecting", "GC pause"))
        self.assertTrue(collecting)
        self.assertLessEqual(set(collecting), set(pausing))
        self.assertFalse(
            [frames for frames in self.stacks("--zone", "GC pause") if frames[-1] == "middle_[j]"]
        )

    def assert_no_stale_names(self):
        texts = [";".join(plain(frames)) for frames in self.stacks()]
        self.assertEqual([text for text in texts if re.search(r"callsEven.*;odd_|callsOdd.*;even", text)], [])
        self.assertTrue(any(";reuse;" in text for text in texts), texts)

    def test_a_new_function_at_an_old_address_has_its_own_name(self):
        self.scene("reuse")
        self.assert_no_stale_names()
        self.assertGreater(
            sum(bool(re.fullmatch(r"(even|odd_)\d+", name)) for name in self.self_weights()), 5
        )

    def record_without(self, call, *words):
        command = harness.wick_command("record", "--", NODE, *words, ordinary=True)
        deny = harness.compile_program("deny_call.c")
        return harness.check(harness.run([deny, call, *command], ordinary=True, cwd=self.folder))

    def test_without_perf_events_only_the_pauses_are_missing(self):
        result = self.record_without(PERF_EVENT_OPEN, "--expose-gc", script(), "reuse")
        self.assertIn("GC pauses are missing", result.stderr)
        self.assert_no_stale_names()

    def test_without_its_memory_the_note_names_the_flags(self):
        result = self.record_without(PROCESS_VM_READV, script(), "tiers")
        self.assertIn("--perf-basic-prof", result.stderr)
        self.assert_share(self.stacks(), 0.1, "node::Start", "[generated code]_[j]")
        flags = re.findall(r"--(?:perf|interpreted)[a-z-]+", result.stderr)
        self.record_without(PROCESS_VM_READV, *flags, script(), "tiers")
        for log in self.folder.glob("isolate-*-v8.log"):
            Path(f"/tmp/perf-{log.name.split('-')[-2]}.map").unlink()
        self.under("middle")

    def test_attaching_needs_no_flag(self):
        options = harness.process_options(ordinary=True)
        with subprocess.Popen([NODE, script(), "forever"], stdout=subprocess.PIPE, **options) as process:
            try:
                process.stdout.readline()
                result = self.wick("record", "-p", process.pid, "-d", "500ms", ordinary=True)
                self.assertIsNone(process.poll())
            finally:
                process.kill()
        if "ptrace_scope" in result.stderr:
            self.skipTest("this kernel does not let an ordinary user read another process")
        self.assert_most(
            self.under("middle"), 0.95, lambda f: in_order(plain(f), "forever", "holder.inferred")
        )

    def test_a_module_with_other_line_ends_under_the_permission_model(self):
        lines = (
            "// € \u2028",
            "export function hot() {",
            "  for (let i = 0; i < 1e8; i++) if (i === -1) break;",
            "}",
        )
        path = self.write("a b.mjs", "\r\n".join((*lines, "hot();")))
        usage = harness.run([NODE, "--help"]).stdout
        flags = [flag for flag in ("--permission", "--experimental-permission") if flag in usage][:1]
        self.record(NODE, *flags, *(["--allow-fs-read=*"] if flags else []), path)
        self.assertEqual(self.lines_of("hot")[0], (str(path), 4))

    def test_an_unknown_version_keeps_its_native_stacks(self):
        source = """
            const char padding[17 << 20] = {1};
            const int major __asm__("_ZN2v88internal7Version6major_E") = 99;
            __attribute__((noinline)) void start(void) __asm__("_ZN4node5StartEiPPc");
            void start(void) { for (volatile int i = 0; i < 50000000; i++) {} }
            int main(void) { start(); return 0; }"""
        result = self.record(harness.compile_text(source, "-rdynamic"))
        self.assertIn("Node.js with V8 99.0 has native stacks only", result.stderr)
        self.assert_share(self.stacks(), 0.8, "main", "node::Start")


if __name__ == "__main__":
    harness.main()
