"""The sections on whether the stacks are whole and right."""

from collections import Counter
from collections.abc import Callable

from lab import ROOT, Command
from profilers import Profiler
from programs import PROGRAMS
from session import Figures, Session, medians
from stacks import Stack, Stacks, is_whole, percent
from verdicts import Table

TRUTH_TARGETS = {"split": 99.9, "handler": 99.9, "vdso": 99.9, "family": 99.9, "deep": 99, "fat": 99}
# Microseconds. The last ones are uneven, and 500 + 501 keeps step with the sampling.
PACES = [
    *((pace, pace) for pace in (10, 30, 100, 300, 1000, 2000, 5000, 10000, 20000, 50000, 100000)),
    (500, 501),
    (10, 1000),
    (100, 20000),
    (1000, 30000),
    (3000, 7000),
    (5000, 100000),
]
QUICK_PACES = [(100, 100), (20000, 20000), (1000, 30000)]
SLOW_PACE = 20000


def pooled_stacks(session: Session, command: Command) -> dict[str, Stacks]:
    """The samples of all rounds together, since a median would hide a rare fault."""
    results = session.compare(lambda profiler: profiler.stacks(profiler.record(command)))
    return {name: sum(rounds, Counter()) for name, rounds in results.items()}


def percents(pooled: dict[str, Stacks], predicate: Callable[[Stack], bool]) -> Figures:
    return {name: percent(stacks, predicate) for name, stacks in pooled.items()}


def whole_row(session: Session, table: Table, label: str, command: Command, target: float) -> None:
    whole = percents(pooled_stacks(session, command), is_whole)
    table.row(label, whole, [share >= target for share in session.wicks(whole)])


def whole_stacks(session: Session) -> None:
    table = session.verdicts.table(
        "Stacks that reach the thread's first frame, %", "at least 99.9; 99 for deep and fat", session.names
    )
    for name, make_command in PROGRAMS.items():
        with session.verdicts.attempt(name):
            whole_row(session, table, name, make_command(session.lab), 99.9)
    for mode, target in TRUTH_TARGETS.items():
        with session.verdicts.attempt(f"truth {mode}"):
            command: Command = [session.lab.workload("truth"), mode, "0.3" if session.lab.quick else "2"]
            whole_row(session, table, f"truth {mode}", command, target)


def has_wrong_caller(stack: Stack) -> bool:
    return ("caller_a" in stack and "leaf_b" in stack) or ("caller_b" in stack and "leaf_a" in stack)


def turns(session: Session) -> None:
    program = session.lab.compile(ROOT / "tests" / "programs" / "turns.c")
    table = session.verdicts.table(
        "Two callers taking turns over a deep middle (turns in µs), % of stacks",
        "at most 0.1 wrong; at least 80 whole from 20 ms a turn",
        session.names,
    )
    for a, b in QUICK_PACES if session.lab.quick else PACES:
        with session.verdicts.attempt(f"turns {a} {b}"):
            pooled = pooled_stacks(session, [program, str(a), str(b), "1" if session.lab.quick else "2"])
            wrong, whole = percents(pooled, has_wrong_caller), percents(pooled, is_whole)
            table.row(f"{a} and {b}: wrong", wrong, [share <= 0.1 for share in session.wicks(wrong)])
            table.row(
                f"{a} and {b}: whole",
                whole,
                [share >= 80 for share in session.wicks(whole)] if min(a, b) >= SLOW_PACE else None,
            )


def shares(session: Session, allowed: int = 2) -> None:
    command: Command = [session.lab.workload("truth"), "split", "1" if session.lab.quick else "3"]
    callers = "half", "third", "fifth"

    def errors(profiler: Profiler) -> Figures:
        recording = profiler.record(command)
        stacks, truths = profiler.stacks(recording), recording.run.truths()
        total = sum(truths[f"{caller}_s"] for caller in callers)
        return {
            caller: abs(percent(stacks, lambda stack: caller in stack) - 100 * truths[f"{caller}_s"] / total)
            for caller in callers
        }

    results = session.compare(errors)
    table = session.verdicts.table(
        "Distance from the shares that `truth split` prints, points", f"at most {allowed}", session.names
    )
    for caller in callers:
        error = medians(results, lambda errors: errors[caller])
        table.row(caller, error, [points <= allowed for points in session.wicks(error)])
