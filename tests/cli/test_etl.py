"""Reading ETW traces that are written here, for what no real one at hand holds."""

import io
import os
import zipfile

import etl_files as made
import harness
from etl_files import APP, KERNEL_CODE, NTDLL, machine, pack, wide

MS = 10**6
MAIN = [APP + 0x10, APP + 0x21, NTDLL + 0x31]
MAIN_NAMES = ("ntdll.dll+0x30", "app.exe+0x20", "app.exe+0x10")
WOW64, NTDLL64 = 0x74000000, 0x77000000
EMULATOR = [NTDLL64 + 1, *[WOW64 + 5] * 5, *[NTDLL64 + 9] * 3]
PROVIDER = "11111111-2222-3333-4444-555555555555"
MANIFEST = """<instrumentationManifest><provider name="Shop-Orders" guid="{x}"><events>
 <event value="1" version="0" symbol="OrderStart" task="Order" opcode="win:Start" template="A"/>
 <event value="2" version="0" symbol="OrderStop" task="Order" opcode="win:Stop"/>
 <event value="3" version="1" symbol="Blob" task="Blob" template="B"/>
</events><templates>
 <template tid="A"><data name="item" inType="win:UnicodeString"/>
  <data name="paid" inType="win:Boolean"/></template>
 <template tid="B"><data name="n" inType="win:UInt32"/><data name="b" inType="win:Binary" length="n"/>
  <data name="list" inType="win:Int16" count="n"/></template>
</templates></provider></instrumentationManifest>""".encode()


def emulating():
    """app.exe as a 32-bit program on 64-bit Windows."""
    trace = machine()
    trace.image(0, 10, WOW64, "\\Windows\\System32\\wow64.dll")
    trace.image(0, 10, NTDLL64, "\\Windows\\System32\\ntdll.dll")
    return trace


def sampled(pointer_size=8, kernel=KERNEL_CODE):
    trace = machine(pointer_size, kernel)
    trace.sample(1, 11, MAIN[0])
    trace.stack(1, 11, MAIN)
    trace.sample(1, 0, kernel, cpu=1)
    trace.sample(2, 11, kernel + 8)
    trace.stack(2, 11, [kernel + 0x80, kernel + 0x91])  # of another record in the same tick
    trace.stack(2, 11, [kernel + 8, kernel + 0x41])
    trace.stack(2, 11, MAIN, late=300, cpu=1)
    for time, leaf in (3, 0x50), (5, 0x60):  # one key for two stacks
        trace.sample(time, 12, APP + leaf)
        trace.stack_by_key(time, 12, 0x99)
        trace.key(time + 1, 0x99, [APP + leaf, NTDLL + 0x31], opcode=35 if time == 3 else 36)
    return trace


def scheduled():
    """Thread 11 runs for 10 ms, waits 20 for thread 12, queues for 3, is preempted for 5 and sleeps for 8."""
    trace = machine()
    trace.switch(10, 0, 11)
    trace.switch(10, 0, 12, cpu=1, counters=(5, 6))
    trace.switch(20, 11, 0)
    trace.ready(40, 11, by=(12, 10), cpu=1)
    trace.stack(40, 12, [APP + 0x70, NTDLL + 0x31], cpu=1)
    trace.switch(43, 0, 11)
    trace.stack(43, 11, [KERNEL_CODE + 8])
    trace.switch(45, 11, 0, state=made.READY)
    trace.switch(50, 0, 11)
    trace.stack(50, 11, [KERNEL_CODE + 9])
    trace.stack(43, 11, MAIN, late=8)  # it has not left the kernel in between
    trace.switch(52, 11, 0, reason=4)
    trace.ready(60, 11, by=(12, 10), from_dpc=True, cpu=1)
    trace.switch(60, 0, 11)
    trace.switch(61, 11, 0, state=made.TERMINATED)
    trace.switch(70, 12, 0, cpu=1)
    return trace


