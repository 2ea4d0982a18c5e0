"""Programs that use <wick.h>, from their calls to the file."""

import collections
import os
import re
import signal
import subprocess

import attaching
import harness
import instrumented
import recording
from instrumented import FIBER, GAP_ZONE, LOCK, LOCK_WAIT, MISNESTED, PROCESS, UNFINISHED, is_inside, zoned

PLUG_IN = """
#include <wick.h>
void plug_in(void (*call_back)(void)) { WICK_ZONE(NAME); call_back(); }
"""

CALLERS = """
#define KEPT __attribute__((noipa)) static void
KEPT work(void) { WICK_ZONE("work"); }
KEPT left(void) { work(); wick_alloc("pool", "block", 1); }
KEPT right(void) { work(); }
int main(void) { for (volatile int i = 0; i < 12; i++) i % 3 < 2 ? left() : right(); }
"""

CLONED = r"""
#include <stdio.h>
#include <unistd.h>
int main(void) {
    pid_t child = _Fork();
    if (!child)
        return getchar();
    printf("ready\n%d\n", child), fflush(stdout);
    for (;; usleep(1000)) { WICK_ZONE("parent"); }
}
"""

SANDBOXED = r"""
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#define KILL(call) BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)
static void confine(int is_harmless) {
    struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), KILL(SYS_memfd_create),
        KILL(SYS_getpid), KILL(SYS_gettid), KILL(SYS_fcntl), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {is_harmless ? 1 : 10, code + 9 * is_harmless};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        _exit(1);
}
static void *zone(void *unused) { WICK_ZONE("work"); return unused; }
static void *member(void *gate) {
    zone(NULL), pthread_barrier_wait(gate);
    return zone(NULL);
}
// The members inherit their name, so that none is ever called as the process is.
static void *crowd(void *unused) {
    prctl(PR_SET_NAME, "member");
    pthread_t threads[64];
    pthread_barrier_t gate;
    pthread_barrier_init(&gate, NULL, 64);
    for (int i = 0; i < 64; i++) pthread_create(&threads[i], NULL, member, &gate);
    for (int i = 0; i < 64; i++) pthread_join(threads[i], NULL);
    return unused;
}
// Each letter is a step. After `f` the child goes on, and the parent ends as it does.
int main(int count, char **words) {
    pthread_t thread;
    int status;
    for (const char *step = words[1]; *step; step++) {
        if (*step == 'k' || *step == 'h') confine(*step == 'h');
        if (*step == 'z') zone(NULL);
        if (*step == 't') pthread_create(&thread, NULL, zone, NULL), pthread_join(thread, NULL);
        if (*step == 'c') pthread_create(&thread, NULL, crowd, NULL), pthread_join(thread, NULL);
        if (*step == 'n') for (int i = 0; i < 4000; i++) {
            char name[1000];
            sprintf(name, "%999d", i);
            wick_lock_acquired(name, name, WICK_EXCLUSIVE), wick_lock_released(name);
        }
        if (*step == 'f' && fork()) return wait(&status) < 0 || status;
        if (*step == 'x') execl(words[0], words[0], step + 1, NULL);
        if (*step == 'p') puts("ready"), fflush(stdout);
        while (*step == 'a' && !wick_is_recording()) usleep(1000);
        while (*step == 'l') zone(NULL), usleep(1000);
    }
}
"""

# The first layout, in plain numbers, as the programs that were built with it will write it for ever.
FIRST_LAYOUT = r"""
import fcntl, mmap, os, socket, struct, time
mode, path = os.environ["WICK_RECORDER"].split(":")
mode, slot = int(mode), 4 << 20
fd = os.memfd_create("wick-rings", os.MFD_ALLOW_SEALING)
os.ftruncate(fd, 3 * slot)
fcntl.fcntl(fd, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
memory = mmap.mmap(fd, 3 * slot)
header = b"wickring", 1, mode, 1, 1, mode, fd, os.getpid(), time.monotonic_ns()
struct.pack_into("<8s7I4xq", memory, 0, *header)
struct.pack_into("<2I4H11s", memory, slot + 16, 7, 0, 4, 2, 5, 0, b"old\0f\0o.cc\0")
word = lambda kind, detail: (time.monotonic_ns() << 20 | detail << 2 | kind) % 2**64
words = [word(1, 1), word(3, 1 << 6 | 6), 99, word(3, 2 << 6 | 63), 1, 2, word(2, 1)]
struct.pack_into("<2Q2IQ", memory, 2 * slot, len(words), 0, 1, os.getpid(), time.monotonic_ns())
struct.pack_into(f"<{len(words)}Q", memory, 2 * slot + 256, *words)
with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as door:
    door.connect(path)
    socket.send_fds(door, [b"\0"], [fd])
"""


