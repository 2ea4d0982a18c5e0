"""Java: methods by name in whole stacks, and pauses of the collectors.

$WICK_TEST_JAVA names another `java` to test, of version 21 or later.
"""

import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import asking
import harness
import instrumented
from harness import share

JAVA = os.environ.get("WICK_TEST_JAVA", "java")
SOURCE = harness.PROGRAMS / "Truth.java"
FLAGS = "-Xmx32m", "-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,Truth::interpreted"
# The first gives a slow wick time to ask for exact lines.
SCENES = "interpreted", "inlined", "twins", "garbage", "lambda", "jni", "deep", "calls", "deoptimised"
TO_MAIN = "Truth.main", "Truth.play"


@functools.cache
def classes():
    """A folder that every user can read, with the program and its native library."""
    home = Path(shutil.which("javac")).resolve().parents[1]
    includes = f"-I{home}/include", f"-I{home}/include/linux"
    library = harness.compile_program("truth_jni.c", "-shared", "-fPIC", *includes, name="libtruth.so")
    harness.check(harness.run(["javac", "-J-XX:TieredStopAtLevel=1", "-d", library.parent, SOURCE]))
    return library.parent


def truth(*arguments, flags=()):
    native = "--enable-native-access=ALL-UNNAMED", f"-Djava.library.path={classes()}"
    return [JAVA, *FLAGS, *flags, *native, "-cp", str(classes()), "Truth", *map(str, arguments)]


def line_of(comment):
    return next(
        number for number, line in enumerate(SOURCE.read_text().split("\n"), 1) if line.endswith(comment)
    )


def plain(stacks):
    """Without the marks of kinds, and without what was only estimated."""
    result = type(stacks)()
    for frames, weight in stacks.items():
        if not frames[-1].startswith(("[too short", "[lost", "[kernel, not", "[not safe")):
            result[tuple(re.sub(r"_\[[ji]\]$", "", frame) for frame in frames[1:])] += weight
    return result


def having(stacks, name):
    return type(stacks)({frames: weight for frames, weight in stacks.items() if name in frames})


def methods(frames):
    return tuple(frame for frame in frames if frame.startswith("Truth"))


def is_whole(frames):
    return frames[0] != "[cut]"


class JavaCase(asking.AskingTest):
    def stacks(self, *arguments):
        return plain(self.folded(*arguments))

    def check_callers(self, stacks, name, *callers):
        """Whole stacks with `name` have exactly these methods outside it, and they are nearly all."""
        own = having(stacks, name)
        self.assertTrue(own, name)
        found = {methods(frames[: frames.index(name)]) for frames in own if is_whole(frames)}
        self.assertEqual(found, {callers})
        self.assertGreater(share(own, is_whole), 0.5, name)

    def check_pauses(self, profile, counts):
        """Each collection that the program counted is a zone, or is said to be missing."""
        missing = re.search(r"(\d+) of the \d+ GC pauses", self.wick("info", profile).stdout)
        (row,) = self.wick_json("report", "--by", "zone", profile)["rows"]
        self.assertEqual(row["name"], "GC pause")
        # One may come after the counts, or just before the end; G1 also pauses in its concurrent cycles.
        counted = sum(map(int, counts.split()))
        self.assertGreater(counted, 1)
        self.assertIn(row["count"] + int(missing[1] if missing else 0) - counted, range(-1, 4))