def batched():
    trace = machine()
    table = pack("Q16I16x", made.stamp(10), 11, 12, *[0] * 14)
    items = [
        pack("H", 0),  # from the idle thread to 11
        pack("I", 2 | 0 << 2 | 4 << 9 | 50_000 << 15),  # after 5 ms it sleeps
        pack("II", 3 | 200_000 << 2, 1 | 40 << 4),  # after 20 ms thread 12 is preempted
        pack("I", 1 | 30_000 << 2),
        pack("I", 2 | 0 << 2 | 4 << 9 | 10_000 << 15),
    ]
    trace.kernel(50, 5, 37, table + b"".join(items))
    return trace


def event_info(provider, number, names, properties, opcode=0):
    """A TRACE_EVENT_INFO. A property is its name, flags, two types or members, count and length."""
    texts, start = b"", 112 + 24 * len(properties)
    offsets = []
    for text in [*names, *(each[0] for each in properties)]:
        offsets.append(start + len(texts))
        texts += wide(text + " ")
    head = made.guid(provider) + bytes(16) + pack("HBBBBHQI", number, 0, 0, 4, opcode, 0, 0, 0)
    head += pack(
        "I12xII24xIII",
        *offsets[:3],
        len(properties),
        len(properties) - sum(p[3] for p in properties if p[1] & 1),
        0,
    )
    rows = [
        pack("IIHHIHHI", p[1], at, p[2], p[3], 0, p[4], p[5], 0) for p, at in zip(properties, offsets[3:])
    ]
    return head + b"".join(rows) + texts


def described():
    trace = machine()
    trace.event(10, PROVIDER, 1, wide("tea ☕ 𝄞 \ud800") + pack("I", 1), opcode=1)
    trace.event(14, PROVIDER, 2, opcode=2)
    trace.event(15, PROVIDER, 3, pack("I2s2h", 2, b"\xab\xcd", -1, 7), version=1)
    trace.event(16, PROVIDER, 3, b"\1\2", version=2)
    trace.event(17, PROVIDER, 3, pack("I", 9), version=1)
    for place, chunk in enumerate([MANIFEST[:200], MANIFEST[200:]]):
        trace.event(900, PROVIDER, 65534, pack("BBBBHH", 1, 0, 0, 0x5B, 2, place) + chunk, by=(21, 20))
    fields = b"at\0\xd8\2x\0\7y\0\x0c" + b"pair\0\x26\2\0" + b"name\0\x17" + b"flags\0\x88\x84\x01"
    values = pack("Hidid", 2, 1, 0.5, -2, 3) + pack("HH", 8, 9) + pack("H2sI", 2, b"ab", 255)
    stack = (6, pack("4Q", 0, *MAIN))
    trace.logged(20, "Move", fields, values)
    trace.event(21, PROVIDER, 77, extras=[stack])
    for time, opcode, tid, activity in (30, 1, 11, 1), (31, 1, 11, 2), (33, 2, 12, 1), (38, 2, 12, 2):
        trace.logged(time, "Request", opcode=opcode, by=(tid, 10), activity=activity)
    trace.logged(40, "NeverStops", opcode=1)
    other = "70e2503b-c6f3-4780-b323-bd8ed0c61bf8"
    properties = [
        ("n", 0, 4, 0, 1, 1),
        ("keys", 5, 2, 2, 0, 0),
        ("code", 0, 8, 18, 1, 4),
        ("name", 0, 2, 0, 1, 0),
    ]
    trace.classic(
        0, made.SCHEMAS, 32, event_info(other, 404, ["Multi-Input", "Keyboard", "KeyDown"], properties, 14)
    )
    trace.event(50, other, 404, pack("BI2s", 1, 65, b"A"))
    trace.event(60, made.WINDOWS, 2, pack("II", 0, 12))
    trace.event(90, made.WINDOWS, 26, pack("III", 1, 10, 0))
    return trace