class TestCase(attaching.TestCase):
    def profile(self, *command, **keywords):
        self.result = self.record(*command, **keywords)
        return self.read()

    def read(self):
        return instrumented.Profile(self.folder / "profile.wick")

    def tell(self, process, *orders):
        """Returns what the scene `obey` said to the last order."""
        for order in orders:
            print(order, file=process.stdin, flush=True)
            answer = list(iter(process.stdout.readline, "ready\n")) if process.poll() is None else None
        return answer

    def attach(self, process, **keywords):
        keywords.setdefault("ordinary", self.ordinary)
        wick = self.start_wick(*self.words, "-p", process.pid, **keywords)
        self.tell(process, "await 1")
        return wick

    def leave(self, wick):
        wick.send_signal(signal.SIGINT)
        errors = wick.communicate(timeout=harness.TIMEOUT)[1]
        self.assertEqual(wick.returncode, 0, errors)
        return self.read()

    def counts(self):
        rows = self.wick_json("report", "--by", "zone")["rows"]
        return {row["name"]: row["count"] for row in rows if row["name"] != instrumented.WAIT_ZONE}

    def check_family(self, profile, count):
        zones = profile.named["ids"]
        self.assertEqual(len(zones), count, profile.said)
        self.assertEqual(len({zone.value for zone in zones}), 4)
        for zone in zones:
            self.assertEqual(profile.thread_of(zone)[:3], (zone.value, "zoned", zone.value))
        self.assertEqual(profile.one("parent").flags, 0)

    def check_clocks(self, profile, output):
        zones = profile.named["inside"]
        bounds = [tuple(map(int, line.split())) for line in output.splitlines()]
        self.assertEqual(len(zones), len(bounds))
        for zone, (least, most) in zip(zones, bounds):
            self.assertTrue(least - 2000 <= zone.end - zone.start <= most + 2000, (zone, least, most))
        seen = set()
        for sample in profile.samples:
            for name in {"spin_inside", "spin_outside"} & set(profile.functions(sample.frames)):
                margin = 3000 if name == "spin_inside" else -3000
                time = sample.time * 1000
                seen.add((name, any(zone.start - margin <= time <= zone.end + margin for zone in zones)))
        self.assertEqual(seen, {("spin_inside", True), ("spin_outside", False)})


