#!/usr/bin/env python3
"""Builds wick for Arm64, boots an emulated machine and runs checks in it. See docs/arm64.md."""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from system import System

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
POLL_SECONDS = 0.05

# The checkout has the same path in the machine as on the host.
START = """
export PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin HOME=/root LANG=C.UTF-8 NO_COLOR=1 {variables}
/busybox mount -t proc proc /proc
/busybox mount -t sysfs sys /sys
/busybox mount -t devtmpfs dev /dev
mkdir -p /dev/pts /dev/shm /usr/local/bin
/busybox mount -t devpts pts /dev/pts
/busybox mount -t tmpfs shm /dev/shm
/busybox mount -t tracefs tracing /sys/kernel/tracing
/busybox mount -t cgroup2 cgroup /sys/fs/cgroup
/busybox ip link set lo up
chmod 1777 /tmp
ln -s /proc/self/fd /dev/fd
for stream in 0:in 1:out 2:err; do ln -s fd/${{stream%:*}} /dev/std${{stream#*:}}; done
cp /usr/share/base-passwd/passwd.master /etc/passwd
{mounts}
for tool in {tools} host-wick; do ln -s {here}/on-host /usr/local/bin/$tool; done
/busybox --install -s /usr/sbin
echo 2 >/proc/sys/kernel/perf_event_paranoid
cd {root}
/bin/dash -c {command} </dev/null
echo $? >"$WICK_EXCHANGE/status"
/busybox poweroff -f
"""


def cross_compilers(system: System, folder: Path) -> dict[str, list[str]]:
    """What stands for each compiler in the machine, where a real one would be slow."""
    for linker in ("lld", "mold"):
        (folder / f"ld.{linker}").symlink_to(f"/usr/bin/ld.{linker}")
    specs = (system.root / "usr/lib/aarch64-linux-musl/musl-gcc.specs").read_text()
    (folder / "musl.specs").write_text(re.sub(r"/usr/(lib|include)/", rf"{system.root}\g<0>", specs))
    options = [f"--sysroot={system.root}", f"-B{folder}"]
    gcc = ["aarch64-linux-gnu-gcc", *options]
    go = ["GOARCH=arm64", "CGO_ENABLED=1", f"CC={gcc[0]} {options[0]}", f"GOCACHE={ROOT}/build/go-cache"]
    return {
        "cc": gcc,
        "gcc": gcc,
        "g++": ["aarch64-linux-gnu-g++", *options],
        "clang": ["clang", "--target=aarch64-linux-gnu", *options],
        "musl-gcc": [*gcc, f"-specs={folder}/musl.specs", f"-L{system.root}/lib/aarch64-linux-musl"],
        "go": ["env", f"--chdir={ROOT}/tests/programs/goroutines", *go, "/usr/lib/go-1.19/bin/go"],
    }


def serve(exchange: Path, tools: dict[str, list[str]], is_over: threading.Event) -> None:
    """Runs what on-host asks for."""
    while not is_over.wait(POLL_SECONDS):
        for request in exchange.glob("*/request"):
            tool, *words = request.read_text().split("\0")[:-1]
            request.unlink()
            with open(request.with_name("out"), "w") as out, open(request.with_name("err"), "w") as err:
                status = subprocess.run(
                    [*tools[tool], *words], stdout=out, stderr=err, cwd=exchange
                ).returncode
            request.with_name("ending").write_text(str(status))
            request.with_name("ending").rename(request.with_name("status"))


def build(system: System, folder: Path, jobs: int) -> None:
    settings = [f"--toolchain={ROOT}/cmake/Arm64.cmake", f"-DWICK_SYSROOT={system.root}"]
    if (engine := folder.parents[1] / "engine" / "engine.wasm.gz").exists():  # the same for every CPU
        settings.append(f"-DWICK_ENGINE={engine}")
    subprocess.run(
        ["cmake", "-S", ROOT, "-B", folder, "-GNinja", "--log-level=WARNING", *settings], check=True
    )
    subprocess.run(["cmake", "--build", folder, "--parallel", str(jobs)], check=True)