def managed():
    trace = machine()
    code = 0x20000000
    trace.event(1, made.BENCHMARK, 1, wide("Sorts.Quick"))
    for number, start, end in (5, 2, 3), (7, 3, 4), (11, 4, 5), (13, 5, 6), (15, 10, 20), (15, 20.5, 30):
        trace.event(start, made.BENCHMARK, number, pack("Q", 100))
        trace.event(end, made.BENCHMARK, number + 1, pack("Q", 100))
    trace.event(40, made.BENCHMARK, 2, wide("Sorts.Quick"))
    trace.event(7, made.RUNTIME, 145, pack("QQII", code, 5, 0, 0) + wide("A") * 3)
    trace.method(9, code, "Sorts.Old", version=0)
    trace.method(19, code, "Sorts.Old", number=144)
    trace.method(21, code, "Sorts.New")
    trace.method(900, code + 0x100, "Sorts.Main", number=144, provider=made.RUNDOWN)
    trace.method(901, code + 0x200, "Sorts.Future", number=144, provider=made.RUNDOWN, version=9)
    trace.event(902, made.RUNDOWN, 154, pack("QQII", 5, 0, 0, 0) + wide("C:\\Sorts.dll") + wide(""))
    for time, tid, leaf in (5.5, 11, 0x200), (11, 11, 0), (12, 12, 0), (22, 11, 0), (23, 99, 0):
        trace.sample(time, tid, code + leaf)
        trace.stack(time, tid, [code + leaf, code + 0x200, NTDLL + 0x31], pid=10 if tid < 99 else 98)
    return trace


def classic():
    trace = machine()
    trace.kernel(1, 4, 67, trace.pack("QPPPIII", 4096, 1, 2, 0x77, 12, 512, 0), version=3)
    trace.kernel(2, 4, 35, trace.pack("P", 0x77) + wide("\\Device\\Disk1\\old.txt"))
    trace.kernel(3, 4, 68, trace.pack("QPPPPII", 0, 1, 12, 2, 0x77, 9, 0))
    trace.kernel(4, 9, 11, trace.pack("QIIP", 0, 0, 0, 1) + wide("Software"), by=(11, 10))
    trace.add(
        pack("HBBHH", 42, 0, 0x90, 7, 2 | 8 | 32)
        + made.guid(PROVIDER)
        + pack("QIIH", made.stamp(5), 11, 10, 1),
        0,
    )
    trace.kernel(900, 4, 36, trace.pack("P", 0x77) + wide("\\Device\\Disk10\\new.txt"))
    for device, drive in ("\\Device\\Disk1\\", "C:\\"), ("\\Device\\Disk10\\", "D:\\"):
        trace.classic(900, made.SYSTEM, 35, wide(device) + wide(drive))
    return trace


def examples():
    return {
        "sampled": sampled(),
        "narrow": sampled(4, 0x82000000),
        "scheduled": scheduled(),
        "batched": batched(),
        "described": described(),
        "managed": managed(),
        "classic": classic(),
    }


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


class Case(harness.TestCase):
    def save(self, trace, name="trace.etl", **options):
        return self.write(name, trace.bytes(**options))

    def stacks(self, path, *options, measure="samples"):
        """Without the process that each starts with."""
        return {
            frames[1:]: count for frames, count in self.folded(path, "--measure", measure, *options).items()
        }

    def rows(self, path, *options, key="self"):
        return {row["name"]: row[key] for row in self.wick_json("report", path, *options)["rows"]}

    def notes(self, path):
        return " ".join(self.wick_json("info", path)["notes"])


