"""libwick as users meet it: installed, from C, C++, Rust, Zig and the shell, and in Tracy's place."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import harness
import instrumented
import recording
from instrumented import FIBER, LOCK_SHARED, LOCK_WAIT, PROCESS, RECORDING, is_inside

MANUAL = (harness.ROOT / "docs" / "zones.md").read_text()
STRICT = "-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror".split()

EVERY_CALL = """
#include <wick.h>
int evaluated(void);
void every_call(const char *text, void *pointer);
void every_call(const char *text, void *pointer)
{
    WICK_ZONE("a"); WICK_COLORED_ZONE("b", 0xff);
    WICK_FUNCTION_ZONE();
    wick_zone zone = WICK_BEGIN("c");
    wick_task task = WICK_TASK_BEGIN("d");
    if (wick_is_recording())
        wick_zone_name(text);
    wick_zone_text(text), wick_zone_value(1), wick_zone_color(2);
    wick_zone_namef("%d", evaluated()), wick_zone_textf("%s", text), wick_messagef("%p", pointer);
    wick_fiber_enter(text), wick_fiber_leave(), wick_frame(NULL), wick_plot(text, 1.5, WICK_BYTES);
    wick_message(text), wick_thread_name(text);
    wick_lock_waiting(pointer, text, WICK_SHARED), wick_lock_acquired(pointer, text, WICK_SHARED);
    wick_lock_released(pointer), wick_alloc(text, pointer, 1), wick_free(text, pointer), wick_free_all(text);
    wick_task_end(task);
    WICK_END(zone);
}
"""

CPLUSPLUS = """
#include <wick.h>
struct fake_mutex {
    void lock() {} void unlock() {} bool try_lock() { return false; }
    void lock_shared() {} void unlock_shared() {}
};
static struct global { global() { WICK_ZONE("built"); } ~global() { WICK_ZONE("destroyed"); } } object;
template <int N> void thrower() { WICK_ZONE("thrown from"); throw N; }
int main()
{
    static wick::lockable<fake_mutex> table{"table"};
    table.lock(), table.unlock(), table.try_lock(), table.lock_shared(), table.unlock_shared();
    try { [] { WICK_ZONE("lambda"); thrower<1>(); }(); } catch (int) {}
}
"""

FUNCTIONS = """
#include <wick.h>
#define BODY { WICK_FUNCTION_ZONE(); return {}; }
template <class T, int N> struct box { static const T *get(T (*)(int)) BODY };
namespace game {
struct physics { int update(int) const BODY bool operator<(int) BODY operator unsigned int() BODY };
struct audio { box<int, 2> update() BODY int operator()(int) BODY };
}
static int cooperator(box<char, 1>) BODY
int main()
{
    game::physics p; game::audio a;
    p.update(1), p < 1, unsigned(p), a.update(), a(1), cooperator({}), box<int, 3>::get(nullptr);
    [](int) -> int BODY(1);
}
"""

# Each scene is a program that has limited itself in some way.
CONFINED = """
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int count, char **words)
{
    struct sock_filter only_exit[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
    if (*words[1] == 'c')
        return write(STDOUT_FILENO, "text", 4) != -1;
    if (*words[1] == 'l' && mlockall(MCL_FUTURE))
        return 1;
    if (*words[1] == 's' && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
                             prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, only_exit})))
        return 1;
    WICK_ZONE("confined");
    return *words[1] == 'l' && system("grep RssShmem /proc/$PPID/status");
}
"""

# `hidden` has no environment. `heir` begins after its recording, from a process that then ends.
LEFT_BEHIND = r"""
leave() {
    mkfifo $1.fifo; sleep 0.05
    ./wick record -- sh -c "dirname \$WICK_MARKS >$1; $2" >/dev/null 2>&1 || true
    sleep 0.05
}
end() { echo >$1.fifo; while kill -0 $(cat $1.pid) 2>/dev/null; do sleep 0.01; done; }
look() {
    ./wick record -- true 2>/dev/null
    echo $(for name in killed hidden heir; do [ ! -d $(cat $name) ] || echo $name; done) \
        $(ls -d wick-linked wick-others wick-theirs)
}
leave killed 'kill -9 $PPID'
leave hidden 'env -i cat hidden.fifo & echo $! >hidden.pid'
mkfifo go
leave heir '(cat go; cat heir.fifo & echo $! >heir.pid) &'
echo >go; until [ -s heir.pid ]; do sleep 0.01; done
mkdir target wick-others wick-theirs; ln -s target wick-linked; touch target/x.marks wick-others/x.marks
for folder in target wick-theirs; do cp -P $(cat heir)/origin $folder; done; chown 65534 wick-theirs
look; end hidden; look; end heir; look; echo $(ls target)
"""

PROJECT = """
cmake_minimum_required(VERSION 3.16)
project(user C)
find_package(wick 0.1 REQUIRED)
foreach(kind wick static disabled)
  add_executable(with_${kind} game.c)
  target_link_libraries(with_${kind} wick::${kind})
