"""Usage: viewer_profiles.py FOLDER NAME... Writes each NAME.wick for the viewer's tests."""

import pathlib
import sys

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "cli"))

import events  # noqa: E402
import waiting  # noqa: E402
import zones  # noqa: E402
from profiles import CUT, JIT, KERNEL, LIBRARY, LOST, MS, Call, Sample, Thread  # noqa: E402
from profiles import calls, write_profile  # noqa: E402

folder = pathlib.Path(sys.argv[1])
MAIN, WORKER = Thread("app", 10, "app", 10), Thread("app", 10, "worker", 11)
HELPER = Thread("helper", 20, "helper", 20)


def write_run():
    """One second, in which memmove runs from 400 to 600 ms, and in the worker at the end."""
    source = folder / "app.c"
    source.write_text("".join(f"int line_{number}; // <b>{number}</b>\n" for number in range(1, 301)))

    def own(name, line, inlined=False):
        return Call(name, file=str(source), line=line, inlined=inlined)

    main = own("main", 5)
    memmove = Call("memmove", "libc.so.6", LIBRARY)
    read = (Call("fread", "libc.so.6", LIBRARY), Call("read", "libc.so.6", LIBRARY))
    phases = [
        (MAIN, 0, 250, (main, own("parse", 200))),
        (MAIN, 250, 300, (main, own("parse", 20))),
        (MAIN, 300, 400, (main, own("parse", 21), *read, Call("sys_read", "[kernel]", KERNEL))),
        (MAIN, 400, 600, (main, own("copy_rows", 40), memmove)),
        (MAIN, 600, 720, (main, own("walk", 60), own("walk", 60), own("walk", 61), own("mix", 70, True))),
        (WORKER, 500, 900, calls("work compress")),
        (WORKER, 900, 950, (*calls("work flush"), memmove)),
        (HELPER, 100, 180, calls("help")),
        (Thread("app", 10, "timer", 12), 10, 11, calls("tick")),
        (Thread("app", 10, "logger", 13), 20, 21, calls("log")),
    ]
    samples = [
        Sample(stack, thread=thread, time=(at + 1) * MS - 1, cpu=int(thread != MAIN))
        for thread, start, end, stack in phases
        for at in range(start, end)
    ]
    samples += [Sample(calls("deep"), time=at * MS, quality=CUT) for at in range(800, 830)]
    samples += [Sample((), time=at * MS, quality=LOST) for at in range(980, 1000)]
    samples.sort(key=lambda sample: sample.time)
    write_profile(folder / "run.wick", samples, {"command": "./app"}, ["a note about the run"], lost=20)


def write_crowd():
    threads = [Thread("pool", 1, f"worker-{tid}" if tid > 300 else "spare", tid) for tid in range(1, 80_001)]
    samples = [Sample(calls("main"), thread=thread, time=thread.tid * 1000) for thread in threads]
    write_profile(folder / "crowd.wick", samples)


def write_paused():
    samples = [
        Sample(calls("main first" if at < 100 else "main second"), time=(3 * at + 1) * MS)
        for at in range(200)
    ]
    write_profile(folder / "paused.wick", samples)


def write_hostile():
    name = "<img src=x onerror=alert(1)>'\"$(touch pwned)&"
    stack = (Call(name, "<script>alert(2)</script>", LIBRARY, "<u>.c", 1), Call("x" * 10_000))
    samples = [Sample(stack, thread=Thread(name, 1, name, 1), time=at * MS) for at in range(10)]
    write_profile(folder / "hostile.wick", samples, {"command": name}, [name])


def write_game():
    source = folder / "game.c"
    source.write_text('WICK_ZONE("frame");\nWICK_ZONE("physics");\nWICK_ZONE("draw");\n')
    zones.write_game(folder / "game.wick", str(source))


def write_compiled():
    samples = [Sample((Call("hot", "", JIT),), time=at * MS) for at in range(1, 100)]
    write_profile(folder / "compiled.wick", samples)


def write_benchmarks():
    spans = [("benchmark a", 0, 100), ("actual", 0, 100), ("benchmark b", 900, 990), ("actual", 900, 990)]
    marked = [zones.Zone(name, start * MS, end * MS, track=zones.IN_RECORDING) for name, start, end in spans]
    zones.write_zones(folder / "benchmarks.wick", marked, waiting.SAMPLES, waiting.SPANS)


def write_stopped():
    """The profile ends while the second benchmark warms up."""
    spans = [("benchmark a", 0, 9), ("actual", 1, 2), ("benchmark b", 10, 19), ("warmup", 11, 16)]
    marked = [zones.Zone(name, start * MS, end * MS, track=zones.IN_RECORDING) for name, start, end in spans]
    zones.write_zones(folder / "stopped.wick", marked, waiting.SAMPLES[:19], readings=[("b", MS)])


WRITERS = {
    "run": write_run,
    "paused": write_paused,
    "crowd": write_crowd,
    "hostile": write_hostile,
    "game": write_game,
    "compiled": write_compiled,
    "events": lambda: events.write_events(folder / "events.wick"),
    "waits": lambda: waiting.write(folder / "waits.wick", waiting.SPANS + waiting.IDLE),
    "deadlock": lambda: waiting.write(folder / "deadlock.wick", waiting.DEADLOCK, waiting.SAMPLES[:1]),
    "reused": lambda: waiting.write(folder / "reused.wick", waiting.REUSED, []),
    "benchmarks": write_benchmarks,
    "stopped": write_stopped,
    "empty": lambda: write_profile(folder / "empty.wick", []),
}
for name in sys.argv[2:]:
    WRITERS[name]()
