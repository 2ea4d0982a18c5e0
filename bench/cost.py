"""The sections on what recording costs."""

import os
from collections.abc import Callable

from lab import ROOT, Command
from profilers import Profiler, Recording, Samply, Wick
from programs import PROGRAMS
from session import Figures, Session, medians

COSTS: dict[str, Callable[[Recording], float]] = {
    "The profiler's own CPU time, ms": lambda recording: recording.run.own_cpu * 1e3,
    "The wait added before and after the command, ms": lambda recording: recording.added_wait * 1e3,
    "The file's size with symbols (perf: without), KB": lambda recording: recording.size / 1e3,
}
STALL_KILOBYTES = 1, 8, 28, 64, 256, 1024
LEVEL_TIME = 1.1  # the factor within which two timings count as level
LEVEL_MEMORY = 1.1


def overhead(session: Session) -> None:
    results = {}
    for name, make_command in PROGRAMS.items():
        with session.verdicts.attempt(name):
            command = make_command(session.lab)
            results[name] = session.compare(lambda profiler: profiler.record_timed(command))
    for title, cost in COSTS.items():
        table = session.verdicts.table(
            title, "at most 0.5 × samply's", [*session.names, "× samply", "× perf"]
        )
        for name, recordings in results.items():
            figures = medians(recordings, cost)
            worse = max(session.wicks(figures))
            ratios = {f"× {peer}": worse / figures[peer] for peer in ("samply", "perf") if peer in figures}
            table.row(name, figures | ratios, [ratios["× samply"] <= 0.5] if "× samply" in ratios else [])


def stall_sizes(session: Session) -> tuple[int, ...]:
    return STALL_KILOBYTES[::2] if session.lab.quick else STALL_KILOBYTES


def median_gaps(session: Session, kilobytes: int) -> Figures:
    # Each frame has about 32 bytes of its own beside its array.
    seconds = "0.3" if session.lab.quick else "1"
    command: Command = [session.lab.workload("stall"), str(kilobytes * 4), "224", seconds]
    return medians(
        session.compare(lambda profiler: profiler.record(command, rate=4000)),
        lambda recording: recording.run.truths()["median_gap_us"],
    )


def allowed_gap(peers_gap: float, kilobytes: int) -> float:
    return peers_gap * LEVEL_TIME + 0.1 * max(0, kilobytes - 32)


def stall(session: Session) -> None:
    table = session.verdicts.table(
        "Time that a sample takes from the program, µs",
        f"at most {LEVEL_TIME} × samply's, plus 0.1 for each KB of stack above 32",
        [*session.names, "allowed"],
    )
    for kilobytes in stall_sizes(session):
        gaps = median_gaps(session, kilobytes)
        checks = []
        if Samply.name in gaps:
            gaps["allowed"] = allowed_gap(gaps[Samply.name], kilobytes)
            checks = [gap <= gaps["allowed"] for gap in session.wicks(gaps)]
        table.row(f"{kilobytes} KB of stack", gaps, checks)


def lost_samples(session: Session) -> None:
    cores = len(os.sched_getaffinity(0))
    table = session.verdicts.table(
        f"Samples lost at 10 kHz with all {cores} cores busy, in all rounds", "none", session.names, digits=0
    )
    on_every_core = f'for i in $(seq {cores}); do (mkdir -p $i && cd $i && exec "$@") & done; wait'
    commands: dict[str, Callable[[], Command]] = {
        "truth split": lambda: [session.lab.workload("truth"), "split", "0.3" if session.lab.quick else "2"],
        "truth deep": lambda: [session.lab.workload("truth"), "deep", "0.3" if session.lab.quick else "2"],
        "g++": lambda: PROGRAMS["g++"](session.lab),
    }
    for name, make_command in commands.items():
        with session.verdicts.attempt(name):
            command: Command = ["sh", "-c", on_every_core, "sh", *make_command()]
            results = session.compare(lambda profiler: profiler.lost(profiler.record(command, rate=10000)))
            lost = {name: sum(rounds) for name, rounds in results.items()}
            table.row(name, lost, [count == 0 for count in session.wicks(lost)])


def memory(session: Session) -> None:
    short, long = (1, 10) if session.lab.quick else (60, 600)
    steady = (
        "import json, time\nend = time.monotonic() + {}\nwhile time.monotonic() < end:\n"
        "    json.loads(json.dumps(sorted(map(str, range(2000)))))"
    )
    # perf would write 40 GB in ten minutes.
    session = Session(
        session.lab, [one for one in session.profilers if isinstance(one, Wick | Samply)], session.verdicts
    )

    def sizes(profiler: Profiler, seconds: int) -> dict[str, float]:
        command: Command = [PROGRAMS["python3"](session.lab)[0], "-c", steady.format(seconds)]
        run = profiler.record(command, watch_memory=True).run
        return {"peak": run.peak_resident / 1e6, "final": run.resident[-1] / 1e6}

    before = session.compare(lambda profiler: sizes(profiler, short), rounds=1)
    after = session.compare(lambda profiler: sizes(profiler, long), rounds=1)
    table = session.verdicts.table(
        "The recorder's resident memory under a steady program, MB",
        f"level: the longer run at most {LEVEL_MEMORY} × the shorter",
        session.names,
    )
    for kind in "peak", "final":
        first, second = (medians(results, lambda sizes: sizes[kind]) for results in (before, after))
        growth = {name: second[name] / first[name] for name in first.keys() & second.keys()}
        table.row(f"{kind}, {short} s", first)
        table.row(f"{kind}, {long} s", second)
        table.row(f"{kind}, ratio", growth, [ratio <= LEVEL_MEMORY for ratio in session.wicks(growth)])


def flight_memory(session: Session) -> None:
    lab = session.lab
    seconds = 30 if lab.quick else 600
    churn = lab.compile(ROOT / "tests" / "programs" / "churn.c")
    table = session.verdicts.table(
        f"The most resident memory over {seconds} s of ever new stacks, threads, processes and files, MB",
        f"level: with --last, the last quarter at most {LEVEL_MEMORY} × the third",
        ["first", "second", "third", "last"],
    )
    runs: list[tuple[str, list[str], int]] = [
        ("--last 2s", ["--last", "2s"], seconds),
        ("without, a tenth as long", [], seconds // 10),
    ]
    for label, options, length in runs:
        sizes = lab.run([lab.wick, "record", *options, "--", churn, str(length)], watch_memory=True).resident
        quarter = len(sizes) // 4
        most = [max(sizes[start:][:quarter]) / 1e6 for start in range(0, 4 * quarter, quarter)]
        table.row(
            label, dict(zip(table.columns, most)), [most[3] <= LEVEL_MEMORY * most[2]] if options else None
        )
