"""Builds tests/programs/goroutines with Debian's Go, or with the one that WICK_TEST_GO names."""

import fcntl
import functools
import hashlib
import os

import harness

SOURCE = harness.PROGRAMS / "goroutines"
GO = os.environ.get("WICK_TEST_GO", "/usr/lib/go-1.19/bin/go")


def go(*arguments, **settings):
    cache = harness.ROOT / "build" / "go-cache"
    env = {
        "GOCACHE": str(cache),
        "GOPATH": str(cache),
        "GOTOOLCHAIN": "local",
        "GOFLAGS": "",
        "CC": "gcc",
        **settings,
    }
    return harness.check(harness.run([GO, *arguments], cwd=SOURCE, env=env)).stdout


@functools.cache
def build(*flags, cgo=False):
    inputs = [path.read_bytes() for path in sorted(SOURCE.iterdir())]
    key = hashlib.sha256(repr((GO, flags, cgo, inputs)).encode()).hexdigest()[:16]
    program = harness.WICK.parent / "test-programs" / key / "goroutines"
    program.parent.mkdir(parents=True, exist_ok=True)
    with open(program.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            go("build", "-buildvcs=false", *flags, "-o", program, CGO_ENABLED=str(int(cgo)))
    return harness.staged(program)


def stripped():
    return build("-ldflags=-s -w -extldflags=-rdynamic", cgo=True)  # the C keeps its public names


def line_of(text):
    return next(n for n, line in enumerate((SOURCE / "main.go").read_text().splitlines(), 1) if text in line)