class Launched(JavaCase):
    """One recording, through a shell script."""

    @classmethod
    def setUpClass(cls):
        cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.profile = cls.home / "run.wick"
        command = ["sh", "-c", '"$@"; exit', "sh", *truth(100, *SCENES, flags=["-XX:+UseSerialGC"])]
        recording = harness.wick_command("record", "-o", cls.profile, "--", *command)
        cls.result = harness.check(harness.run(recording, cwd=cls.home))
        folded = harness.run(harness.wick_command("export", "--format", "folded", cls.profile))
        cls.all = plain(harness.parse_folded(harness.check(folded).stdout))

    def test_the_program_is_as_it_was(self):
        self.assertRegex(self.result.stdout, r"\A\d+\n\d+\n\Z")
        self.assertNotIn("Picked up", self.result.stderr)
        self.assertEqual(list(self.home.iterdir()), [self.profile])
        self.assertRegex(self.wick("info", self.profile).stdout, r"Java +\d+.*turned on DebugNonSafepoints")

    def test_stacks_are_whole_and_named(self):
        self.assertGreater(share(self.all, is_whole), 0.6)
        self.assertFalse(having(self.all, "[generated code]").keys() & having(self.all, "Truth.main").keys())

    def test_each_method_has_its_callers(self):
        self.check_callers(self.all, "Truth.interpreted", *TO_MAIN)
        self.check_callers(self.all, "Truth.lambda$lambda$0", *TO_MAIN, "Truth.lambda", "Truth$$Lambda.run")
        self.check_callers(self.all, "Truth$$Lambda.applyAsLong", *TO_MAIN, "Truth.calls", "Truth.callAll")
        to_outdated = *TO_MAIN, "Truth.deoptimised", "Truth.outdated", "Truth$Shape.work"
        self.check_callers(self.all, "Truth.replaceShape", *to_outdated)
        for frames in filter(is_whole, having(self.all, "Truth.leaf")):
            self.assertEqual(methods(frames)[-3:], ("Truth.spin", "Truth.middle", "Truth.leaf"))

    def test_jni_in_both_directions(self):
        to_c = *TO_MAIN, "Truth.jni", "Truth.throughC"
        self.check_callers(self.all, "spin_in_c", *to_c)
        self.check_callers(self.all, "Truth.calledFromC", *to_c)
        for frames in filter(is_whole, having(self.all, "Truth.calledFromC")):
            self.assertIn("Java_Truth_throughC", frames)

    def test_deep_recursion(self):
        depths = {frames.count("Truth.deep") for frames in having(self.all, "Truth.spin") if is_whole(frames)}
        self.assertEqual(depths, {0, 3001})

    def test_classes_that_take_each_others_places(self):
        twins = {methods(frames)[-2:] for frames in self.all if re.search(r"Twin.\.run", frames[-1])}
        sound = {("Truth.callsA", "Truth$TwinA.run"), ("Truth.callsB", "Truth$TwinB.run")}
        self.assertLessEqual(twins, sound | {pair[1:] for pair in sound})

    def test_inlining_and_lines(self):
        self.assertIn(
            ";Truth.middle_[i];Truth.leaf_[i]", self.wick("export", "--format=folded", self.profile).stdout
        )
        rows = self.wick_json("report", "--by", "line", "-n", 0, self.profile)["rows"]
        for function, comment in ("Truth.leaf", "in the leaf"), ("Truth.interpreted", "in the interpreter"):
            hottest = next(row for row in rows if row.get("function") == function)
            self.assertEqual((hottest["file"], hottest["line"]), ("Truth.java", line_of(comment)))

    def test_pauses_are_those_that_java_counted(self):
        self.check_pauses(self.profile, self.result.stdout)
        in_pauses = self.stacks("--zone", "GC pause", self.profile)
        self.assertLess(share(in_pauses, lambda frames: "Truth.spin" in frames), 0.1)

    def test_pauses_come_before_the_threads_in_the_viewer(self):
        rows = self.open(self.profile)("tracks", group="process")["rows"]
        self.assertEqual([row["name"] for row in rows[:2]], ["java", "GC and tasks"])

    def test_a_methods_module_is_its_file(self):
        rows = self.wick_json("report", "-n", 0, self.profile)["rows"]
        self.assertEqual({row["module"] for row in rows if row["name"] == "Truth.spin"}, {"Truth.java"})


class Others(JavaCase):
    def test_attach_without_root(self):
        program = self.enterContext(
            subprocess.Popen(
                truth(0, "attended", flags=["-XX:+UseParallelGC"]),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                cwd=self.folder,
                **harness.process_options(ordinary=True),
            )
        )
        self.addCleanup(program.kill)
        self.assertEqual(program.stdout.readline(), "ready\n")
        self.wick("record", "-p", program.pid, "-d", "700ms", "-o", "run.wick", ordinary=True)
        self.check_callers(self.stacks("run.wick"), "Truth.spin", *TO_MAIN, "Truth.attended")
        self.check_callers(self.stacks("--measure", "wait", "run.wick"), "Truth.reads", "Truth$$Lambda.run")
        info = self.wick("info", "run.wick").stdout
        self.assertIn("only at calls and safepoints", info)
        self.assertNotIn("turned on", info)

    def test_ptrace(self):
        command = truth(150, "garbage", "sleeps", flags=["-XX:+UseG1GC"])
        result = self.wick("record", "--recorder", "ptrace", "-o", "run.wick", "--", *command)
        self.check_callers(self.stacks("run.wick"), "Truth.spin", *TO_MAIN, "Truth.garbage")
        self.check_pauses("run.wick", result.stdout)

    def test_virtual_threads(self):
        java = os.environ.get("WICK_TEST_JAVA") or instrumented.conda("java") / "bin" / "java"
        self.wick("record", "-o", "run.wick", "--", java, *truth(300, "virtual")[1:])
        stacks = having(self.stacks("run.wick"), "Truth.yields")
        self.assertTrue(stacks)
        outermost = "Truth$$Lambda.run", "[virtual thread's frames in the heap]", "[unknown Java code]"
        self.assertGreater(share(stacks, lambda frames: set(outermost) & set(frames)), 0.9)
        for frames in filter(is_whole, stacks):
            self.assertIn("java.lang.VirtualThread.runContinuation", frames)

    def test_without_counters(self):
        self.wick("record", "-o", "run.wick", "--", *truth(60, "inlined", flags=["-XX:-UsePerfData"]))
        self.check_callers(self.stacks("run.wick"), "Truth.spin", *TO_MAIN, "Truth.inlined")
        self.assertIn("-XX:-UsePerfData. ", self.wick("info", "run.wick").stdout)

    def test_another_machine_gets_native_stacks_and_a_note(self):
        source = "void work(void) { for (volatile int i = 0; i < 100000000; i++) continue; }"
        library = harness.compile_text(source, "-shared", "-fPIC", name="libjvm.so")
        program = harness.compile_text("void work(void); int main(void) { work(); }", library)
        self.wick("record", "-o", "run.wick", "--", program)
        self.assertIn("This Java has native stacks only", self.wick("info", "run.wick").stdout)
        self.assertTrue(having(having(self.stacks("run.wick"), "work"), "main"))


if __name__ == "__main__":
    harness.main()
