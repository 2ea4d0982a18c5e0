"""Follows a page of docs/guides as its reader would. Each `sh` block runs in a shell of its own, in the
folder where the last one ended: as root if it has `sudo`, and otherwise as an ordinary user."""

import collections
import contextlib
import os
import re
import secrets
import signal
import socket
import subprocess
import unittest

import attaching
import harness
import recording

PAGES = harness.ROOT / "docs" / "guides"
Step = collections.namedtuple("Step", "commands status output")
HAS_SUDO = recording.IS_ROOT and recording.can_load_bpf()
needs_sudo = unittest.skipUnless(HAS_SUDO, "needs root, and a kernel that the bpf recorder runs on")


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (PAGES / f"{name}.md").read_text(), re.M | re.S)


def kill_group(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


class TestCase(attaching.TestCase):
    def setUp(self):
        super().setUp()
        self.home, self.steps = self.folder, []
        if recording.IS_ROOT:  # git refuses to work in another user's folder
            os.chown(self.home, harness.ORDINARY_USER, harness.ORDINARY_USER)
        (self.home / "bin").mkdir()
        self.provide("sudo", f'SUDO_UID={harness.ORDINARY_USER} SUDO_GID={harness.ORDINARY_USER} exec "$@"')

    def provide(self, command, script):
        self.write(f"bin/{command}", f"#!/bin/sh\n{script}\n").chmod(0o755)

    def follow(self, name, changes):
        """`changes` maps words of the page's commands to those that run instead."""
        commands = blocks(name, "sh")
        for old, new in changes.items():
            self.assertIn(old, "".join(commands))
            commands = [block.replace(old, new) for block in commands]
        for block in commands:
            if HAS_SUDO or "sudo" not in block:
                self.steps.append(self.run_block(block))

    def run_block(self, block):
        path = f"{self.home}/bin:{harness.staged(harness.WICK).parent}:/usr/bin:/bin"
        log = self.home / f"step-{len(self.steps)}.txt"
        with log.open("w") as output:  # not a pipe, which a server in the background would hold open
            shell = subprocess.Popen(
                ["bash", "-ec", f"trap 'echo \"$PWD\"' EXIT\n{block}"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.folder,
                start_new_session=True,
                **harness.process_options("sudo" not in block, {"PATH": path, "HOME": str(self.home)}),
            )
        self.addCleanup(kill_group, shell)
        status = shell.wait(harness.TIMEOUT)
        *lines, folder = log.read_text().splitlines()
        self.folder = self.home / folder
        return Step(block, status, "\n".join(lines))

    def follow_latency(self, changes):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.follow("latency", {**changes, "8080": str(port)})

    def follow_container(self, changes):
        """No engine runs here. bubblewrap makes the container, in a cgroup with a name like Docker's,
        and two scripts give the ids that docker and podman would."""
        identity, address = secrets.token_hex(32), self.home / "redis"
        container = (
            "bwrap --unshare-all --ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64 "
            "--ro-bind /usr/bin/redis-server /app/redis-server --proc /proc --dev /dev --as-pid-1 "
            f"--bind {self.home} /data /app/redis-server"
        ).split()
        user = harness.ORDINARY_USER
        server = [*f"setpriv --reuid {user} --regid {user} --clear-groups".split(), *container]
        self.need(*server, "--version")
        cgroup = self.make_cgroup(f"docker-{identity}.scope")
        command = attaching.in_cgroup(
            cgroup, *server, "--port", 0, "--unixsocket", "/data/redis", "--save", ""
        )
        quiet = {"ready": False, "stdout": subprocess.DEVNULL}
        engine = self.start(*command, ordinary=False, **quiet)
        recording.wait_until(address.exists)
        load = "-q -l -P 16 -r 10000 -n 5000 -t set,get,incr,sadd,zadd".split()
        self.start("redis-benchmark", "-s", address, *load, **quiet)
        self.provide("docker", f"echo {identity[:12]}")
        self.provide("podman", f"xargs < /proc/{engine.pid}/task/{engine.pid}/children")
        self.follow("container", changes)