class EveryRecorder:
    def test_each_call_arrives(self):
        profile = self.profile(zoned(), "everything", options=["--zone-stacks", "stacked*"])
        once = "constructor destructor outer inner named_by_function request malloc".split()
        counts = {"tick": 5000, "step": 199, "short life": 100, "queue": 3, "thread destructor": 1}
        self.assertEqual(profile.counts(), {**dict.fromkeys([*once, "stacked one"], 1), **counts})
        self.assertNotRegex(profile.said, "(?i)zones|locks|dropped|overwrote")

        outer, inner = profile.one("outer"), profile.one("inner")
        self.assertEqual((outer.site.function, outer.site.colour), ("everything", 0x123456))
        source = (harness.PROGRAMS / "zoned.c").read_text().splitlines()
        self.assertIn('WICK_COLORED_ZONE("outer"', source[outer.site.line - 1])
        self.assertEqual(inner[-4:], ("inner 7", "first\nsecond", 2**64 - 1, 0xFF0000))
        self.assertTrue(is_inside(inner, outer) and is_inside(profile.one("named_by_function"), outer))
        self.assertEqual(profile.thread_of(outer)[1::2], ("zoned", "zoned"))
        stack = profile.functions(profile.one("stacked one").frames)
        self.assertTrue(recording.in_order(stack, "_start", "main", "everything", "with_stack"), stack)
        self.assertEqual(outer.frames, ())

        self.assertEqual(profile.one("request").track.kind, PROCESS)
        self.assertIn("a name longer than the kernel's", [name for _, _, name in profile.threads.values()])
        steps = {(zone.track.kind, zone.track.site.name, zone.depth) for zone in profile.named["step"]}
        self.assertEqual(steps, {(FIBER, "job", 0)})
        first, wait, second = profile.named["queue"]
        self.assertEqual(
            [(zone.track.kind, zone.flags) for zone in (first, wait, second)],
            [(LOCK, 0), (LOCK, LOCK_WAIT), (LOCK, 0)],
        )
        self.assertTrue(wait.start < first.end <= wait.end == second.start)
        for zone in profile.named["short life"]:
            self.assertEqual(profile.thread_of(zone)[1:3], ("zoned", zone.value))

        self.assertEqual(profile.messages(), ["recording", "answer 42"])
        frames = [event.name for event in profile.events if event.kind == 2]
        self.assertEqual(frames, ["frame", "frame", "frame", "physics"])
        self.assertEqual(profile.plots("queue"), [("queue", number, 2) for number in (0.5, 1.5, 2.5)])
        for measure, total in ("textures:peak", 3000), ("textures:live", 2000), ("scratch:live", 0):
            self.assertEqual(self.wick_json("report", "--measure", measure)["total"], total)

    def test_children_have_their_own_ids_and_nothing_comes_twice(self):
        profile = self.profile(
            "sh", "-c", f"i=0; while [ $i -lt 3000 ]; do i=$((i+1)); done; exec {zoned()} family"
        )
        self.check_family(profile, 5)
        self.assertNotRegex(profile.said, r"left \d+ process")
        self.assertEqual(profile.counts(), {"constructor": 2, "ids": 5, "parent": 1, "destructor": 2})

    def test_a_crash_keeps_every_zone(self):
        profile = self.profile(zoned(), "crash", status=137)
        self.assertEqual(profile.counts(), {"constructor": 1, "tick": 1000, "fatal": 1})
        self.assertEqual([zone.site.name for zone in profile.zones if zone.flags], ["fatal"])
        self.assertEqual(profile.one("fatal").flags, UNFINISHED)

    def test_attaching_and_leaving_twice(self):
        process = self.start(zoned(), "obey")
        self.tell(process, "zones 50", "begin")
        wick = self.attach(process)
        self.tell(process, "zones 300", "end", "family", "begin")
        profile = self.leave(wick)
        self.assertEqual((len(profile.named["tick"]), profile.one("long").flags), (300, UNFINISHED))
        self.assertIn("Ends of zones that were not open: 1.", profile.said)
        # It does not last through the time that the sampler takes to let go.
        self.assertLessEqual(profile.one("long").end, max(span.end for span in profile.spans) + 1000)
        self.assertEqual(profile.thread_of(profile.one("long"))[2:], (process.pid, "obedient"))
        self.assertEqual(len({profile.thread_of(zone)[0] for zone in profile.named["ids"]}), 4)

        self.tell(process, "await 0", "zones 50")
        wick = self.attach(process)
        self.tell(process, "zones 7")
        self.assertEqual(self.leave(wick).counts(), {"tick": 7})