endforeach()
"""


class TestCase(harness.TestCase):
    def output_of(self, *command, **options):
        return harness.check(harness.run(command, cwd=self.folder, **options)).stdout

    def profile(self, *command, **options):
        self.result = self.wick("record", "--", *command, **options)
        return instrumented.Profile(self.folder / "profile.wick")


class Installed(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.prefix = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        harness.check(harness.run(["cmake", "--install", instrumented.BUILD, "--prefix", cls.prefix]))
        (cls.library,) = cls.prefix.glob("lib*/**/libwick.so.1")
        folder = cls.library.parent
        cls.environment = {"PKG_CONFIG_PATH": str(folder / "pkgconfig")}

    def follow_manual(self, name, tools=None):
        """Writes the example of that name, and runs the commands after it that build it."""
        pattern = rf"```\w+\n((?://|#) {re.escape(name)}\n.*?)```\n\n((?:    [^\n]*\n)+)"
        source, commands = re.search(pattern, MANUAL, re.S).groups()
        self.write(name, source)
        for command in commands.splitlines():
            if not command.lstrip().startswith("wick"):
                path = f"PATH=$PATH:{tools}; " if tools else ""
                self.output_of("sh", "-c", path + command, env=self.environment)

    def test_the_manuals_c_with_pkg_config(self):
        self.follow_manual("game.c")
        profile = self.profile("./game")
        self.assertEqual([zone.value for zone in profile.named["update"]], list(range(10)))
        self.assertEqual(sum(event.name == "frame" for event in profile.events), 10)

    def test_the_cmake_package(self):
        self.write("game.c", re.search(r"```c\n(.*?)```", MANUAL, re.S)[1])
        self.write("CMakeLists.txt", PROJECT)
        self.output_of("cmake", "-GNinja", ".", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.output_of("ninja")
        profile = self.profile("sh", "-c", "./with_wick && ./with_static && ./with_disabled")
        programs = [profile.thread_of(zone)[1] for zone in profile.named["update"]]
        self.assertEqual(programs, ["with_wick"] * 10 + ["with_static"] * 10)
        self.assertNotIn("libwick", self.output_of("readelf", "--dynamic", "with_static", "with_disabled"))

    def test_the_manuals_shell(self):
        self.follow_manual("steps.sh")
        profile = self.profile("sh", "steps.sh")
        self.assertEqual((profile.one("compress").track.kind, profile.messages()), (RECORDING, ["all done"]))
        size = int(self.output_of("sh", "-c", "seq 200000 | gzip | wc -c"))
        self.assertEqual(profile.plots("compressed bytes"), [("compressed bytes", size, 0)])
        self.output_of("sh", "-e", "steps.sh")

    def test_the_manuals_rust(self):
        self.follow_manual("phases.rs")
        profile = self.profile("./phases")
        self.assertEqual(profile.counts(), {"work": 1, "sort": 3})
        self.assertEqual([number for _, number, _ in profile.plots("largest")], [10006, 10007, 10008])

    def test_the_manuals_zig(self):
        self.follow_manual("phases.zig", tools=instrumented.conda("zig") / "bin")
        profile = self.profile("./phases")
        self.assertEqual(profile.counts(), {"work": 1, "step": 3})
        self.assertEqual([zone.value for zone in profile.named["step"]], [0, 1, 2])

    def test_the_libraries_need_only_libc_and_show_only_their_interface(self):
        needed = re.findall(r"NEEDED.*\[(.*)\]", self.output_of("readelf", "--dynamic", self.library))
        self.assertEqual([name for name in needed if not name.startswith("ld-")], ["libc.so.6"])
        self.assertNotIn("__tls_get_addr", self.output_of("nm", self.library), "it may call malloc")
        for arguments in ("--dynamic", self.library), (self.library.with_name("libwick.a"),):
            names = self.output_of("nm", "--extern-only", "--defined-only", "-j", *arguments).split()
            self.assertIn("wick_begin", names)
            self.assertEqual([name for name in names if not re.match("wick_|___tracy_|libwick", name)], [])


class Header(TestCase):
    def test_it_is_clean_in_each_language_and_leaves_nothing_when_disabled(self):
        self.write("calls.c", EVERY_CALL)
        languages = (
            "gcc -std=c99",
            "clang -std=c17",
            "g++ -xc++ -std=c++11 -Wold-style-cast",
            "clang++ -xc++ -std=c++20 -Wold-style-cast",
        )
        for compiler in languages:
            for switch in "-UWICK_DISABLE", "-DWICK_DISABLE":
                self.output_of(
                    *compiler.split(), *STRICT, switch, "-I", instrumented.INCLUDE, "-c", "calls.c"
                )
                wanted = self.output_of("nm", "--undefined-only", "calls.o")
                self.assertEqual(
                    bool(re.search("wick|evaluated", wanted)), switch == "-UWICK_DISABLE", wanted
                )

    def test_a_name_that_is_not_a_literal_is_refused(self):
        self.write("name.cc", "#include <wick.h>\nvoid f(const char *name) { WICK_ZONE(name); }")
        command = "g++", "-fsyntax-only", "-I", instrumented.INCLUDE, "name.cc"
        harness.check(harness.run(command, cwd=self.folder), 1)

    def test_a_functions_zone_has_its_class_in_its_name(self):
        for compiler in "g++", "clang++":
            program = harness.compile_text(
                FUNCTIONS, "-w", *instrumented.FLAGS, suffix=".cc", compiler=compiler
            )
            *plain, template, unnamed = self.profile(program).counts()
            members = (
                "physics::update",
                "physics::operator<",
                "physics::operator unsigned int",
                "audio::update",
            )
            self.assertEqual(
                plain, [f"game::{name}" for name in (*members, "audio::operator()")] + ["cooperator"]
            )
            self.assertRegex(template, r"^box<\w+, \w>::get$")
            self.assertRegex(unnamed, r"^main\(\)::")

    def test_cplusplus_linked_statically(self):
        profile = self.profile(harness.compile_text(CPLUSPLUS, "-static", *instrumented.FLAGS, suffix=".cc"))
        self.assertEqual(
            profile.counts(), {"built": 1, "table": 4, "lambda": 1, "thrown from": 1, "destroyed": 1}
        )
        self.assertTrue(is_inside(profile.one("thrown from"), profile.one("lambda")))
        flags = [zone.flags for zone in profile.named["table"]]
        self.assertEqual(flags, [LOCK_WAIT, 0, LOCK_WAIT | LOCK_SHARED, LOCK_SHARED])


class Confined(TestCase):
    def setUp(self):
        super().setUp()
        self.program = harness.compile_text(CONFINED, *instrumented.FLAGS)

    def test_zones_and_the_exit_make_no_system_call_while_nobody_records(self):
        self.output_of(self.program, "sandbox")

    def test_a_closed_output_stays_closed_under_a_low_limit_on_descriptors(self):
        self.output_of("sh", "-c", f"exec >&-; ulimit -n 64; {self.program} closed")

    def test_locking_all_memory_does_not_fill_the_rings(self):
        self.assertEqual(self.profile(self.program, "locked").counts(), {"confined": 1})
        self.assertLess(int(self.result.stdout.split()[1]), 1024)


class Tracy(TestCase):
    def setUp(self):
        super().setUp()
        self.headers = instrumented.conda("tracy") / "include" / "tracy"

    def test_every_declared_function_is_there(self):
        text = (self.headers / "tracy" / "TracyC.h").read_text()
        declared = set(re.findall(r"___tracy_\w+(?=\()", text))
        self.assertGreater(len(declared), 70)
        for arguments in ("--dynamic", instrumented.BUILD / "libwick.so"), (instrumented.STATIC,):
            self.assertEqual(
                declared - set(self.output_of("nm", "--defined-only", "-j", *arguments).split()), set()
            )

    def test_a_program_that_knows_only_tracy(self):
        flags = "-DTRACY_ENABLE", "-DTRACY_FIBERS", "-I", self.headers, instrumented.STATIC
        program = harness.compile_program("zoned_tracy.c", *flags)
        self.assertEqual(self.output_of(program), "0 1\n")
        profile = self.profile(program)
        self.assertEqual(self.result.stdout, "1 1\n")

        outer, inner = profile.one("outer"), profile.one("inner")
        self.assertTrue(is_inside(inner, outer) and is_inside(outer, profile.one("zones")))
        self.assertEqual((outer.site.colour, inner[-4:]), (0x123456, ("renamed", "text", 9, 0xFF)))
        self.assertEqual((profile.thread_of(outer)[3], profile.named["inactive"]), ("main loop", []))
        allocated = [zone for zone in profile.zones if zone.site[1:4] == ("run", "script.lua", 12)]
        self.assertEqual([int(zone.name or zone.site.name) for zone in allocated], list(range(2000)))
        self.assertTrue(allocated[-1].name, "the table was meant to run out")
        self.assertIn("texts were cut short", profile.said)
        self.assertEqual(profile.one("update").site, ("", "update", "script.lua", 34, 0xFF00))
        stacks = profile.one("stacked").frames, profile.one("update").frames, profile.events[0].frames
        callers = [profile.functions(frames)[-2:] for frames in stacks]
        self.assertEqual(callers, [["main", name] for name in ("with_stacks", "allocated", "with_stacks")])

        self.assertEqual([zone.flags for zone in profile.named["world"]], [LOCK_WAIT, 0, 0])
        self.assertEqual(
            (profile.one("loading").track.kind, profile.one("on a fiber").track.kind), (PROCESS, FIBER)
        )
        twins = profile.one("first twin"), profile.one("second twin")
        self.assertEqual({(zone.track.site.name, zone.depth, zone.flags) for zone in twins}, {("twin", 0, 0)})
        self.assertEqual([event.name for event in profile.events if event.kind == 2], ["frame", "audio"])
        plots = [("heap", 1.5, 2), ("float", 2.5, 0), ("integer", -3, 0)]
        self.assertEqual(profile.plots("heap", "float", "integer"), plots)
        messages = ["with a stack", "sized", "literal", "colored", "colored literal", "version 1"]
        self.assertEqual(profile.messages(), messages)
        totals = {
            "tracy:peak": 120,
            "tracy:live": 20,
            "meshes:alloc": 3400,
            "meshes:live": 400,
            "arena:live": 0,
        }
        for measure, total in totals.items():
            self.assertEqual(self.wick_json("report", "--measure", measure)["total"], total)
        self.assertRegex(profile.said, "GPU zones(?s:.*)frame images")
        self.assertNotRegex(profile.said, "not open|Unfinished|Misnested|no name")


class Marks(TestCase):
    def marks(self, script):
        return self.profile("sh", "-c", f'exec 3>>"$WICK_MARKS"; {script}')

    def test_lines_as_programs_really_write_them(self):
        text = "\ufeffbegin a b\r\n\r\n  begin\tc \nend a b\n"
        text += "value rate  of x\t-1.5e3\nmark <é> \nend c\nmark last"
        profile = self.marks(f"cat {self.write('lines', text)} >&3")
        self.assertEqual((profile.counts(), profile.messages()), ({"a b": 1, "c": 1}, ["<é>", "last"]))
        self.assertEqual(profile.plots("rate  of x"), [("rate  of x", -1500, 0)])
        self.assertNotIn("MARKS", profile.said)

    def test_given_times_are_exact_also_out_of_order(self):
        script = """import os, time
