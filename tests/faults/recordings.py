"""Faults during `wick record`. Each is a function of a Recording, whose target and wick both run."""

import json
import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import recording
import sandbox
from sandbox import DISK, TOOLS, WICK, wait_until

OLD = b"the previous profile"
TARGET_STATUS, WICK_FAILED = 7, 125


class Recording:
    def __init__(self, box, mode="", limits=(), piped=False, before=None, may_view=False):
        self.box, dice = box, box.dice
        recorders = ["ptrace", "perf"] + ["bpf"] * recording.can_load_bpf()
        self.recorder = dice.choice(recorders)
        is_root_needed = self.recorder == "bpf" or (self.recorder == "perf" and recording.PARANOIA > 2)
        self.ordinary = not is_root_needed and dice.random() < 0.6
        self.is_attached = dice.random() < 0.35
        heap = [] if self.is_attached else dice.choice([[], ["--heap"], ["--heap=sampled"]])
        self.is_flight = dice.random() < 0.15
        self.outputs = ["run.wick"] + dice.choice([[], [], ["run.svg"], ["run.pb.gz"]])
        self.signals, self.target, self.target_status = 0, None, TARGET_STATUS
        self.is_killed = self.may_fail = self.is_cut = self.needs_interrupt = self.has_rival = False
        for name in self.outputs:
            box.put(name, OLD)
        if before:
            before()

        words = [WICK, "record", "--recorder", self.recorder, *heap, *["--last", "30s"] * self.is_flight]
        words += dice.choice([[], [], [], ["-F", "4000"], ["--no-waits"], ["--view", "--no-open"] * may_view])
        words += [word for name in self.outputs + ["-"] * piped for word in ("-o", name)]
        command = [TOOLS / dice.choice(["plain", "zoned", "zoned"]), mode]
        options = {"ordinary": self.ordinary, "stdin": subprocess.PIPE}
        output = {"stdout": subprocess.PIPE} if piped else {}
        if self.is_attached:
            self.input = box.start("log", *command, **options).stdin
            self.await_target()
            is_wide = not self.ordinary and self.recorder != "ptrace" and dice.random() < 0.3
            words += ["-a"] if is_wide else ["-p", str(self.target)]
            self.needs_interrupt = is_wide
            self.wick = box.start("log", *words, limits=limits, ordinary=self.ordinary, **output)
        else:
            self.wick = box.start("log", *words, "--", *command, limits=limits, **options, **output)
            self.input = self.wick.stdin

    def find_target(self):
        started = re.search(r"started (\d+)\n", self.box.log("log"))
        self.target = started and int(started[1])
        return self.target

    def await_target(self):
        wait_until(lambda: self.find_target() or not self.box.collect(), "the target starts")
        return self.find_target()

    def await_start(self):
        self.await_target()
        if self.is_attached:
            wait_until(
                lambda: "wick: recording" in self.box.log("log") or self.box.has_ended(self.wick.pid),
                "wick attaches",
            )

    def await_any_moment(self):
        if self.box.dice.random() < 0.3:
            self.box.pause(0.1)
        else:
            self.await_start()
            self.box.pause(1)

    def signal_target(self):
        if self.find_target() and self.target_status == TARGET_STATUS and not self.input.closed:
            self.signals += 1
            self.box.send(self.target, signal.SIGRTMIN)

    def end_target(self):
        self.signal_target()
        if self.input.closed:
            return
        self.box.tell("the target is told to end")
        self.input.close()
        if self.needs_interrupt:  # the whole of a namespace never ends
            self.await_start()
            self.box.send(self.wick.pid, signal.SIGINT)

    def check(self):
        box = self.box
        if self.is_attached and not self.is_killed:
            self.await_start()
        box.pause(0.4)
        self.end_target()
        status = box.status(self.wick.pid)
        has_outlived_wick = self.find_target() and Path(f"/proc/{self.target}").exists()
        box.expect_no_process()
        self.check_target()
        usual = 0 if self.is_attached else self.target_status
        allowed = [usual] + [-signal.SIGKILL] * self.is_killed + [WICK_FAILED] * self.may_fail
        assert status in allowed, f"wick's status is {status}"
        assert status != WICK_FAILED or "wick: " in box.log("log"), "wick failed without a word"
        assert not has_outlived_wick or self.is_attached or status < 0, "wick did not wait for its command"
        self.check_files(status == usual)
        if status != usual or self.target_status != TARGET_STATUS:
            box.tidy(self.ordinary)
        if self.has_rival:
            box.tidy(ordinary=False)
        olds = [name + ".old" for name in self.outputs]
        box.expect_files(*self.outputs, *olds, may_have_draft=self.is_killed)

    def check_target(self):
        log = self.box.log("log")
        assert "harmed" not in log, "the target was harmed"
        if not self.find_target():
            assert self.is_killed or self.may_fail, "the target never ran"
            return
        status = self.box.statuses.get(self.target, self.target_status)
        assert status % 128 in (
            self.target_status % 128,
            -self.target_status % 128,
        ), f"it ended with {status}"
        if self.target_status == TARGET_STATUS:
            assert f"ended with {self.signals} signals" in log, f"it was sent {self.signals} signals"

    def check_files(self, has_finished):
        for name in self.outputs:
            kept = [path.read_bytes() for path in (DISK / name, DISK / f"{name}.old") if path.exists()]
            assert OLD in kept, f"the previous {name} is lost"
        path = DISK / "run.wick"
        if not path.exists() or path.read_bytes() == OLD:
            assert not has_finished, "there is no profile"
            assert path.exists() or self.is_killed, "the previous profile made way for nothing"
            return
        info = self.open(path)
        if self.is_cut or "cannot write run.wick" in self.box.log("log"):
            assert "truncated" in str(info["notes"]), "the profile does not admit that its end is missing"
        cpu = re.search(r"after ([\d.]+) s", self.box.log("log"))
        if cpu and not self.is_attached and not info["notes"]:
            report = self.box.wick("report", "--json", "--measure", "cpu", path)
            seen = json.loads(report.stdout)["total"] / 1e9 if report.stdout else 0
            assert seen > float(cpu[1]) * 0.6 - 0.1, f"it has {seen} s of CPU time, and admits no gap"

    def open(self, path):
        result = self.box.wick("info", "--json", path)
        assert result.returncode == 0, f"{path} does not open: {result.stderr}"
        return json.loads(result.stdout)


