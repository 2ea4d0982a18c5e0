"""The small world of one trial: a PID namespace whose first process is the trial itself, and an empty /tmp.

So a trial sees all that is left behind, and whatever goes wrong ends with it.
"""

import contextlib
import ctypes
import errno
import os
import re
import resource
import shutil
import signal
import subprocess
import time
import traceback
from pathlib import Path

CLONE_NEWNS, CLONE_NEWPID = 0x20000, 0x20000000
MS_BIND, MS_REC, MS_PRIVATE = 0x1000, 0x4000, 0x40000
PATIENCE = 60  # seconds; only ends a hang
MOST_TASKS = 200
PAGE = resource.getpagesize()
TOOLS, DISK, LOGS = Path("/tmp/tools"), Path("/tmp/disk"), Path("/tmp/logs")
WICK = TOOLS / "wick"
SANITIZED = "WICK_SANITIZED" in os.environ

libc = ctypes.CDLL(None, use_errno=True)


def call(result):
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def mount(source, target, kind="", flags=0, options=""):
    words = [str(word).encode() for word in (source, target, kind)]
    call(libc.mount(*words, ctypes.c_ulong(flags), options.encode()))


def is_possible():
    command = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "true"]
    return os.geteuid() == 0 and subprocess.run(command, capture_output=True).returncode == 0


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain until {what}"
        time.sleep(0.003)
    return result