class Samples(Case):
    STACKS = {
        MAIN_NAMES: 1,
        (*MAIN_NAMES, "ntoskrnl.exe+0x40_[k]", "ntoskrnl.exe+0x8_[k]"): 1,
        ("ntdll.dll+0x30", "app.exe+0x50"): 1,
        ("ntdll.dll+0x30", "app.exe+0x60"): 1,
    }

    def test_parts_are_joined_on_every_kind_of_machine(self):
        arm64 = sampled(8, 0xFFFFF80300000000)  # its records are those of x86-64
        for trace, options in (sampled(), {}), (sampled(4, 0x82000000), {}), (arm64, {"compressed": True}):
            path = self.save(trace, **options)
            self.assertEqual(self.stacks(path), self.STACKS)
        info = self.wick_json("info", path)
        self.assertEqual((info["format"], info["recorder"], info["samples"]), ("etl", "etw", 4))
        self.assertEqual((info["stacks"]["exact"], info["facts"]["idle ticks"], info["notes"]), (4, "1", []))
        self.assertEqual(
            {row["name"]: row["self"] for row in info["threads"]}, {"main": 2 * MS, "worker": 2 * MS}
        )
        ids = {row["name"]: row["build_id"] for row in info["modules"]}
        self.assertEqual(ids["app.exe"], "00112233445566778899AABBCCDDEEFF1A")

    def test_clocks(self):
        for clock in 2, 3:
            self.assertEqual(
                self.wick_json("info", self.save(sampled(), clock=clock))["duration_ns"], 302 * MS
            )

    def test_records_from_before_the_header(self):
        self.assertEqual(self.stacks(self.save(sampled(), start=900)), self.STACKS)

    def test_incomplete_stacks_are_cut(self):
        trace = machine()
        trace.sample(1, 11, KERNEL_CODE + 8)
        trace.stack(1, 11, [KERNEL_CODE + 8])
        trace.sample(2, 11, APP + 1)
        trace.stack_by_key(2, 11, 0x99)
        trace.sample(3, 11, APP + 2)
        trace.stack(3, 11, [APP + 2, APP + 4])
        path = self.save(trace)
        expected = [
            ("[cut]", "ntoskrnl.exe+0x8_[k]"),
            ("[cut]", "app.exe+0x1"),
            ("[cut]", "app.exe+0x3", "app.exe+0x2"),
        ]
        self.assertCountEqual(self.stacks(path), expected)
        self.assertIn("still in ETW's cache", self.notes(path))

    def test_a_stack_that_ends_in_windows_own_code_may_still_be_cut(self):
        trace, driver = emulating(), KERNEL_CODE + 0x100000
        trace.thread(0, 4, 8)
        trace.image(0, 0, driver, "\\disk.sys")
        cut = [(11, [NTDLL + 1]), (11, [KERNEL_CODE, NTDLL + 1]), (11, EMULATOR)]
        cut += [(8, [KERNEL_CODE]), (8, [KERNEL_CODE, KERNEL_CODE + 5, driver + 5])]
        whole = [(11, EMULATOR + MAIN), (8, [driver, KERNEL_CODE + 5, KERNEL_CODE + 9])]
        for time, (tid, addresses) in enumerate(cut + whole, 1):
            trace.sample(time, tid, addresses[0])
            trace.stack(time, tid, addresses)
        grades = self.wick_json("info", self.save(trace))["stacks"]
        self.assertEqual((grades["cut"], grades["exact"]), (len(cut), len(whole)))

    def test_ids_and_addresses_are_reused(self):
        trace = machine()
        trace.image(1, 10, 0x900000, "\\first.dll", opcode=2)
        trace.image(2, 10, 0x900000, "\\second.dll", opcode=10)
        trace.process(5, 10, "later.exe", opcode=1)
        trace.thread(5, 10, 11, opcode=1)
        trace.image(9, 10, 0x900000, "\\third.dll", opcode=4)
        for time in 0.5, 3, 6:
            trace.sample(time, 11, 0x900001)
        path = self.save(trace)
        self.assertCountEqual(
            self.stacks(path, "--process", "app.exe"), [("first.dll+0x1",), ("second.dll+0x1",)]
        )
        self.assertCountEqual(self.stacks(path, "--process", "later.exe"), [("third.dll+0x1",)])

    def test_a_program_s_name_may_be_in_capitals(self):
        trace = machine()
        trace.thread(0, 20, 21)
        trace.image(0, 20, APP, "\\WINWORD.EXE")
        trace.sample(1, 21, APP + 1)
        path = self.save(trace)
        self.assertEqual(self.folded(path, "--measure", "samples"), {("WINWORD.EXE", "WINWORD.EXE+0x1"): 1})
        self.assertEqual([row["kind"] for row in self.wick_json("report", path)["rows"]], ["program"])

    def test_counters_are_measures_and_intervals_change(self):
        trace = machine()
        trace.interval(500, 65536, source=11, name="BranchMispredictions", opcode=74)
        trace.interval(5, 1250, opcode=72, before=10_000)
        for time in 1, 6:
            trace.sample(time, 11, APP, counters=(1,))
            trace.sample(time + 1, 11, MAIN[0], source=11)
            trace.stack(time + 1, 11, MAIN)
        path = self.save(trace)
        self.assertEqual(self.wick_json("report", path)["total"], 1_125_000)
        self.assertEqual(self.stacks(path, measure="BranchMispredictions"), {MAIN_NAMES: 2 * 65536})

    def test_an_unknown_version_is_no_sample(self):
        trace = sampled()
        trace.sample(9, 11, APP, version=7)
        path = self.save(trace)
        self.assertEqual(self.stacks(path), self.STACKS)
        self.assertEqual(self.rows(path, "--by", "event")["Kernel/0x0f/46"], 1)


