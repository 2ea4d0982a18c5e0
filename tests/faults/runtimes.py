"""Faults while wick records Java, Node.js or .NET, whose memory, breakpoints and sockets it uses."""

import shutil
import signal
import subprocess
from pathlib import Path

import dotnet
import harness
import recording
from sandbox import DISK, TOOLS, WICK, Sandbox, wait_until

SCRIPT = """
console.log("ready");
const timer = setInterval(() => JSON.parse(JSON.stringify(Array(20000).fill({ a: "b" }))), 5);
process.stdin.on("end", () => clearInterval(timer)).resume();
"""
# Each says "ready", works until its input ends, and then has this status.
PROGRAMS = [
    (["java", "-Xmx32m", "-cp", TOOLS, "Truth", "30", "garbage", "attended"], 0),
    (["node", "-e", SCRIPT], 0),
    ([TOOLS / "net" / "dotnet", TOOLS / "net" / "Shop.dll", "serve"], 7),
]


def prepare(tools: Path) -> None:
    harness.check(harness.run(["javac", "-d", tools, harness.PROGRAMS / "Truth.java"]))
    shutil.copytree(dotnet.shop()[0].parent, tools / "net")


def upset_runtime(box: Sandbox) -> None:
    dice = box.dice
    command, status = dice.choice(PROGRAMS)
    command = ["sh", "-c", '"$@"; echo "ended with $?"', "sh", *command]
    recorder = dice.choice(["ptrace", "perf"] + ["bpf"] * recording.can_load_bpf())
    ordinary = recorder != "bpf" and recording.PARANOIA <= 2 and dice.random() < 0.6
    words = [WICK, "record", "--recorder", recorder, "-o", "run.wick"]
    is_attached = dice.random() < 0.4
    first = box.start(
        "log", *[*words, "--"] * (not is_attached), *command, ordinary=ordinary, stdin=subprocess.PIPE
    )
    wick = first
    if is_attached or dice.random() < 0.5:
        wait_until(lambda: "ready\n" in box.log("log"), "the program starts")
    else:
        wait_until(lambda: any("(sh)" in line for line in box.tasks()), "the command starts")
    if is_attached:
        program = Path(f"/proc/{first.pid}/task/{first.pid}/children").read_text().strip()
        target = ["-a"] if recorder != "ptrace" and not ordinary and dice.random() < 0.5 else ["-p", program]
        wick = box.start("wick", *words, *target, ordinary=ordinary)
        wait_until(lambda: "wick: recording" in box.log("wick"), "wick attaches")

    box.pause(1.5)
    upsets = dice.choice([[], [signal.SIGSTOP], [signal.SIGKILL], [signal.SIGSTOP, signal.SIGKILL]])
    for number in upsets:
        box.send(wick.pid, number)
        box.pause(1)
    wait_until(lambda: "ready\n" in box.log("log"), "the program starts")
    first.stdin.close()
    wait_until(lambda: "ended with" in box.log("log"), "the program ends")
    assert f"ended with {status}\n" in box.log("log"), "the program was harmed"

    is_killed = signal.SIGKILL in upsets
    box.send(wick.pid, signal.SIGCONT)
    if "-a" in wick.args:
        box.send(wick.pid, signal.SIGINT)
    assert box.status(wick.pid) == (-signal.SIGKILL if is_killed else 0)
    box.expect_no_process()
    assert is_killed or box.wick("info", DISK / "run.wick").returncode == 0, "there is no profile"
    if is_killed:
        box.tidy(ordinary)
    for folder in Path("/tmp").glob("hsperfdata_*"):  # Java's own
        folder.rmdir()
    box.expect_files("run.wick", may_have_draft=is_killed)


FAULTS = [upset_runtime]