t = time.monotonic_ns()
time.sleep(0.01)
for line in f"{t + 5000} begin late", f"{t + 7000} end late", f"{t} begin early", f"{t + 6000} end early":
    print(line, file=open(os.environ["WICK_MARKS"], "a"), flush=True)
    time.sleep(0.005)
"""
        profile = self.profile("/usr/bin/python3", "-c", script)
        origin = profile.one("early").start
        times = [(zone.start - origin, zone.end - origin) for zone in map(profile.one, ("early", "late"))]
        self.assertEqual(times, [(0, 6000), (5000, 7000)])

    def test_self_times_of_phases_that_overlap_and_are_written_as_each_ends(self):
        script = """import os, time
t = time.monotonic_ns()
time.sleep(0.01)
for name, start, end in ("a", 100, 400), ("b", 300, 600), ("c", 700, 800), ("all", 0, 1000):
    with open(os.environ["WICK_MARKS"], "a") as file:
        print(t + start, "begin", name, file=file)
        print(t + end, "end", name, file=file)
    time.sleep(0.01)
"""
        self.wick("record", "/usr/bin/python3", "-c", script)
        rows = self.wick_json("report", "--by", "zone")["rows"]
        self.assertEqual(
            {row["name"]: row["self"] for row in rows}, {"a": 300, "b": 300, "c": 100, "all": 400}
        )

    def test_a_line_without_a_time_never_counts_from_before_it_was_written(self):
        script = """import os, time