def kill_wick(box):
    run = Recording(box, may_view=True)
    run.is_killed = True
    run.await_any_moment()
    run.signal_target()
    if box.dice.random() < 0.25:
        run.end_target()
        box.pause(0.1)
    else:
        run.is_cut = True
    box.send(run.wick.pid, signal.SIGKILL)
    run.check()


def interrupt_wick(box):
    run = Recording(box)
    run.await_start()
    box.pause(0.5)
    run.needs_interrupt = False
    box.send(run.wick.pid, box.dice.choice([signal.SIGINT, signal.SIGTERM, signal.SIGHUP]))
    if not run.is_attached:
        run.signals += 1000
        wait_until(lambda: "interrupted" in box.log("log"), "the signal is passed on")
    run.check()


def kill_helpers(box):
    run = Recording(box)
    run.await_start()
    box.pause(0.3)
    for pid in {int(line.split()[0]) for line in box.tasks() if "(signal-witness)" in line}:
        box.send(pid, box.dice.choice([signal.SIGKILL, signal.SIGSTOP]))
    run.check()


def record_twice(box):
    run = Recording(box)
    run.await_start()
    recorder = box.dice.choice(["ptrace", "perf"])
    other = box.start(
        "other", WICK, "record", "--recorder", recorder, "-o", "/dev/null", "-p", str(run.target)
    )
    box.pause(1)
    box.send(other.pid, signal.SIGKILL)
    run.has_rival = True
    run.check()


def kill_target(box):
    run = Recording(box)
    run.await_start()
    box.pause(0.6)
    run.target_status = 128 + signal.SIGKILL
    box.send(run.target, signal.SIGKILL)
    run.check()


def stop_wick(box):
    run = Recording(box)
    for _ in range(box.dice.randrange(1, 4)):
        run.await_any_moment()
        run.signal_target()
        box.stop_for_a_while(run.wick.pid, 1)
    run.check()


def leave_wick_stopped(box):
    run = Recording(box)
    run.await_start()
    for _ in range(40):  # until it holds a thread, if it ever does
        box.send(run.wick.pid, signal.SIGCONT)
        box.pause(0.01)
        box.send(run.wick.pid, signal.SIGSTOP)
        if any(") t " in line for line in box.tasks()):
            break
    run.end_target()
    wait_until(lambda: "ended with" in box.log("log"), "the target ends, though wick is stopped")
    box.send(run.wick.pid, signal.SIGCONT)
    run.check()