class Waits(Case):
    def test_states_reasons_and_wakers(self):
        path, main = self.save(scheduled()), ("--thread", "main")
        states = {"running": 15 * MS, "runnable": 8 * MS, "blocked": 28 * MS}
        self.assertEqual(self.rows(path, "--by", "state", *main), states)
        reasons = {
            "condition": 20 * MS,
            "sleep": 8 * MS,
            "preempted": 5 * MS,
            "woken, waiting for a CPU": 3 * MS,
        }
        self.assertEqual(self.rows(path, "--by", "reason", *main), reasons)
        wakers = self.rows(path, "--by", "waker", "--state", "blocked", *main)
        self.assertEqual(sorted(wakers.items()), [("[timer]", 8 * MS), ("worker", 20 * MS)])
        totals = self.rows(path, "--measure", "wait", "--wakers", *main, key="total")
        self.assertEqual((totals["app.exe+0x10"], totals["app.exe+0x70"]), (28 * MS, 20 * MS))

    def test_names_tell_locks_from_conditions(self):
        callers = {
            "RtlpWaitOnCriticalSection": "lock",
            "RtlpEnterCriticalSectionContended": "lock",
            "RtlAcquireSRWLockShared": "lock",
            "AwareLock::EnterEpilogHelper": "lock",
            "RtlSleepConditionVariableSRW": "condition",
        }
        trace, expected = emulating(), {"lock": 0, "condition": 0}
        trace.switch(1, 0, 11)
        for number, (name, reason) in enumerate(callers.items()):
            code = 0x900000 + number * 0x1000
            trace.method(0, code, "System." + name)  # the one way for a trace to name code by itself
            for time, emulator in (10 + 10 * number, []), (15 + 10 * number, EMULATOR):
                trace.switch(time, 11, 0, reason=37)
                trace.switch(time + 2, 0, 11)
                trace.stack(time + 2, 11, [KERNEL_CODE, *emulator, NTDLL + 5, code + 5, *MAIN])
                expected[reason] += 2 * MS
        self.assertEqual(self.rows(self.save(trace), "--by", "reason"), expected)

    def test_a_missing_switch_gives_unknown_time(self):
        trace = machine()
        trace.switch(10, 0, 11)
        trace.switch(30, 0, 11)
        trace.switch(35, 11, 0)
        path = self.save(trace)
        self.assertEqual(self.rows(path, "--by", "state"), {"running": 5 * MS, "state unknown": 20 * MS})
        self.assertRegex(self.notes(path), "no ReadyThread.*missing from the trace: at least 1")

    def test_batches(self):
        path = self.save(batched())
        self.assertEqual(
            self.rows(path, "--by", "state", "--thread", "main"), {"running": 6 * MS, "blocked": 23 * MS}
        )
        self.assertEqual(self.rows(path, "--by", "state", "--thread", "worker")["running"], 20 * MS)


