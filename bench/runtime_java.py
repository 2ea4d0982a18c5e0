"""Java: javac compiles its own type checker, beside the JDK's Flight Recorder."""

import json
import re
import zipfile
from collections import Counter
from pathlib import Path

import runtime_rows
from lab import Command, Lab, Unavailable, find_program
from session import Session
from stacks import Stack

UNNAMED = "[unknown Java code]_[j]", "[generated code]_[j]"
METHOD = re.compile(r"((?:com|java|javax|jdk|sun)\.\S+?)(_\[j\])?")
MODULE = "jdk.compiler"
EVERY_MILLISECOND = """<?xml version="1.0"?>
<configuration version="2.0"><event name="jdk.ExecutionSample">
<setting name="enabled">true</setting><setting name="period">1 ms</setting>
</event></configuration>
"""
DIFFERENCES = (
    "Flight Recorder drops a sample that it cannot walk, as in a prologue, so short methods weigh less.\n"
    "It also counts a thread that waits for a CPU. javac's profile is flat, so ranks differ by chance too."
)


def unpack_source(lab: Lab, home: Path) -> Path:
    """Returns a file that lists the sources."""
    if not (home / "lib" / "src.zip").exists():
        raise Unavailable("the JDK has no src.zip; Debian's is in openjdk-17-source")
    with zipfile.ZipFile(home / "lib" / "src.zip") as archive:
        names = [
            name for name in archive.namelist() if re.fullmatch(rf"{MODULE}/.*/javac/comp/.*\.java", name)
        ]
        archive.extractall(lab.folder / "java", names)
    return lab.write("java-sources", "".join(f"{lab.folder / 'java' / name}\n" for name in names))


def plain_name(name: str) -> str:
    return re.sub(r"(?<=\$\$Lambda)\$\d+|[+/.]0x[0-9a-f]+([./]\d+)?", "", name).replace("/", ".")


def user_function(stack: Stack) -> str | None:
    """Only of time in Java code itself, which is all that Flight Recorder samples."""
    generated = [frame for frame in stack if frame in UNNAMED or METHOD.fullmatch(frame)]
    if generated and generated[-1] in UNNAMED:
        return runtime_rows.UNNAMED
    method = METHOD.fullmatch(stack[-1]) if stack else None
    return method[1] if method else None


def flight_recorder(lab: Lab, home: Path, command: Command) -> Counter[str]:
    recording, settings = lab.folder / "javac.jfr", lab.write("samples.jfc", EVERY_MILLISECOND)
    flags = "UnlockDiagnosticVMOptions", "DebugNonSafepoints"
    start = f"-J-XX:StartFlightRecording=settings={settings},filename={recording}"
    lab.run([command[0], *(f"-J-XX:+{flag}" for flag in flags), start, *command[1:]])
    printed = lab.output([home / "bin" / "jfr", "print", "--json", "--stack-depth", "1", recording])
    stacks = (event["values"].get("stackTrace") for event in json.loads(printed)["recording"]["events"])
    methods = (stack["frames"][0]["method"] for stack in stacks if stack and stack["frames"])
    return Counter(f"{plain_name(method['type']['name'])}.{method['name']}" for method in methods)


def measure(session: Session) -> None:
    lab = session.lab
    javac = find_program("javac").resolve()
    home = javac.parents[1]
    sources = unpack_source(lab, home)
    patch = f"{MODULE}={lab.folder / 'java' / MODULE}"
    command: Command = [
        javac,
        "-nowarn",
        "-proc:none",
        "--patch-module",
        patch,
        "-d",
        "classes",
        f"@{sources}",
    ]
    peers = {"JFR": lambda: flight_recorder(lab, home, command)}
    runtime_rows.measure(session, runtime_rows.Subject("javac", command, user_function, peers, DIFFERENCES))
