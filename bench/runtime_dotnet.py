""".NET: the SDK's C# compiler, beside EventPipe's own sample profiler."""

import re
import shutil
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from statistics import mean

import runtime_rows
from lab import Command, Lab, Unavailable
from session import Session
from stacks import Stack, Stacks, from_folded

NAME = ".NET, csc"
MAIN = "Microsoft.CodeAnalysis.CSharp.CommandLine.Program.Main"
BIAS = (
    "EventPipe samples a thread where it next lets itself be stopped, so polls and calls of the runtime lead."
)
LEAST_TOTAL, MOST_APART, LEAST_AGREEING = 5, 5, 90  # per cent
STUB = "[.NET stub]"
NAMELESS = re.compile(r"\[generated code\]|.*\.dll\+0x\w+")
PRECOMPILED = re.compile(r"(?!.*(\+0x\w+|_\[k\])$)[\w<].*\..*")
CLASS = """
public class Ledger{n}<T> where T : IComparable<T> {{
    readonly Dictionary<string, List<T>> rows = new();
    public IEnumerable<string> Busy(int least) =>
        rows.Where(row => row.Value.Count > least + {n}).OrderBy(row => row.Key).Select(row => $"{{row}}");
    public async Task<int> Add(string key, T value) {{
        if (!rows.TryGetValue(key, out var row)) rows[key] = row = new List<T>();
        foreach (var known in row) if (known.CompareTo(value) > 0) await Task.Yield();
        return key switch {{ "a" or "b" => {n}, {{ Length: > 3 }} => row.Count, _ => -1 }};
    }}
}}"""


def compiler_command(lab: Lab) -> Command:
    """With a copy of the installation's parts that any user can read."""
    root = lab.build / "conda" / "dotnet" / "lib" / "dotnet"
    if not root.exists():
        raise Unavailable("no .NET in build/conda: `tools/setup bench` installs it with micromamba")
    copy = lab.folder / "dotnet"
    for part in "host", "shared/Microsoft.NETCore.App":
        shutil.copytree(root / part, copy / part)
    shutil.copytree(next(root.glob("sdk/*/Roslyn/bincore")), copy / "compiler")
    shutil.copytree(next(root.glob("packs/Microsoft.NETCore.App.Ref/*/ref/*")), copy / "references")
    usings = "".join(
        f"using System{space};" for space in ("", ".Collections.Generic", ".Linq", ".Threading.Tasks")
    )
    source = lab.write("Ledgers.cs", usings + "".join(CLASS.format(n=n) for n in range(300)))
    references = [f"-r:{path}" for path in (copy / "references").glob("*.dll")]
    host = Path(shutil.copy(root / "dotnet", copy))
    settings = ["env", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", "DOTNET_gcServer=0"]
    options = "-nologo", "-o", "-parallel-", "-t:library"
    return [*settings, host, copy / "compiler" / "csc.dll", *options, *references, source]


def innermost_method(stack: Stack) -> str | None:
    """None if it was waiting for native code, which the runtime's sampler does not count as its time."""
    is_running = True
    for frame in reversed(stack):
        name = frame.removesuffix("_[j]")
        if NAMELESS.fullmatch(name):
            return runtime_rows.UNNAMED
        if name != STUB and (name != frame or PRECOMPILED.fullmatch(name)):
            return name if is_running else None
        is_running &= name == STUB
    return None


def sample_with_event_pipe(lab: Lab, command: Command) -> Stacks:
    trace = lab.home() / "own.nettrace"
    providers = "Microsoft-DotNETCore-SampleProfiler:0:5"
    settings = f"DOTNET_EventPipeOutputPath={trace}", f"DOTNET_EventPipeConfig={providers}"
    lab.run(["env", "DOTNET_EnableEventPipe=1", *settings, *command])
    return from_folded(lab.output([lab.wick, "export", trace, "--format", "folded"]))


def total_shares(stacks: Stacks) -> dict[str, float]:
    """Of the compiler's own methods, in per cent of its main thread, which never waits."""
    totals: Counter[str] = Counter()
    for stack, count in stacks.items():
        methods = {frame.removesuffix("_[j]") for frame in stack if frame.startswith("Microsoft.C")}
        totals.update(dict.fromkeys(methods, count) if MAIN in methods else {})
    return {method: 100 * total / totals[MAIN] for method, total in totals.items()}


def show_totals(session: Session, recorded: Mapping[str, Stacks], sampled: Stacks) -> None:
    hot = {method: share for method, share in total_shares(sampled).items() if share >= LEAST_TOTAL}
    table = session.verdicts.table(
        f"{NAME}: the {len(hot)} methods to which EventPipe gives at least {LEAST_TOTAL}% in total",
        f"at least {LEAST_AGREEING}",
        list(recorded),
        digits=1,
    )
    agreeing = {}
    for name, stacks in recorded.items():
        own = total_shares(stacks)
        agreeing[name] = 100 * mean(abs(own.get(method, 0) - hot[method]) <= MOST_APART for method in hot)
    table.row(
        f"% within {MOST_APART} points", agreeing, [part >= LEAST_AGREEING for part in agreeing.values()]
    )


def measure(session: Session) -> None:
    command = compiler_command(session.lab)
    sampled = sample_with_event_pipe(session.lab, command)
    peers = {"EventPipe": lambda: runtime_rows.self_weights(subject, sampled)}
    subject: runtime_rows.Subject = runtime_rows.Subject(
        NAME, command, innermost_method, peers, BIAS, is_peer_biased=True
    )
    show_totals(session, runtime_rows.measure(session, subject), sampled)
