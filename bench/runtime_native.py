"""Zig and Rust, each on a compiler written in it, beside perf: neither has a profiler of its own."""

import json
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import programs
import runtime_go
import runtime_rows
from lab import ROOT, Command, Lab, Unavailable, find_program
from profilers import RATE
from runtime_rows import Subject
from session import Session
from stacks import Stack

DIFFERENCES = "perf takes its own samples, and wick names them, so that both spell functions alike."


def packaged(lab: Lab, folder: str, name: str) -> Path:
    program = lab.build / "conda" / folder / "bin" / name
    if not program.exists():
        raise Unavailable(f"{name} is not in build/conda; `tools/setup bench` installs it")
    return program


def user_function(stack: Stack) -> str | None:
    """Time in the kernel is left out, since only root sees it."""
    return None if stack and stack[-1].endswith("_[k]") else runtime_go.user_function(stack)


def by_perf(lab: Lab, command: Command) -> Mapping[str, float]:
    path = lab.home() / "perf.data"
    lab.run(
        [find_program("perf"), "record", "-e", "cpu-clock:u", "-F", str(4 * RATE), "-o", path, "--", *command]
    )
    rows = json.loads(lab.output([lab.wick, "report", path, "--json"]))["rows"]
    return {row["name"]: row["self"] for row in rows}


def measure(session: Session, name: str, command: Command) -> None:
    peers = {"perf": partial(by_perf, session.lab, command)}
    runtime_rows.measure(session, Subject(name, command, user_function, peers, DIFFERENCES))


def measure_zig(session: Session) -> None:
    """The packaged compiler is stripped, so its front end is built here, once."""
    lab = session.lab
    zig, program = packaged(lab, "zig", "zig"), lab.build / "zig-front-end"
    if not program.exists():
        source = ROOT / "bench" / "zig_front_end.zig"
        lab.run([zig, "build-exe", "-O", "ReleaseFast", f"-femit-bin={program}", source])
    library = (zig.parents[1] / "lib" / "zig" / "std").resolve()
    sources = sorted(library.glob("*.zig")) * programs.amount(lab, 12)
    measure(session, "Zig's front end", [shutil.copy(program, lab.folder), *sources])


def measure_rust(session: Session) -> None:
    """Debian's compiler is stripped. Most of an optimized build is LLVM's work, so this one only checks."""
    lab = session.lab
    source = programs.rust_source(lab, programs.amount(lab, 250))
    measure(session, "rustc", [packaged(lab, "rust", "rustc"), "--crate-type=lib", "--emit=metadata", source])
