"""Files as the process sees them: in containers and chroots, deleted, replaced, or laid as traps."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import harness
import recording
from harness import check, run
from recording import in_order, wait_until

PROGRAM = """
    #include <stdio.h>
    #include <stdlib.h>
    static volatile unsigned long sink;
    static inline __attribute__((always_inline)) void %(name)s_step(void)
    {
        for (int i = 0; i < 1000000; i++)
            sink += i * sink;
    }
    static __attribute__((noipa)) void %(name)s(long rounds)
    {
        while (rounds--)
            %(name)s_step();
    }
    int main(int argc, char **argv)
    {
        puts("ready");
        fflush(stdout);
        %(name)s(atol(argv[1]));
        return argc - 2;
    }
"""
SHORT, LONG, ENDLESS = 10, 120, 10**9  # rounds, of about a millisecond
OPENAT2 = 437
NO_BUILD_ID = "-Wl,--build-id=none"


def program(name, *flags, compiler=None):
    return harness.compile_text(PROGRAM % {"name": name}, *flags, name=name, compiler=compiler)


def tool(*command, **options):
    return check(run(command, **options)).stdout


def build_id(path):
    return tool("readelf", "-n", path).split("Build ID: ")[1].split()[0]


class Files(recording.TestCase):
    ordinary = False

    def setUp(self):
        super().setUp()
        self.root = self.folder / "root"
        self.install("/bin/busybox", "/bin/busybox")

    def install(self, source, path):
        """Copies a file into the root, with the libraries that it needs."""
        needed = re.findall(r"(/\S+) \(0x", run(["ldd", source]).stdout)
        for original, inner in [(source, str(path)), *zip(needed, needed)]:
            target = self.root / inner.lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(original, target)
        return self.root / str(path).lstrip("/")

    def contained(self, *command, mounts=()):
        return ["bwrap", "--unshare-all", "--die-with-parent", "--bind", self.root, "/", *mounts, *command]

    def start(self, *command, **options):
        process = self.enterContext(
            subprocess.Popen(
                [str(word) for word in command],
                stdout=subprocess.PIPE,
                **harness.process_options(self.ordinary),
                **options,
            )
        )
        self.addCleanup(process.kill)
        self.assertEqual(process.stdout.readline(), b"ready\n")
        return process

    def attach(self, process):
        return self.wick("record", "-p", process.pid, "-d", "200ms", ordinary=self.ordinary)

    def own_stacks(self):
        return self.stacks("--process", "app")

    def assert_named(self, name, least=0.7):
        self.assert_share(self.own_stacks(), least, "_start", "main", name, name + "_step_[i]")

    def assert_absent(self, name):
        self.assertNotIn(name, self.wick("export", "--format", "folded").stdout)


class Containers(Files):
    def test_the_host_has_another_file_at_the_same_path(self):
        for flags in (), (NO_BUILD_ID,):
            path = shutil.copy(program("outer", *flags), self.folder / "app")
            self.install(program("inner", *flags), path)
            self.record(*self.contained(path, LONG))
            self.assert_named("inner")
            self.assert_absent("outer")

    def test_overlayfs(self):
        for name in "up", "merged":
            (self.folder / name).mkdir()
        for flags in (), (NO_BUILD_ID,):
            self.install(program("inner", *flags), "/app")
            # With its layers on two file systems, stat gives other devices and inodes than the mappings have.
            self.record(
                "unshare",
                "-m",
                "sh",
                "-ec",
                f"""mount -t tmpfs none up; mkdir up/files up/work
                mount -t overlay none -o lowerdir=root,upperdir=up/files,workdir=up/work,xino=on merged
                exec chroot merged /app {LONG}""",
            )
            self.assert_named("inner")

    def test_attach_on_overlayfs_and_btrfs(self):
        self.install(program("inner", NO_BUILD_ID), "/app")
        for name in "up", "mounted":
            (self.folder / name).mkdir()
        mounts = (
            """mount -t tmpfs none up; mkdir up/files up/work
            mount -t overlay none -o lowerdir=root,upperdir=up/files,workdir=up/work,xino=on mounted""",
            """truncate -s 32M disk; mkfs.btrfs --mixed disk >log
            mount -o loop disk mounted; cp -r root/. mounted""",
        )
        for mount in mounts:
            if "btrfs" in mount and not (
                "btrfs" in Path("/proc/filesystems").read_text() and Path("/dev/loop-control").exists()
            ):
                self.skipTest("this kernel has no btrfs, or no loop devices")
            process = self.start(
                "unshare", "-m", "sh", "-ec", f"{mount}; exec chroot mounted /app {ENDLESS}", cwd=self.folder
            )
            self.attach(process)
            process.kill()
            self.assert_named("inner")

    def test_attach_in_a_chroot_finds_the_inner_path_and_debug_folder(self):
        app = self.install(program("inner"), "/opt/app")
        debug = self.install(app, "/usr/lib/debug/opt/app.debug")
        tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", app)
        self.attach(self.start("chroot", self.root, "/opt/app", ENDLESS))
        self.assert_named("inner")
        self.assertIn("/opt/app", [module["path"] for module in self.info()["modules"]])

    def test_the_debug_folder_of_a_container_by_an_absolute_link(self):
        app = self.install(program("inner"), "/app")
        self.install(app, "/store/whole")
        link = self.root / "usr/lib/debug/.build-id" / build_id(app)[:2] / (build_id(app)[2:] + ".debug")
        link.parent.mkdir(parents=True)
        link.symlink_to("/store/whole")
        tool("strip", app)
        self.record(*self.contained("/app", LONG))
        self.assert_named("inner")

    def test_musl(self):
        self.install(program("inner", compiler="musl-gcc"), "/app")
        self.install("/lib/ld-musl-x86_64.so.1", "/lib/ld-musl-x86_64.so.1")
        self.record(*self.contained("/app", LONG))
        self.assert_share(self.own_stacks(), 0.7, "main", "inner", "inner_step_[i]")

    def test_processes_and_their_container_end_while_wick_is_stopped(self):
        mounted = ("--ro-bind", shutil.copy(program("inner"), self.folder / "elsewhere"), "/app")
        self.install(program("outer"), "/app")
        script = f"echo ready; read go; /app {SHORT * 3}; exit"
        wick = self.start_recording(
            "sh",
            "-c",
            '"$@"; echo over; read go',
            "sh",
            *self.contained("/bin/busybox", "sh", "-c", script, mounts=mounted),
            stdin=subprocess.PIPE,
        )
        self.assertEqual(wick.stdout.readline(), "ready\n")
        wait_until(lambda: "/bin/busybox" in self.held_by(wick))
        wick.send_signal(signal.SIGSTOP)
        print(file=wick.stdin, flush=True)
        self.assertEqual([wick.stdout.readline(), wick.stdout.readline()], ["ready\n", "over\n"])
        wick.send_signal(signal.SIGCONT)
        wick.communicate("\n")
        self.assert_named("inner", 0.3)
        self.assert_absent("outer")

    def held_by(self, process):
        return run(["ls", "-l", f"/proc/{process.pid}/fd"]).stdout

    def test_the_files_of_a_chroot_are_let_go_after_it(self):
        self.install(program("inner"), "/app")
        wick = self.start_recording(
            "sh", "-c", f"chroot root /app {LONG}; echo over; read go", stdin=subprocess.PIPE
        )
        self.assertEqual([wick.stdout.readline(), wick.stdout.readline()], ["ready\n", "over\n"])
        self.assertIn(str(self.root), self.held_by(wick))
        wait_until(lambda: str(self.root) not in self.held_by(wick))
        wick.communicate("\n")
        self.assert_named("inner")


class Traps(Files):
    def test_debug_names_reach_no_fifo_device_or_host_file(self):
        secret = shutil.copy(program("secret"), self.folder / "app.debug")
        app = self.install(secret, "/opt/app")
        tool("objcopy", "--strip-all", f"--add-gnu-debuglink={secret}", app)
        for folder in "opt/.debug", "usr/lib/debug/opt", f"usr/lib/debug/.build-id/{build_id(app)[:2]}":
            (self.root / folder).mkdir(parents=True)
        (self.root / "opt/app.debug").symlink_to(secret)
        (self.root / "opt/.debug/app.debug").symlink_to("../../../app.debug")
        os.mkfifo(self.root / "usr/lib/debug/opt/app.debug")
        os.mknod(
            self.root / f"usr/lib/debug/.build-id/{build_id(app)[:2]}/{build_id(app)[2:]}.debug",
            0o20600,
            os.stat("/dev/zero").st_rdev,
        )
        self.record("chroot", self.root, "/opt/app", LONG)
        self.assertGreater(sum(self.own_stacks().values()), 20)
        self.assert_absent("secret")

        without_openat2 = harness.compile_program("deny_call.c"), OPENAT2, harness.WICK, "record", "--"
        tool(*without_openat2, "chroot", self.root, "/opt/app", LONG, cwd=self.folder)
        self.assert_absent("secret")
        (self.root / "opt/app.debug").unlink()
        self.install(secret, "/opt/app.debug")
        tool(*without_openat2, "chroot", self.root, "/opt/app", LONG, cwd=self.folder)
        self.assert_named("secret")

    def test_a_container_cannot_have_a_host_file_embedded_as_its_source(self):
        self.install(program("inner", "-static"), "/app")
        self.record("chroot", self.root, "/app", LONG, options=("--embed", "sources"))
        contained = self.info()
        self.assertIn("in a container or chroot were not embedded", " ".join(contained["notes"]))
        self.assertRegex(contained["facts"]["sources"], "^0 of")
        self.record(self.root / "app", LONG, options=("--embed", "sources"))
        self.assertRegex(self.info()["facts"]["sources"], "^1 of")

    def test_a_link_that_names_a_host_path(self):
        secret = shutil.copy(program("secret"), self.folder / "app.debug")
        (self.folder / "symbols").mkdir()
        for name in str(secret), "../app.debug":
            link = self.write("link", name.encode().ljust((len(name) + 4) // 4 * 4 + 4, b"\0"))
            app = self.install(secret, "/app")
            tool("objcopy", "--strip-all", f"--add-section=.gnu_debuglink={link}", app)
            self.record("chroot", self.root, "/app", LONG, options=("--symbols", "symbols"))
            self.assert_absent("secret")

    def test_split_and_shared_debug_files_come_from_the_container_alone(self):
        source = self.write("app.c", PROGRAM % {"name": "inner"})
        build = self.folder / "build"
        build.mkdir()
        tool("gcc", "-O2", "-g", "-gsplit-dwarf", source, "-o", "split", cwd=build)
        for name in "one", "two":
            tool("gcc", "-O2", "-g", source, "-o", name, cwd=build)
        tool("dwz", "-m", build / "common", "one", "two", cwd=build)
        for app, other in ("split", next(build.glob("*.dwo"))), ("one", build / "common"):
            self.install(build / app, "/app")
            self.record("chroot", self.root, "/app", LONG)
            self.assert_absent("inner_step")
            self.install(other, other)
            self.record("chroot", self.root, "/app", LONG)
            self.assert_named("inner")

    def test_the_program_is_swapped_for_a_trap(self):
        secret = shutil.copy(program("secret", NO_BUILD_ID), self.folder / "secret")
        for lay in os.mkfifo, lambda path: path.symlink_to(secret):
            app = self.install(program("inner", NO_BUILD_ID), "/app")
            process = self.start("chroot", self.root, "/app", ENDLESS)
            app.unlink()
            lay(app)
            self.attach(process)
            process.kill()
            app.unlink()
            self.assert_named("inner")


class Replaced(Files):
    """An ordinary user cannot open a deleted library through /proc."""

    ordinary = True

    def test_attach_after_the_program_was_replaced(self):
        for flags in (), (NO_BUILD_ID,):
            app = shutil.copy(program("older", *flags), self.folder / "app")
            process = self.start(app, ENDLESS)
            os.replace(shutil.copy(program("newer", *flags), self.folder / "next"), app)
            self.attach(process)
            process.kill()
            self.assert_named("older")
            self.assert_absent("deleted")

    def test_attach_after_a_library_was_replaced(self):
        for flags in (), (NO_BUILD_ID,):
            older, newer = (
                program(name, "-shared", "-fPIC", "-Dmain=work", "-Dstatic=", "-fgnu89-inline", *flags)
                for name in ("older", "newer")
            )
            library = shutil.copy(older, self.folder / "libwork.so")
            source = self.write(
                "app.c", "int work(int, char **); int main(int n, char **v) { return !work(n, v); }"
            )
            tool("gcc", source, library, "-o", self.folder / "app")
            process = self.start(self.folder / "app", ENDLESS)
            os.replace(shutil.copy(newer, self.folder / "next"), library)
            self.attach(process)
            process.kill()
            stacks = self.own_stacks()
            self.assertGreater(
                harness.share(stacks, lambda frames: in_order(frames, "main", "work", "older")), 0.7
            )
            self.assert_absent("newer")


if __name__ == "__main__":
    harness.main()
