"""A jitdump, beside perf inject: Node.js, left to its own flag, runs the TypeScript compiler's parser."""

from collections import Counter
from pathlib import Path

from lab import ROOT, Lab, Unavailable, find_program
from session import Session, interleave, medians
from stacks import Stacks, from_folded, from_perf_script, is_whole, percent

SCRIPT = """
const ts = require(process.argv[2]);
const text = require("fs").readFileSync(process.argv[2] + "/lib/lib.dom.d.ts", "utf8");
for (let i = 0; i < 4; i++) ts.createPrinter().printFile(ts.createSourceFile("a.ts", text, 99, true));
"""
LEAST_SHARE = 99  # per cent
UNNAMED = "[generated code]_[j]", "[replaced code]_[j]", "[unknown]"


def run_wick(lab: Lab, command: list[str | Path]) -> tuple[float, Stacks]:
    output = lab.folder / "jitdump.folded"
    seconds = lab.run([lab.wick, "record", "--no-runtimes", "-o", "jit.wick", "--", *command]).wall
    seconds += lab.run([lab.wick, "export", "--format", "folded", "jit.wick"], output=output).wall
    return seconds, from_folded(output.read_text())


def run_perf(lab: Lab, command: list[str | Path]) -> tuple[float, Stacks]:
    perf, output = find_program("perf"), lab.folder / "jitdump.script"
    record = "record -o jit.data -e cpu-clock -F 999 -k mono -g".split()
    seconds = lab.run([perf, *record, *command]).wall
    seconds += lab.run([perf, "inject", "--jit", "-i", "jit.data", "-o", "injected.data"]).wall
    seconds += lab.run([perf, "script", "-i", "injected.data", "-F", "tid,ip,sym"], output=output).wall
    return seconds, from_perf_script(output.read_text(errors="replace"))


def measure(session: Session) -> None:
    lab, typescript = session.lab, ROOT / "node_modules" / "typescript"
    if not typescript.exists():
        raise Unavailable("node_modules is absent")
    command: list[str | Path] = [
        find_program("node"),
        "--perf-prof",
        lab.write("parse.js", SCRIPT),
        typescript,
    ]
    jobs = {
        "wick": lambda: run_wick(lab, command),
        "perf inject": lambda: run_perf(lab, command),
        "bare": lambda: (lab.run(command).wall, Stacks()),
    }
    results = interleave(min(lab.rounds, 3), jobs)
    for litter in [*lab.home().glob("jit-*.dump"), *lab.home().glob("jitted-*.so")]:
        litter.unlink()
    seconds = medians(results, lambda result: result[0])
    bare = seconds.pop("bare")
    stacks = {
        name: sum((result[1] for result in results[name]), Counter[tuple[str, ...]]()) for name in seconds
    }

    table = session.verdicts.table(
        "A jitdump from Node.js", f"{LEAST_SHARE}%; half of perf's time", list(seconds)
    )
    named = {
        name: percent(own, lambda stack: not stack or stack[-1] not in UNNAMED)
        for name, own in stacks.items()
    }
    table.row("innermost frame named, %", named, [named["wick"] >= LEAST_SHARE])
    whole = percent(stacks["wick"], is_whole)
    table.row("whole stacks, %", {"wick": whole}, [whole >= LEAST_SHARE])
    added = {name: figure - bare for name, figure in seconds.items()}
    table.row(f"seconds added to {bare:.1f}", added, [added["wick"] <= added["perf inject"] / 2])
