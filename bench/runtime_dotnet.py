""".NET: the SDK's C# compiler, beside EventPipe's own sample profiler."""

import re
import shutil
from collections import Counter
from functools import partial
from pathlib import Path

import runtime_rows
from lab import Command, Lab, Unavailable
from session import Session
from stacks import Stack, from_folded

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
    source = lab.write("Ledgers.cs", usings + "".join(CLASS.format(n=n) for n in range(600)))
    references = [f"-r:{path}" for path in (copy / "references").glob("*.dll")]
    host = Path(shutil.copy(root / "dotnet", copy))
    settings = ["env", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1"]
    return [
        *settings,
        host,
        copy / "compiler" / "csc.dll",
        "-nologo",
        "-o",
        "-t:library",
        *references,
        source,
    ]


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


def sample_with_event_pipe(lab: Lab, command: Command) -> Counter[str]:
    trace = lab.home() / "own.nettrace"
    providers = "Microsoft-DotNETCore-SampleProfiler:0:5"
    settings = f"DOTNET_EventPipeOutputPath={trace}", f"DOTNET_EventPipeConfig={providers}"
    lab.run(["env", "DOTNET_EnableEventPipe=1", *settings, *command])
    weights: Counter[str] = Counter()
    for stack, count in from_folded(lab.output([lab.wick, "export", trace, "--format", "folded"])).items():
        if stack and (method := innermost_method(stack)):
            weights[method] += count
    return weights


def measure(session: Session) -> None:
    command = compiler_command(session.lab)
    peers = {"EventPipe": partial(sample_with_event_pipe, session.lab, command)}
    runtime_rows.measure(session, runtime_rows.Subject(".NET, csc", command, innermost_method, peers))