def stop_and_kill_wick(box):
    run = Recording(box)
    run.is_killed = True
    run.await_any_moment()
    box.send(run.wick.pid, signal.SIGSTOP)
    run.signal_target()
    box.pause(0.5)
    box.send(run.wick.pid, signal.SIGKILL)
    run.check()


def stop_target(box):
    run = Recording(box)
    run.await_start()
    for _ in range(box.dice.randrange(1, 12)):
        box.pause(0.05)
        run.signal_target()
        box.stop_for_a_while(box.dice.choice([run.target, -os.getpgid(run.target)]), 0.1)
    run.check()


def fill_disk(box):
    def fill():
        box.fill(DISK, box.dice.choice([0, 0, 1, 2, 5]))

    is_early = box.dice.random() < 0.3
    run = Recording(box, before=fill if is_early else None)
    run.may_fail = True
    if not is_early:
        run.await_any_moment()
        fill()
    run.check()


def fill_temporary_folder(box):
    def fill():
        box.fill(Path("/tmp"))

    is_early = box.dice.random() < 0.5
    run = Recording(box, before=fill if is_early else None)
    if not is_early:
        run.await_any_moment()
        fill()
    run.check()


def limit_file_size(box):
    run = Recording(box)
    run.may_fail = True
    run.await_start()
    box.limit(run.wick.pid, resource.RLIMIT_FSIZE, box.dice.randrange(4000, 20000))
    run.check()


def stall_reader(box):
    run = Recording(box, piped=True)
    run.await_start()
    box.pause(1)
    run.signal_target()
    if box.dice.random() < 0.5:
        run.may_fail = True
        box.tell("the reader goes away")
        run.wick.stdout.close()
        run.check()
        run.open(DISK / "run.wick")
        return
    run.end_target()
    wait_until(lambda: "ended with" in box.log("log"), "the target ends, though nothing reads the profile")
    streamed = run.wick.stdout.read()
    run.check()
    assert streamed == (DISK / "run.wick").read_bytes(), "the pipe got something else than the file"


def take_descriptors(box):
    is_early = box.dice.random() < 0.4
    count = box.dice.randrange(12, 50)
    run = Recording(box, limits=[(resource.RLIMIT_NOFILE, count)] * is_early)
    run.may_fail = True
    if is_early:
        box.tell(f"with {count} descriptors")
    else:
        run.await_start()
        box.pause(0.3)
        box.take_descriptors(run.wick.pid)
    run.check()


def take_memory(box):
    is_early = box.dice.random() < 0.4 and not sandbox.SANITIZED  # which would fail first
    size = box.dice.randrange(60, 300) << 20
    box.tell(f"with {size} bytes" if is_early else "with memory")
    run = Recording(box, limits=[(resource.RLIMIT_AS, size)] * is_early)
    run.may_fail = True
    run.await_start()
    box.pause(0.3)
    if not is_early and not sandbox.SANITIZED:
        box.take_memory(run.wick.pid)
    run.check()


def take_tasks(box):
    count = sandbox.MOST_TASKS if sandbox.SANITIZED else box.dice.randrange(2, 9)
    run = Recording(box, before=lambda: box.limit_tasks(count))
    run.may_fail = True
    run.check()


def crowd_target(box):
    run = Recording(box, mode="crowded")
    run.await_any_moment()
    run.check()


def fork_in_a_storm(box):
    run = Recording(box, mode="storm")
    run.await_start()
    box.pause(0.5)
    if not sandbox.SANITIZED:  # whose check for leaks needs a task
        box.limit_tasks(box.dice.choice([4, 12, sandbox.MOST_TASKS]))
    run.check()


FAULTS = [
    kill_wick,
    interrupt_wick,
    kill_helpers,
    record_twice,
    kill_target,
    stop_wick,
    leave_wick_stopped,
    stop_and_kill_wick,
    stop_target,
    fill_disk,
    fill_temporary_folder,
    limit_file_size,
    stall_reader,
    take_descriptors,
    take_memory,
    take_tasks,
    crowd_target,
    fork_in_a_storm,
]