def boot(system: System, options: argparse.Namespace, command: str, exchange: Path) -> int:
    built = options.build / "arm64" / "wick"
    programs = built / "test-programs"
    programs.mkdir(exist_ok=True)
    readable = [path for path in (ROOT, ROOT.parent / "shared", built) if path.exists()]
    drives, mounts = [], []
    for number, path in enumerate([*readable, programs, exchange]):
        access, cache = ("readonly=on", "loose") if path in readable else ("readonly=off", "none")
        drives += [
            "-fsdev",
            f"local,id=f{number},path={path.resolve()},security_model=none,multidevs=remap,{access}",
        ]
        drives += ["-device", f"virtio-9p-device,fsdev=f{number},mount_tag=f{number}"]
        place = shlex.quote(str(path))
        mounts += [f"mkdir -p {place}; /busybox mount -t 9p -o msize=512000,cache={cache} f{number} {place}"]
    compilers = cross_compilers(system, exchange)
    variables = {
        "WICK": built / "wick",
        "WICK_EXCHANGE": exchange,
        "WICK_TEST_GO": "go",
        "PYTHONPATH": f"{HERE}:{ROOT}/tests/cli",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    start = START.format(
        variables=shlex.join(f"{name}={value}" for name, value in variables.items()),
        mounts="\n".join(mounts),
        tools=" ".join(compilers),
        here=shlex.quote(str(HERE)),
        root=shlex.quote(str(ROOT)),
        command=shlex.quote(command),
    )
    kernel = system.kernel(options.kernel)
    machine = [
        *f"qemu-system-aarch64 -M virt -cpu {options.cpu} -smp {options.cpus} -m 2048".split(),
        # Its clocks then go by the instructions that it has run, so a busy host changes nothing that it
        # measures. Several CPUs would have to take turns for that, and wait for each other for ages.
        *(["-icount", "shift=0"] if options.cpus == 1 else []),
        *"-display none -serial stdio -monitor none -nic none -no-reboot".split(),
        *["-kernel", str(kernel.image), "-initrd", str(system.write_first_files(kernel, start, exchange))],
        *["-append", "console=ttyAMA0 quiet loglevel=3 panic=-1 cryptomgr.notests"],
        *["-drive", f"file={system.disk},format=raw,if=none,id=disk,snapshot=on"],
        *["-device", "virtio-blk-device,drive=disk", *drives],
    ]
    is_over = threading.Event()
    tools = {**compilers, "host-wick": [str(options.build / "wick")]}
    threading.Thread(target=serve, args=(exchange, tools, is_over), daemon=True).start()
    subprocess.run(machine, stdin=subprocess.DEVNULL, check=True)
    is_over.set()
    status = exchange / "status"
    return int(status.read_text()) if status.exists() else 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="*", help="names for unittest (default: every tests/arm64/check_*.py)")
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default=ROOT / "build")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--no-build", action="store_true", help="use what was built before")
    parser.add_argument("--run", metavar="COMMAND", help="run a shell command in place of the checks")
    parser.add_argument("--kernel", default="linux-image-arm64", help="a Debian package")
    parser.add_argument("--cpu", default="max,pauth-impdef=on,sve=off", help="as QEMU names it")
    parser.add_argument("--cpus", type=int, default=1, help="more than one run in real time")
    options = parser.parse_args()

    system = System((options.build / "arm64" / "system").resolve())
    system.prepare()
    if not options.no_build:
        build(system, options.build / "arm64" / "wick", options.jobs)
    tests = options.tests or [path.stem for path in sorted(HERE.glob("check_*.py"))]
    with tempfile.TemporaryDirectory(prefix="exchange-", dir=options.build / "arm64") as exchange:
        command = options.run or shlex.join(["python3", "-m", "unittest", "-v", *tests])
        return boot(system, options, command, Path(exchange))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        sys.exit(f"test-arm64: {error.cmd[0]} failed with status {error.returncode}")