@contextlib.contextmanager
def task_limit():
    """A new cgroup that limits the number of tasks, or None if the machine offers none."""
    own = dict(line.split(":")[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    parent = Path("/sys/fs/cgroup/pids" + own["pids"] if "pids" in own else "/sys/fs/cgroup" + own[""])
    group = parent / f"wick-faults-{os.getpid()}"
    try:
        group.mkdir()
        (group / "pids.max").write_text(str(MOST_TASKS))
    except OSError:
        yield None
    else:
        yield group
    finally:
        with contextlib.suppress(OSError):
            group.rmdir()


class Sandbox:
    def __init__(self, dice, user, group):
        self.dice, self.user, self.group = dice, user, group
        self.statuses, self.children, self.story, self.ordinary = {}, [], [], set()

    def tell(self, text):
        self.story.append(text)

    def start(self, name, *command, limits=(), ordinary=None, **options):
        """What it writes goes to the log of that name."""

        def prepare():
            if self.group:
                (self.group / "cgroup.procs").write_text("0")
            for kind, value in limits:
                resource.setrlimit(kind, (value, value))
            if ordinary:
                os.setgroups([])
                os.setgid(self.user)
                os.setuid(self.user)

        self.tell(f"{'$' if ordinary else '#'} {' '.join(map(str, command))}")
        with open(LOGS / name, "ab") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "cwd": DISK, **options}
            child = subprocess.Popen(command, preexec_fn=prepare, start_new_session=True, **options)
        self.children.append(child)  # or Python would collect its status
        if ordinary:
            self.ordinary.add(child.pid)
        return child

    def log(self, name):
        return (LOGS / name).read_text(errors="replace")

    def collect(self):
        """Returns whether any process is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                self.statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def has_ended(self, pid):
        self.collect()
        return pid in self.statuses

    def status(self, pid):
        wait_until(lambda: self.has_ended(pid), f"process {pid} ends")
        return self.statuses[pid]

    def pause(self, longest):
        """Short pauses are as likely as long ones, since start-ups have many steps."""
        seconds = longest * 100 ** -self.dice.random()
        self.tell(f"{seconds:.4f} s pass")
        time.sleep(seconds)

    def send(self, pid, number):
        self.tell(f"{signal.Signals(number).name} to {pid}")
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)

    def stop_for_a_while(self, pid, longest):
        self.send(pid, signal.SIGSTOP)
        self.pause(longest)
        self.send(pid, signal.SIGCONT)

    def limit(self, pid, kind, value):
        self.tell(f"limit {kind} of {pid} becomes {value}")
        # Root may lack the capability to do this to others.
        owner = self.user if pid in self.ordinary else 0
        if not (helper := os.fork()):
            with contextlib.suppress(OSError):
                os.setgid(owner)
                os.setuid(owner)
                resource.prlimit(pid, kind, (value, value))
            os._exit(0)
        os.waitpid(helper, 0)

    def take_memory(self, pid):
        """It may keep what it has."""
        kind, field = self.dice.choice([(resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")])
        with contextlib.suppress(OSError, TypeError):
            size = int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) << 10
            least = (40 if field == "VmSize" else 3) << 20  # to start wick with
            self.limit(pid, kind, max(size // self.dice.choice([1, 2]), least))

    def take_descriptors(self, pid):
        self.limit(pid, resource.RLIMIT_NOFILE, self.dice.randrange(4, 40))

    def limit_tasks(self, count):
        self.tell(f"at most {count} tasks")
        if self.group:
            (self.group / "pids.max").write_text(str(count))

    def fill(self, folder, pages_left=0):
        self.tell(f"{folder} is filled, but for {pages_left} pages")
        with open(folder / "filler", "ab", buffering=0) as filler:
            try:
                while True:
                    filler.write(bytes(1 << 20))
            except OSError as error:
                assert error.errno == errno.ENOSPC, error
            filler.truncate(max(filler.tell() - pages_left * PAGE, 0))

    def put(self, name, content):
        (DISK / name).write_bytes(content)
        os.chown(DISK / name, self.user, self.user)

    def wick(self, *arguments):
        """Runs it undisturbed."""
        return subprocess.run([WICK, *arguments], capture_output=True, text=True, cwd=DISK, timeout=PATIENCE)

    def tidy(self, ordinary):
        """The next recording removes the folder of one that was killed."""
        if any(Path("/tmp").glob("wick-*")) or os.listdir("/dev/shm"):
            self.limit_tasks(MOST_TASKS)
            next_one = self.start("next", WICK, "record", "-o", "/dev/null", "true", ordinary=ordinary)
            assert self.status(next_one.pid) == 0

    def expect_no_process(self):
        wait_until(lambda: not self.collect(), "no process is left")

    def expect_files(self, *allowed, may_have_draft=False):
        """A kill between the two calls that put a file in place leaves it under a hidden name."""
        names = set(os.listdir(DISK)) - {*allowed, "filler"}
        names = {name for name in names if not (may_have_draft and name.startswith(".wick-"))}
        names |= set(os.listdir("/tmp")) - {TOOLS.name, DISK.name, LOGS.name, "filler"}
        names |= set(os.listdir("/dev/shm"))
        assert not names, f"left behind: {names}"

    def tasks(self):
        """A line for each, with its id, name and state."""
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                for task in Path(f"/proc/{pid}/task").iterdir():
                    yield f"{(task / 'stat').read_text()[:40]} {(task / 'wchan').read_text()}"

    def account(self):
        logs = [f"--- {name}\n{self.log(name)[:2500]}" for name in os.listdir(LOGS)]
        return "\n".join([*self.story, *logs, *self.tasks()])


def furnish(tools):
    mount("none", "/", flags=MS_REC | MS_PRIVATE)
    mount("proc", "/proc", "proc")
    os.chdir(tools)
    for folder in Path("/tmp"), Path("/dev/shm"), DISK, LOGS:
        folder.mkdir(exist_ok=True)
        mount("tmpfs", folder, "tmpfs", options="size=16m,mode=777")
    TOOLS.mkdir()
    mount(".", TOOLS, flags=MS_BIND)
    os.environ.update(DEBUGINFOD_URLS="", TMPDIR="/tmp")


def be_first_process(trial, dice, user, group, tools):
    furnish(tools)
    time.sleep(0.04)  # or wick would take this process for one of a recording's
    sandbox = Sandbox(dice, user, group)
    try:
        trial(sandbox)
    except Exception:
        return f"{sandbox.account()}\n{traceback.format_exc(limit=-3)}"
    return ""


def run(trial, dice, user, tools):
    """Calls `trial` with a sandbox, and returns the story of its failure, or ''."""
    ours, theirs = os.pipe()
    with task_limit() as group:
        if not (child := os.fork()):
            try:
                call(libc.unshare(CLONE_NEWNS | CLONE_NEWPID))
                if first := os.fork():
                    os.waitpid(first, 0)
                else:
                    os.write(theirs, be_first_process(trial, dice, user, group, tools).encode())
            except BaseException:
                os.write(theirs, traceback.format_exc().encode())
            finally:
                os._exit(0)
        os.close(theirs)
        with open(ours) as pipe:
            story = pipe.read()
        os.waitpid(child, 0)
    return story


def gather(folder, files):
    folder.chmod(0o755)
    for name, path in files.items():
        shutil.copy(path, folder / name)
        (folder / name).chmod(0o755)
