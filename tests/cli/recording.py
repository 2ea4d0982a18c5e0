"""What the tests of `wick record` share. Their bounds leave room for a busy machine; `make bench` has the
exact figures."""

import os
import re
import time
import unittest
from pathlib import Path

import harness

NOT_SAMPLED = ("[kernel, not sampled]", "[too short to sample]", "[lost]", "[not safe to stop]")
PARANOIA = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
IS_ROOT = os.geteuid() == 0


def scenes(*flags):
    return harness.compile_program("scenes.c", *flags)


def truth():
    return harness.compile_program(harness.shared("workloads/truth.c"))


def mocked(source, **settings):
    """The environment that puts a mock from tests/programs into wick."""
    return {
        "LD_PRELOAD": str(harness.compile_program(source, "-shared", "-fPIC")),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        **{name: str(value) for name, value in settings.items()},
    }


def in_order(frames, *names):
    rest = iter(frames)
    return all(name in rest for name in names)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("waited a minute in vain")
        time.sleep(0.02)


def needs_root(test):
    return unittest.skipUnless(IS_ROOT, "needs root")(test)


def can_load_bpf():
    """Judged without asking wick, so that a program which the kernel rejects fails the tests."""
    version = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    is_admin = int(status["CapEff"], 16) >> 21 & 1
    is_outermost = Path("/proc/self/uid_map").read_text().split() == ["0", "0", "4294967295"]
    return version >= (5, 17) and Path("/sys/kernel/btf/vmlinux").exists() and is_admin and is_outermost


class TestCase(harness.TestCase):
    """Records as an ordinary user, unless `ordinary` is False or the kernel lets only root record."""

    ordinary = True
    recorder = None  # the best that works

    def setUp(self):
        super().setUp()
        if PARANOIA > 2 and (self.ordinary or not IS_ROOT):
            self.skipTest("this kernel has no perf events for ordinary users")
        if not self.ordinary and not IS_ROOT:
            self.skipTest("needs root")
        if self.recorder == "bpf" and not can_load_bpf():
            self.skipTest("needs CAP_SYS_ADMIN, and Linux 5.17 with BTF")
        self.words = ["record", "--recorder", self.recorder] if self.recorder else ["record"]

    def record(self, *command, options=(), **keywords):
        return self.wick(*self.words, *options, "--", *command, ordinary=self.ordinary, **keywords)

    def start_recording(self, *command, options=(), **keywords):
        return self.start_wick(*self.words, *options, "--", *command, ordinary=self.ordinary, **keywords)

    def stacks(self, *arguments):
        """The stacks that were sampled, without the estimates."""
        stacks = self.folded(*arguments)
        return {frames: count for frames, count in stacks.items() if frames[-1] not in NOT_SAMPLED}

    def info(self, *arguments):
        return self.wick_json("info", *arguments)

    def self_weights(self, *arguments):
        return {row["name"]: row["self"] for row in self.wick_json("report", *arguments)["rows"]}

    def assert_share(self, stacks, least, *names):
        self.assertGreaterEqual(harness.share(stacks, lambda frames: in_order(frames, *names)), least, stacks)