class Events(Case):
    def test_fields_zones_and_tracks(self):
        path = self.save(described(), compressed=True)
        rows = self.wick_json("report", path, "--events", "--stacks")["rows"]
        events = {row["time"] // MS: (row["event"], row["fields"]) for row in rows}
        expected = {
            10: ("Shop-Orders/Order/Start", {"item": "tea ☕ 𝄞 \ufffd", "paid": "true"}),
            15: ("Shop-Orders/Blob", {"n": 2, "b": "abcd", "list": "[-1, 7]"}),
            16: ("Shop-Orders/3", {"version": 2, "opcode": 0, "size": 2, "data": "0102"}),
            17: ("Shop-Orders/Blob", {"version": 1, "opcode": 0, "size": 4, "data": "09000000"}),
            20: (
                "Shop/Move",
                {"at": "[{x=1, y=0.5}, {x=-2, y=3}]", "pair": "[8, 9]", "name": "ab", "flags": "0xff"},
            ),
            50: ("Multi-Input/Keyboard/KeyDown", {"n": 1, "keys": "[{code=0x41, name=A}]"}),
        }
        self.assertEqual({time: events[time] for time in expected}, expected)
        self.assertEqual(list(self.stacks(path, measure="Shop-Orders/77")), [MAIN_NAMES])
        self.assertEqual(self.wick_json("report", path, "--measure", "Shop-Orders/Blob")["total"], 2)
        zones = {
            "Shop-Orders/Order": 4 * MS,
            "Shop/Request": 10 * MS,
            "focus: app.exe (10)": 30 * MS,
            "input: KeyDown": 0,
        }
        self.assertEqual(self.rows(path, "--by", "zone", key="total"), zones)
        self.assertEqual(self.rows(path, "--by", "zone", key="count")["Shop/Request"], 2)
        self.assertIn("do not fit their provider's description: 1", self.notes(path))

    def test_the_kernels_events(self):
        rows = self.wick_json("report", self.save(classic()), "--events", "--time", "0.5ms..1s")["rows"]
        seen = [(row["event"], row["tid"], list(row["fields"].values())[-1]) for row in rows]
        expected = [
            ("Kernel/FileIO/Read", 12, "C:\\old.txt"),
            ("Kernel/FileIO/Write", 12, "D:\\new.txt"),
            ("Kernel/Registry/Open", 11, "Software"),
            (f"{PROVIDER}/7", 11, "0100"),
        ]
        self.assertEqual(seen, expected)

    def test_managed_names_and_phases(self):
        path = self.save(managed())
        leaves = self.rows(path, "--measure", "samples", "--zone", "actual#1")
        self.assertEqual(leaves, {"Sorts.Old": 2, "Sorts.Main": 0, "ntdll.dll+0x30": 0})
        self.assertEqual(self.rows(path, "--by", "module", "--zone", "actual#2")["Sorts.dll"], MS)
        self.assertEqual(self.rows(path, "--zone", "actual#2")["Sorts.New"], MS)
        self.assertEqual(self.rows(path, "--phase", "warmup")["[unknown code]"], MS)
        zones = self.rows(path, "--by", "zone", "--phase", "all", key="count")
        self.assertEqual(
            zones,
            {
                "benchmark Sorts.Quick": 1,
                "first": 1,
                "pilot": 1,
                "overhead": 1,
                "warmup": 1,
                "actual": 2,
                "JIT": 1,
            },
        )
        (benchmark,) = self.wick_json("info", path)["benchmarks"]
        self.assertEqual((benchmark["name"], benchmark["median_ns"]), ("Sorts.Quick", 97_500))

    def test_all_survives_in_a_wick_file(self):
        for name, trace in examples().items():
            path = self.save(trace)
            self.wick("export", path, "-o", f"{name}.wick")
            before, after = self.wick_json("info", path), self.wick_json("info", f"{name}.wick")
            self.assertCountEqual(before["totals"], after["totals"])
            for key in "samples", "waits", "zones", "modules", "facts":
                self.assertEqual(before.get(key), after.get(key), (name, key))


class Files(Case):
    def parts(self):
        kernel, rundown = made.Trace(), made.Trace()
        kernel.thread(0, 10, 11)
        kernel.sample(5, 11, 0x2000)
        rundown.method(1001, 0x2000, "App.Main", number=144, provider=made.RUNDOWN)
        return {
            "run.etl": made.Trace().bytes(start=1),
            "run.kernel.etl": kernel.bytes(),
            "run.clrRundown.etl": rundown.bytes(start=1000, end=1002),
        }

    def test_parts_beside_each_other(self):
        for name, content in self.parts().items():
            self.write(name, content)
        self.save(sampled(), "run2.etl")
        self.write("run.user.etl", made.Trace().bytes(start=10**6, end=10**6 + 1))
        os.mkfifo(self.folder / "run.userheap.etl")
        for name in "run.etl", "run.kernel.etl":
            self.assertEqual(self.rows(name, "--time", "4.5ms..5.5ms"), {"App.Main": MS})
        self.assertRegex(
            self.notes("run.etl"), "run.user.etl.*another recording.*run.userheap.etl.*not a regular"
        )

    def test_a_merged_file_is_not_counted_twice(self):
        files = {**self.parts(), "run.etl": sampled().bytes()}
        for name, content in files.items():
            self.write(name, content)
        self.write("all.zip", zipped(files))
        for name, samples in ("run.etl", 4), ("run.kernel.etl", 1), ("all.zip", 4):
            self.assertEqual(self.wick_json("info", name)["samples"], samples)

    def test_a_copy_of_a_part_is_not_counted_twice(self):
        files = {**self.parts(), "run.kernel - Copy.etl": self.parts()["run.kernel.etl"]}
        for name, content in files.items():
            self.write(name, content)
        for path in "run.etl", "run.kernel.etl", self.write("all.zip", zipped(files)):
            self.assertEqual(self.rows(path), {"App.Main": MS})
        self.assertIn("a copy of another part", self.notes("run.etl"))

    def test_what_a_trace_lacks_is_told_in_its_own_terms(self):
        path = self.save(sampled())
        self.assertIn("wpr -start CPU", self.wick("report", path, "--measure", "wait", status=1).stderr)
        self.assertNotIn("DCStart", self.wick("report", path).stdout)
        self.assertNotIn("too briefly", self.notes(self.save(made.Trace())))

    def test_archives(self):
        for first in (
            b"a;b 1\n",
            b"A log.\r\n",
            b"\0binary",
            b"Microsoft C/C++ MSF 7.00\r\n\x1aDS" + bytes(99),
            b"",
            wide("\ufeffA log."),
        ):
            archive = zipped({"log.txt": first, **self.parts(), "symbols/a.pdb": b"\0"})
            self.assertEqual(self.rows(self.write("run.etl.zip", archive)), {"App.Main": MS})
        self.assertIn(b"App.Main", self.wick("report", "-", input=archive, text=False).stdout)
        two = self.write("two.zip", zipped({"a.etl": sampled().bytes(), "b.etl": managed().bytes()}))
        self.assertIn("several recordings, such as a.etl and b.etl", self.wick("info", two, status=1).stderr)

    def test_losses(self):
        path = self.save(sampled(), lost=(120, 3))
        self.assertEqual(self.wick_json("info", path)["lost"], 123)
        text = self.wick("report", path).stdout
        self.assertRegex(text, "lost 120 events and 3 whole buffers.*--buffer")
        self.assertNotIn("-F", text)

    def test_cuts_and_damage(self):
        trace = machine()
        for time in range(1000):
            trace.sample(time, 11, APP)
        for compressed in False, True:
            whole = trace.bytes(compressed=compressed)
            for size in len(whole) // 2, len(whole) // 2 + 4099:
                info = self.wick_json("info", self.write("cut.etl", whole[:size]))
                self.assertTrue(300 < info["samples"] < 900, info["samples"])
                self.assertIn(f"cut short, at offset {size}", info["notes"][0])
        whole = trace.bytes()
        self.assertIn("cut short", self.notes(self.write("cut.etl", whole[:-8192])))
        self.assertEqual(self.notes(self.write("spare.etl", whole + bytes(16384))), "")
        info = self.wick_json("info", self.write("bad.etl", whole[:16384] + b"\7" * 80 + whole[16464:]))
        self.assertEqual(info["samples"], 1000 - (8192 - 72) // 32)
        self.assertIn("damaged, first at offset 16384", info["notes"][0])
        self.assertIn(
            "in its header", self.wick("info", self.write("head.etl", whole[:200]), status=1).stderr
        )


if __name__ == "__main__":
    harness.main()