class Perf(EveryRecorder, TestCase):
    def test_plug_ins_with_their_own_copies_nest_and_keep_their_names(self):
        paths = [
            harness.compile_text(PLUG_IN, "-shared", "-fPIC", f'-DNAME="{name}"', *instrumented.FLAGS)
            for name in ("one", "two")
        ]
        profile = self.profile(zoned(), "plug-ins", *paths, *paths)
        inside = [zone for pair in zip(profile.named["one"], profile.named["two"]) for zone in pair]
        self.assertEqual(len(inside), 4)
        for host, own, callback in zip(profile.named["host"], inside, profile.named["named_by_function"]):
            self.assertTrue(is_inside(own, host) and is_inside(callback, own))

    def test_a_stack_that_comes_again_is_not_taken_for_the_latest_new_one(self):
        program = harness.compile_text(CALLERS, "-fno-optimize-sibling-calls", *instrumented.FLAGS)
        profile = self.profile(program, options=["--zone-stacks", "work"])
        callers = [profile.functions(zone.frames)[-3:] for zone in profile.named["work"]]
        self.assertEqual(callers, [["main", name, "work"] for name in ("left", "left", "right")] * 4)

    def test_a_star_for_stacks_also_stands_for_a_rest_that_starts_with_one(self):
        program = harness.compile_text('int main(void) { WICK_ZONE("operator*="); }', *instrumented.FLAGS)
        profile = self.profile(program, options=["--zone-stacks", "operator*"])
        self.assertTrue(profile.one("operator*=").frames)

    def test_a_name_for_stacks_that_matches_nothing_is_noted(self):
        self.assertIn("No zone matched", self.profile(zoned(), "ids", options=["--zone-stacks", "id"]).said)

    def test_a_child_that_holds_its_parents_memory_does_not_get_its_zones(self):
        parent = self.start(harness.compile_text(CLONED, "-D_GNU_SOURCE=", *instrumented.FLAGS))
        self.wick(*self.words, "-p", int(parent.stdout.readline()), "-d", "100ms", ordinary=True)
        self.assertEqual(self.read().counts(), {})
        self.assertIn("not made by libc's fork", self.read().said)

    def sandboxed(self):
        return harness.compile_text(SANDBOXED, "-pthread", *instrumented.FLAGS, name="sandboxed")

    def test_a_filter_that_kills_costs_the_zones_and_not_the_program(self):
        harness.check(harness.run([self.sandboxed(), "kzfztfz"]))
        for steps, counts in ("kz", {}), ("zkzt", {"work": 2}), ("zkfz", {"work": 1}), ("fkz", {}):
            profile = self.profile(self.sandboxed(), steps)
            self.assertEqual(profile.counts(), counts, steps)
            self.assertRegex(profile.said, "sandboxed.*seccomp.*--zones-in-sandbox")
            self.assertNotRegex(profile.said, "overwrote|no ring")

    def test_a_crowd_of_threads_keeps_its_own_zones_and_survives_a_filter(self):
        profile = self.profile(self.sandboxed(), "cc")
        threads = collections.Counter(profile.thread_of(zone) for zone in profile.named["work"])
        self.assertEqual(list(threads.values()), [2] * 128)
        self.assertIn("seccomp", self.profile(self.sandboxed(), "ckc").said)

    def test_locks_past_the_room_for_names_are_noted(self):
        self.assertIn("more different zones and locks", self.profile(self.sandboxed(), "n").said)

    @recording.needs_root
    def test_a_filter_is_seen_in_a_user_with_a_thousand_groups(self):
        result = self.wick(
            *self.words, "--", self.sandboxed(), "kz", extra_groups=range(10**9, 10**9 + 1000)
        )
        self.assertRegex(result.stderr, "sandboxed.*seccomp")

    def test_a_filter_from_before_the_start_or_one_that_is_vouched_for_costs_nothing(self):
        for steps, options in ("hxztfz", []), ("hztfz", ["--zones-in-sandbox"]):
            self.assertEqual(self.profile(self.sandboxed(), steps, options=options).counts(), {"work": 3})

    def start_worker(self, steps):
        parent = self.start(self.sandboxed(), steps)
        with open(f"/proc/{parent.pid}/task/{parent.pid}/children") as children:
            return parent, int(children.read())

    def test_a_worker_that_was_forked_earlier_is_found_alone_or_with_its_parent(self):
        for is_alone in True, False:
            parent, worker = self.start_worker("fpazt")
            self.wick(*self.words, "-p", worker if is_alone else f"{parent.pid},{worker}", ordinary=True)
            self.assertEqual((self.read().counts(), parent.wait(harness.TIMEOUT)), ({"work": 2}, 0))
            self.assertNotRegex(self.read().said, "(?i)zones")

    def test_attaching_spares_a_worker_with_a_filter(self):
        parent, worker = self.start_worker("fkpl")
        try:
            self.wick(*self.words, "-p", worker, "-d", "100ms", ordinary=True)
            self.assertIsNone(parent.poll())
        finally:
            os.kill(worker, signal.SIGKILL)
        self.assertIn("seccomp", self.read().said)

    def test_misuse_is_noted_and_the_rest_survives(self):
        profile = self.profile(zoned(), "misuse")
        flags = {name: profile.one(name).flags for name in ("twice", "outer", "left open", "moved")}
        self.assertEqual(flags, {"twice": 0, "outer": 0, "left open": MISNESTED, "moved": UNFINISHED})
        counts = profile.counts()
        self.assertEqual((counts["tick"], counts["[no name]"], counts["x" * 1024]), (10, 2, 1))
        self.assertEqual(profile.messages(), ["", "x" * 4096])
        for note in (
            "not open: 3.",
            "Misnested zones: 1.",
            "cut short",
            "no name",
            "not numbers",
            "not held: 1",
        ):
            self.assertIn(note, profile.said)

    def test_scribbling_is_noted_and_harms_neither_side(self):
        profile = self.profile(zoned(), "scribble", "2")
        # wick may have read every record before it was overwritten.
        self.assertTrue("overwrote" in profile.said or profile.counts()["tick"] == 12600, profile.counts())
        self.assertLessEqual(set(profile.counts()), {"constructor", "tick", "after", "destructor", GAP_ZONE})
        self.assertEqual(set(profile.messages()) - {"text"}, set())
        self.assertIn("overwrote", self.profile(zoned(), "scribble", "8").said)
        self.assertEqual(self.result.stdout, "survived\n")

    def test_signal_handlers_may_interrupt_a_zone_or_jump_out_of_one(self):
        ticks, handled = map(int, self.record(zoned(), "signals").stdout.split())
        self.assertEqual(
            self.counts(), {"tick": ticks, "handler": handled, "constructor": 1, "destructor": 1}
        )
        self.assertNotRegex(" ".join(self.info()["notes"]), "(?i)zones|dropped|overwrote")
        self.record(zoned(), "jumps")
        self.assertEqual(self.counts().get("after"), 1)

    def test_zones_agree_with_samples_and_the_clock(self):
        self.check_clocks(self.profile(zoned(), "clocks"), self.result.stdout)

    def flood(self, process, count):
        """Returns the program's peak memory in KB, and whether it still records."""
        return tuple(map(int, self.tell(process, f"flood {count}")[0].split()))

    def start_obeying(self):
        wick = self.start_recording(zoned(), "obey", stdin=subprocess.PIPE)
        self.assertEqual(wick.stdout.readline(), "ready\n")
        return wick

    def test_memory_stays_level_without_a_recorder_and_with_a_stopped_one(self):
        alone, is_recording = self.flood(self.start(zoned(), "obey"), 100_000_000)
        self.assertEqual((alone < 8192, is_recording), (True, 0))
        wick = self.start_obeying()
        self.flood(wick, 4_000_000)
        wick.send_signal(signal.SIGSTOP)
        peak, is_recording = self.flood(wick, 20_000_000)
        self.assertEqual((peak - alone < 16384, is_recording), (True, 1))
        wick.send_signal(signal.SIGCONT)
        wick.communicate(timeout=harness.TIMEOUT)
        notes = " ".join(self.info()["notes"])
        dropped = int(re.search(r"dropped: at least (\d+)", notes)[1])
        counts = self.counts()
        self.assertAlmostEqual(counts["tick"] + dropped / 2, 24_000_000, delta=200)
        self.assertIn(GAP_ZONE, counts)

    def test_a_program_stops_recording_when_wick_dies_and_can_be_attached_to_again(self):
        process = self.start(zoned(), "obey")
        wick = self.attach(process)
        wick.kill()
        wick.wait()
        self.assertEqual(self.flood(process, 8_000_000)[1], 0)
        wick = self.attach(process)
        self.tell(process, "zones 3")
        self.assertEqual(self.leave(wick).counts(), {"tick": 3})

    def test_a_second_wick_and_a_newer_layout_are_refused_by_name(self):
        process = self.start(zoned(), "obey")
        first = self.attach(process)
        second = self.wick(*self.words, "-p", process.pid, "-d", "50ms", "-o", "2.wick", ordinary=True)
        self.assertIn("another wick", second.stderr)
        self.tell(process, "zones 3")
        self.assertEqual(self.leave(first).counts(), {"tick": 3})
        self.tell(process, "version")
        refusal = self.wick(*self.words, "-p", process.pid, "-d", "50ms", ordinary=True).stderr
        self.assertRegex(" ".join(refusal.split()), "layout version 2, and this wick reads version 1")

    def test_limits_on_files_and_memory_cost_the_zones_and_not_the_program(self):
        profile = self.profile("sh", "-c", f"ulimit -f 100; exec {zoned()} everything")
        self.assertEqual(profile.counts(), {})
        self.assertIn("could get no ring", profile.said)

    def test_a_program_without_the_variable_is_found(self):
        wick = self.start_recording("env", "-i", zoned(), "obey", stdin=subprocess.PIPE)
        self.assertEqual(wick.stdout.readline(), "ready\n")
        self.tell(wick, "await 1", "zones 5", "close", "flood 80")
        wick.communicate(timeout=harness.TIMEOUT)
        self.assertEqual(self.read().counts(), {"tick": 85, "destructor": 1})
        self.assertIn("first zones of zoned may be missing", self.read().said)