file = os.open(os.environ["WICK_MARKS"], os.O_WRONLY | os.O_APPEND)
for _ in range(5000):
    os.write(file, b"%d begin a\\nend a\\n" % time.monotonic_ns())
"""
        self.assertNotRegex(self.profile("/usr/bin/python3", "-c", script).said, "not open|Unfinished|MARKS")

    def test_lines_that_waited_for_a_stopped_wick_are_noted(self):
        script = "echo begin a >&3; kill -STOP $PPID; echo end a >&3; sleep 0.4; kill -CONT $PPID"
        self.assertRegex(self.marks(script).said, r"Marks whose times may be late by up to [\d.]+ m?s")

    def test_bad_lines_are_noted(self):
        lines = [
            "start x",
            "begin",
            "value 3",
            "value x nan",
            "1700000000000000000 mark dated",
            "mark " + "y" * 9000,
        ]
        profile = self.marks(f"cat {self.write('lines', chr(10).join(lines))} >&3")
        self.assertEqual(profile.messages(), ["dated", "y" * 4091])
        for note in 'not understood: 4, first "start x"', "outside the recording: 1", "cut short":
            self.assertIn(note, profile.said)

    def test_many_writers_lose_nothing_and_nothing_is_left_behind(self):
        self.wick(
            "record",
            "sh",
            "-c",
            """
            for name in a b c; do
                yes "begin $name
