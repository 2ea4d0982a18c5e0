"""What is measured of every language runtime: names, whole stacks, the hottest functions and the slowdown."""

import statistics
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lab import Command, Unavailable
from profilers import Profiler, Wick
from session import Session, interleave, medians
from stacks import Stack, Stacks, percent
from stacks import is_whole as reaches_first_frame
from verdicts import LABEL_WIDTH

UNNAMED = "[unnamed]"
BARE, NATIVE = "bare", "no runtimes"
HOTTEST, NEAR_HOTTEST = 5, 10
LEAST_SHARE, MOST_SLOWDOWN = 99, 5  # per cent


@dataclass
class Subject:
    """A real program in one runtime."""

    name: str
    command: Command
    # A stack's innermost function of the language, spelled as the peers do. UNNAMED if it has no name, and
    # None if only the runtime's own code ran.
    user_function: Callable[[Stack], str | None]
    # By the name of a profiler: runs the program under it, and gives the self weight of each function.
    peers: Mapping[str, Callable[[], Mapping[str, float]]]
    differences: str = ""  # why the peers' shares differ from wick's
    is_whole: Callable[[Stack], bool] = reaches_first_frame
    is_peer_biased: bool = False  # its self times are shown, but are no standard


@dataclass
class Outcome:
    seconds: float  # of the program alone
    stacks: Stacks


class NativeWick(Wick):
    """Shows what sampling costs without the support for runtimes."""

    def recorder(self, rate: int, path: Path) -> Command:
        *options, dashes = super().recorder(rate, path)
        return [*options, "--no-runtimes", dashes]


def run_bare(session: Session, command: Command) -> Outcome:
    return Outcome(session.lab.run(command).wall, Counter())


def run_recorded(profiler: Profiler, command: Command) -> Outcome:
    recording = profiler.record_timed(command)
    return Outcome(recording.run.wall - recording.added_wait, profiler.stacks(recording))


def usable_wicks(session: Session, subject: Subject) -> list[Profiler]:
    """The bare runs also warm the caches. An ordinary user may not be let into the runtime's folder."""
    usable: list[Profiler] = []
    wicks = [profiler for profiler in session.profilers if isinstance(profiler, Wick)]
    for profiler in wicks:
        try:
            session.lab.run(subject.command, ordinary=profiler.ordinary)
            usable.append(profiler)
        except Unavailable as reason:
            if not profiler.ordinary:
                raise
            print(f"{profiler.name} is left out: {reason}")
    return usable


def self_weights(subject: Subject, stacks: Stacks) -> Counter[str]:
    weights: Counter[str] = Counter()
    for stack, count in stacks.items():
        if function := subject.user_function(stack):
            weights[function] += count
    return weights


def shares(weights: Mapping[str, float]) -> dict[str, float]:
    """In per cent, largest first."""
    total = sum(weights.values())
    return {name: 100 * weights[name] / total for name in sorted(weights, key=lambda name: -weights[name])}


def show_quality(session: Session, subject: Subject, stacks: Mapping[str, Stacks]) -> None:
    table = session.verdicts.table(
        f"{subject.name}: shares of the samples, %", f"at least {LEAST_SHARE}", list(stacks), digits=1
    )
    weights = {name: self_weights(subject, stacks[name]) for name in stacks}
    named = {name: 100 - shares(own).get(UNNAMED, 0) if own else 0 for name, own in weights.items()}
    whole = {name: percent(stacks[name], subject.is_whole) for name in stacks}
    for label, figures in ("innermost function named", named), ("whole stacks", whole):
        table.row(label, figures, [figure >= LEAST_SHARE for figure in figures.values()])


def show_slowdown(session: Session, subject: Subject, outcomes: Mapping[str, list[Outcome]]) -> None:
    seconds = medians(outcomes, lambda outcome: outcome.seconds)
    bare = seconds.pop(BARE)
    slowdowns = {name: 100 * (seconds[name] / bare - 1) for name in seconds}
    noise = 100 * statistics.pstdev(outcome.seconds for outcome in outcomes[BARE]) / bare
    target = f"at most {MOST_SLOWDOWN}"
    table = session.verdicts.table(f"{subject.name}: slowdown, %", target, [*slowdowns, "noise"], digits=1)
    checks = [slowdown <= MOST_SLOWDOWN for name, slowdown in slowdowns.items() if name != NATIVE]
    table.row(f"of {bare:.2f} s", slowdowns | {"noise": noise}, checks)


def show_hottest(session: Session, subject: Subject, stacks: Mapping[str, Stacks]) -> None:
    columns = {name: shares(self_weights(subject, stacks[name])) for name in stacks}
    for peer, profile in subject.peers.items():
        with session.verdicts.attempt(peer):
            columns[peer] = shares(profile())
    peers = [peer for peer in subject.peers if peer in columns and not subject.is_peer_biased]
    table = session.verdicts.table(
        f"{subject.name}: self time of the hottest functions, %",
        "none"
        if subject.is_peer_biased
        else f"each of a peer's first {HOTTEST} is among wick's first {NEAR_HOTTEST}",
        list(columns),
        digits=1,
    )
    for function in dict.fromkeys(name for column in columns.values() for name in list(column)[:HOTTEST]):
        figures = {name: column.get(function, 0) for name, column in columns.items()}
        is_judged = any(function in list(columns[peer])[:HOTTEST] for peer in peers)
        checks = [function in list(columns[name])[:NEAR_HOTTEST] for name in stacks]
        table.row(function[-(LABEL_WIDTH - 1) :], figures, checks if is_judged else None)
    if subject.differences:
        print(subject.differences)


def measure(session: Session, subject: Subject) -> Mapping[str, Stacks]:
    """Returns the stacks that each wick recorded."""
    wicks = usable_wicks(session, subject)
    jobs = {profiler.name: partial(run_recorded, profiler, subject.command) for profiler in wicks}
    baselines = {
        BARE: partial(run_bare, session, subject.command),
        NATIVE: partial(run_recorded, NativeWick(session.lab, ordinary=False), subject.command),
    }
    outcomes = interleave(session.lab.rounds, jobs | baselines)
    stacks = {name: sum((outcome.stacks for outcome in outcomes[name]), Stacks()) for name in jobs}
    show_quality(session, subject, stacks)
    show_slowdown(session, subject, outcomes)
    show_hottest(session, subject, stacks)
    return stacks