class Ptrace(EveryRecorder, TestCase):
    recorder = "ptrace"

    def test_no_thread_of_a_crowd_gets_its_process_s_name(self):
        profile = self.profile(Perf.sandboxed(self), "cc")
        names = {profile.thread_of(zone)[3] for zone in profile.named["work"]}
        self.assertLessEqual(names, {"member", "[name not seen]"})


class Root(EveryRecorder, TestCase):
    recorder, ordinary = "bpf", False
    as_nobody = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"

    def test_a_command_that_changes_its_user(self):
        self.check_family(self.profile(*self.as_nobody, zoned(), "family"), 5)

    def test_another_users_daemon_that_has_closed_its_descriptors(self):
        process = self.start(zoned(), "obey", ordinary=True)
        self.tell(process, "close")
        refusal = self.wick("record", "-p", process.pid, "-d", "50ms", "-o", "user.wick", ordinary=True)
        self.assertIn("closed libwick's descriptor", " ".join(refusal.stderr.split()))
        wick = self.attach(process)
        self.tell(process, "flood 80")
        self.assertEqual(self.leave(wick).counts(), {"tick": 80})

    def test_a_container_with_its_own_ids_and_folders(self):
        box = "bwrap --unshare-all --ro-bind / / --tmpfs /tmp --proc /proc --ro-bind".split()
        wick = self.start_recording(*box, zoned(), "/tmp/zoned", "/tmp/zoned", "obey", stdin=subprocess.PIPE)
        self.assertEqual(wick.stdout.readline(), "ready\n")
        self.tell(wick, "zones 100000", "flood 80", "begin", "end")
        wick.communicate(timeout=harness.TIMEOUT)
        self.assertEqual(self.counts(), {"constructor": 1, "tick": 100080, "long": 1, "destructor": 1})
        rows = self.wick_json("report", "--by", "thread", "--zone", "tick", "--measure", "wall")["rows"]
        self.assertIn("obedient", [row["name"] for row in rows])

    def slowly(self, *command):
        """Records where the kernel's clock does not run on the CPU's counter."""
        source = "/sys/devices/system/clocksource/clocksource0/current_clocksource"
        script = f'mount --bind {self.write("source", "hpet")} {source} && exec "$@"'
        words = harness.wick_command(*self.words, "--", *command)
        result = harness.run(["unshare", "-m", "sh", "-c", script, "sh", *words], cwd=self.folder)
        return harness.check(result).stdout

    def test_zones_agree_with_samples_without_an_invariant_counter(self):
        shifted = ["unshare", "--time", "--fork", "--monotonic=1000"] * os.path.exists("/proc/self/ns/time")
        output = self.slowly(*shifted, zoned(), "clocks")
        self.check_clocks(self.read(), output)

    def test_the_first_layout_is_read_and_unknown_records_are_passed_over(self):
        self.slowly("/usr/bin/python3", "-c", FIRST_LAYOUT)
        zone = self.read().one("old")
        self.assertEqual((zone.site[:4], zone.value), (("old", "f", "o.cc", 7), 99))


if __name__ == "__main__":
    harness.main()