end $name" | head -n 200000 | grep --line-buffered . >>"$WICK_MARKS" &
            done; wait; echo "$WICK_MARKS" >path""",
        )
        rows = self.wick_json("report", "--by", "zone")["rows"]
        self.assertEqual({row["name"]: row["count"] for row in rows}, dict.fromkeys("abc", 100000))
        self.assertFalse(Path((self.folder / "path").read_text().strip()).parent.exists())

    def test_appending_works_after_wick_has_died_or_ended(self):
        writer = 'echo "$WICK_MARKS"; read -r go <&4; yes mark x | head -n 100000 >>"$WICK_MARKS"; echo $?'
        for is_killed in True, False:
            script = f"exec 4<&0; {writer}" if is_killed else f"exec 4<&0; ({writer}) &"
            wick = self.start_wick("record", "sh", "-c", script, stdin=subprocess.PIPE)
            marks = Path(wick.stdout.readline().strip())
            self.addCleanup(shutil.rmtree, marks.parent, ignore_errors=True)
            if is_killed:
                wick.kill()
            recording.wait_until(lambda: wick.poll() is not None and marks.is_char_device())
            print(file=wick.stdin, flush=True)
            self.assertEqual(wick.stdout.readline(), "0\n")

    def test_a_later_wick_removes_the_folders_that_nobody_needs(self):
        if os.geteuid():
            self.skipTest("it takes root to make another user's folder")
        box = "bwrap --unshare-pid --dev-bind / / --proc /proc --tmpfs /tmp --tmpfs /dev/shm".split()
        box += "--ro-bind", harness.WICK, "/tmp/wick", "--chdir", "/tmp"
        lines = self.output_of(*box, "sh", "-ec", LEFT_BEHIND).splitlines()
        others = "wick-linked wick-others wick-theirs"
        self.assertEqual(lines, [f"hidden heir {others}", f"heir {others}", others, "origin x.marks"])


if __name__ == "__main__":
    harness.main()
