"""What the tests of recording running programs share. They record only what they have started: processes, a
cgroup of their own, or a PID namespace of their own."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
from pathlib import Path

import harness
import recording

CPUS = sorted(os.sched_getaffinity(0))
IN_NAMESPACE = ("unshare", "--pid", "--fork", "--mount-proc", "--kill-child")


def running(*flags):
    return harness.compile_program("running.c", *flags)


def hierarchy():
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    first = [mount[1] for mount in mounts if mount[2] == "cgroup" and "perf_event" in mount[3].split(",")]
    found = first or [mount[1] for mount in mounts if mount[2] == "cgroup2"]
    return Path(found[0]) if found else None


def remove_cgroup(folder):
    def is_removed():
        for inner, _, _ in os.walk(folder, topdown=False):
            for pid in Path(inner, "cgroup.procs").read_text().split():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)
            with contextlib.suppress(OSError):
                os.rmdir(inner)
        return not folder.exists()

    recording.wait_until(is_removed)


def in_cgroup(folder, *command):
    return ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', folder, *command]


class TestCase(recording.TestCase):
    recorder = "perf"

    def start(self, *command, ordinary=None, ready=True, **options):
        """Starts a program, which is killed with its process group when the test ends."""
        ordinary = self.ordinary if ordinary is None else ordinary
        process = self.enterContext(
            subprocess.Popen(
                list(map(str, command)),
                stdin=subprocess.PIPE,
                text=True,
                cwd=self.folder,
                start_new_session=True,
                **{"stdout": subprocess.PIPE, **harness.process_options(ordinary), **options},
            )
        )
        self.addCleanup(lambda: process.poll() is None and os.killpg(process.pid, signal.SIGKILL))
        if ready:
            self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def go_on(self, process, ready=False):
        print(file=process.stdin, flush=True)
        if ready:
            self.assertEqual(process.stdout.readline(), "ready\n")

    def named(self, name):
        """The test program under a name that nothing else has."""
        return Path(shutil.copy(running(), self.folder / name.format(secrets.token_hex(4))))

    def attach(self, *arguments, **keywords):
        return self.wick(*self.words, *arguments, ordinary=self.ordinary, **keywords)

    def start_attached(self, *arguments, **keywords):
        """Returns once the recording has begun."""
        wick = self.start_wick(*self.words, *arguments, ordinary=self.ordinary, **keywords)
        said = ""
        for line in wick.stderr:
            if line.startswith("wick: recording"):
                return wick
            said += line
        self.fail(said)

    def finish(self, wick, number=None):
        if number:
            wick.send_signal(number)
        _, messages = wick.communicate(timeout=harness.TIMEOUT)
        self.assertEqual(wick.returncode, 0, messages)
        return messages

    def refusal(self, *arguments, **keywords):
        messages = self.attach(*arguments, status=125, **keywords).stderr
        self.assertFalse((self.folder / "profile.wick").exists())
        return messages

    def script(self, text, *arguments, prefix=(), status=0, ordinary=False):
        """Runs shell commands in which `record` is wick record."""
        start = f'record() {{ "$WICK" {" ".join(self.words)} "$@"; }}\n'
        return harness.check(
            harness.run(
                [*prefix, "sh", "-ec", start + text, "sh", *arguments],
                cwd=self.folder,
                ordinary=ordinary,
                env={"WICK": str(harness.staged(harness.WICK))},
            ),
            status,
        )

    def need(self, *command):
        """Skips the test on a system that refuses this."""
        result = harness.run(command)
        if result.returncode:
            self.skipTest(f"this system refuses {command[0]}: {result.stderr.strip()}")

    def make_cgroup(self, *inner):
        top = hierarchy()
        if not top or not os.access(top, os.W_OK):
            self.skipTest("this system lets no cgroup be made")
        folder = top / f"wick-test-{secrets.token_hex(6)}"
        folder.joinpath(*inner).mkdir(parents=True)
        self.addCleanup(remove_cgroup, folder)
        return folder.joinpath(*inner)

    def totals(self, by, *arguments):
        return {row["name"]: row["total"] for row in self.wick_json("report", "--by", by, *arguments)["rows"]}
