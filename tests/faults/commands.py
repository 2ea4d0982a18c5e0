"""Faults during the commands that read a profile, and during `wick bench`."""

import contextlib
import json
import os
import resource
import signal
import socket
import subprocess

import sandbox
import viewing
from sandbox import DISK, TOOLS, WICK, wait_until

OLD = b"the previous output"
INPUTS = ["large.wick", "large.wick", "large.folded", "large.pb.gz"]
OUTPUTS = ["out.svg", "out.folded", "out.pb.gz", "out.wick", "out.html", "out.csv", "out.speedscope.json"]


def disturb(box, pid, *more):
    """Does one bad thing to a process, and returns the statuses that it may now end with, besides 0."""
    faults = ["kill", "end", "stop", "disk", "size", "descriptors", *more]
    fault = box.dice.choice(faults + ["memory", "tasks"] * (not sandbox.SANITIZED))
    if fault in ("kill", "end"):
        number = signal.SIGKILL if fault == "kill" else box.dice.choice([signal.SIGINT, signal.SIGTERM])
        box.send(pid, number)
        return [-number, 1]
    if fault == "stop":
        box.stop_for_a_while(box.dice.choice([pid, -pid]), 0.3)
        return []
    if fault == "disk":
        box.fill(DISK, box.dice.randrange(3))
    elif fault == "size":
        box.limit(pid, resource.RLIMIT_FSIZE, box.dice.randrange(2000, 9000))
        return [1, -signal.SIGXFSZ]
    elif fault == "descriptors":
        box.take_descriptors(pid)
    elif fault == "memory":
        box.take_memory(pid)
        return [1, -signal.SIGSEGV]  # a stack that cannot grow
    elif fault == "tasks":
        box.limit_tasks(1)
    else:
        box.tell("the input is cut short")
        os.truncate(DISK / "input", box.dice.randrange(20000))
    return [1]


def await_main(box, pid):
    """Until then, a fault would meet the loader and not wick."""

    def has_begun():
        with contextlib.suppress(OSError):
            return len(os.listdir(f"/proc/{pid}/fd")) > 4

    wait_until(lambda: has_begun() or box.has_ended(pid), "wick begins")


def expect_status(box, pid, failures):
    status = box.status(pid)
    assert status in (0, *failures), f"wick's status is {status}"
    assert status <= 0 or "wick: " in box.log("log"), "wick failed without a word"
    box.expect_no_process()
    return status


def convert(box):
    output = box.dice.choice(OUTPUTS)
    command = "flame" if output == "out.svg" else "export"
    box.put("input", (TOOLS / box.dice.choice(INPUTS)).read_bytes())
    box.put(output, OLD)
    pid = box.start("log", WICK, command, "input", "-o", output, ordinary=box.dice.random() < 0.5).pid
    await_main(box, pid)
    box.pause(0.05)
    failures = disturb(box, pid, "input", "input")
    status = expect_status(box, pid, failures)
    box.expect_files("input", output, may_have_draft=status < 0)
    written = (DISK / output).read_bytes()
    assert written == OLD if status > 0 else written != OLD or status < 0, "the status does not fit the file"
    if written != OLD and output not in ("out.svg", "out.csv"):
        result = box.wick("info", output)
        assert result.returncode == 0, f"the output does not open: {result.stderr}"


def convert_into_pipe(box):
    words = box.dice.choice([["flame"], ["report", "--tree"], ["export", "--format", "folded"]])
    words.append(TOOLS / box.dice.choice(INPUTS))
    wick = box.start("log", WICK, *words, stdout=subprocess.PIPE)
    first = wick.stdout.read(box.dice.randrange(9000))
    box.stop_for_a_while(wick.pid, 0.2)
    if box.dice.random() < 0.5:
        wick.stdout.close()
        expect_status(box, wick.pid, [-signal.SIGPIPE])
    else:
        whole = first + wick.stdout.read()
        expect_status(box, wick.pid, [])
        assert whole.decode() == box.wick(*words).stdout, "a slow reader got something else"
    box.expect_files()


def serve(box):
    box.put("input", (TOOLS / box.dice.choice(INPUTS)).read_bytes())
    wick = box.start("log", WICK, "view", "--no-open", "input", stdout=subprocess.PIPE, text=True)
    viewer = viewing.Viewer(wick, wick.stdout.readline())
    question = f"GET {viewer.path('functions', limit=1000)} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    box.pause(0.1)
    failures = disturb(box, wick.pid, "input", "input")
    # Pages that go away or stall, at any point of a request.
    with contextlib.ExitStack() as stalled, contextlib.suppress(OSError if failures else ()):
        for _ in range(box.dice.randrange(1, 40)):
            connection = stalled.enter_context(socket.create_connection(viewer.address))
            connection.sendall(question[: box.dice.choice([None, box.dice.randrange(len(question))])])
            if box.dice.random() < 0.5:
                connection.close()
    if not failures:
        assert viewer.loaded()["state"] == "ready"
        assert viewer.self_weights(), "the server gives no answer"
    box.pause(0.2)
    box.send(wick.pid, signal.SIGTERM)
    expect_status(box, wick.pid, failures)
    box.expect_files("input")


def benchmark(box):
    output = box.dice.choice(["out.wick", "out.json"])
    box.put(output, OLD)
    words = ["bench", "--runs", "12", "--warmup", "1", "-o", output, "sleep 0.005"]
    ordinary = box.dice.random() < 0.5
    pid = box.start("log", WICK, *words, ordinary=ordinary).pid
    await_main(box, pid)
    box.pause(0.6)
    if box.dice.random() < 0.25:  # one of wick's helpers, or the command
        others = [int(name) for name in os.listdir("/proc") if name.isdigit() and int(name) > pid]
        box.send(box.dice.choice(others or [pid]), signal.SIGKILL)
        failures = [1, -signal.SIGKILL]
    else:
        failures = disturb(box, pid)
    status = expect_status(box, pid, failures)
    kept = [path.read_bytes() for path in (DISK / output, DISK / f"{output}.old") if path.exists()]
    assert OLD in kept or status <= 0 or output != "out.wick", "the previous result is lost"
    if kept[0] != OLD and output == "out.json":
        json.loads(kept[0])
    elif kept[0] != OLD:
        result = box.wick("info", output)
        assert result.returncode == 0, f"the output does not open: {result.stderr}"
    box.tidy(ordinary)
    box.expect_files(output, f"{output}.old", "profile.wick", may_have_draft=status < 0)


FAULTS = [convert, convert, convert_into_pipe, serve, benchmark]
