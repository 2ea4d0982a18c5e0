"""Names for a stripped program from elsewhere: --symbols on a finished profile, and debuginfod."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import harness
import recording
import viewing
from harness import check, run
from recording import needs_root
from test_record_files import LONG, NO_BUILD_ID, PROGRAM, build_id, program, tool

PORT = 18002
# Tells each request's first line, and never answers.
SILENT_SERVER = f"""
import socket
server, clients = socket.create_server(("127.0.0.1", {PORT})), []
print("ready", flush=True)
while True:
    clients.append(server.accept()[0])
    print(clients[-1].recv(4096).decode().splitlines()[0], flush=True)
"""


class Stripped(recording.TestCase):
    ordinary = not recording.IS_ROOT

    def strip(self, whole):
        tool("strip", whole, "-o", self.folder / "app")
        return self.folder / "app"

    def record_stripped(self, whole):
        self.record(self.strip(whole), LONG // 4)
        (self.folder / "app").unlink()

    def place(self, source, path):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(source, self.folder / path)

    def assert_named(self, text):
        self.assert_share(harness.parse_folded(text), 0.5, "_start", "main", "hot", "hot_step_[i]")

    def export(self, *arguments, **options):
        return self.wick("export", "--format", "folded", *arguments, **options)


class Symbols(Stripped):
    def test_info_says_what_is_missing_and_export_keeps_what_is_found(self):
        whole = program("hot")
        self.record_stripped(whole)
        self.assertRegex(
            self.wick("info").stdout,
            f"No names +{self.folder}/app, build id {build_id(whole)}\n" "(.*\n)*To get them .*--symbols",
        )
        self.assertIn(
            build_id(whole), [module["build_id"] for module in self.info()["modules_without_names"]]
        )
        self.wick("export", "--symbols", whole, "-o", "named.wick")
        self.assert_named(self.export("named.wick").stdout)
        self.assertNotIn(
            "app", [module["name"] for module in self.info("named.wick")["modules_without_names"]]
        )
        self.assertEqual(self.info("named.wick")["samples"], self.info()["samples"])
        hottest = self.wick_json("report", "named.wick", "--by", "line")["rows"][0]
        self.assertIn(hottest["line"], (7, 8))
        self.assertEqual(Path(hottest["file"]).name, "hot.c")
        for command in "report", "flame":
            self.assertIn("hot_step", self.wick(command, "--symbols", whole).stdout)

    def test_folders_are_searched_by_build_id_whatever_the_names(self):
        whole = program("hot")
        self.record_stripped(whole)
        tool("objcopy", "--only-keep-debug", whole, self.folder / "debug")
        for folder, path in ("a", "deep/down/anything"), (
            "b",
            f".build-id/{build_id(whole)[:2]}/{build_id(whole)[2:]}.debug",
        ):
            self.place(self.folder / "debug", f"{folder}/{path}")
            self.place(program("other"), f"{folder}/app")
            os.mkfifo(self.folder / folder / "app.debug")
            (self.folder / folder / "loop").symlink_to(".")
            result = self.export("--symbols", folder)
            self.assert_named(result.stdout)
            self.assertEqual(result.stderr, "")

    def test_another_build_is_refused(self):
        self.record_stripped(program("hot"))
        plain = self.export().stdout
        self.place(program("other"), "folder/app.debug")
        for path in program("other"), "folder":
            result = self.export("--symbols", path)
            self.assertIn("another build", result.stderr)
            self.assertEqual(result.stdout, plain)
        self.assertIn("stripped", self.export("--symbols", self.strip(program("hot"))).stderr)
        self.assertIn("--symbols absent", self.export("--symbols", "absent", status=1).stderr)

    def test_without_a_build_id_nothing_is_guessed(self):
        whole = program("hot", NO_BUILD_ID)
        self.record_stripped(whole)
        result = self.export("--symbols", self.place(whole, "copy/app"))
        self.assertIn("without a build id", result.stderr)
        self.assertNotIn("hot", result.stdout)

    def test_names_get_better_and_never_worse(self):
        whole = program("hot")
        tool("strip", "--strip-debug", whole, "-o", self.folder / "app")
        self.record(self.folder / "app", LONG // 4)
        self.assertNotIn("hot_step", self.export().stdout)
        self.wick("export", "--symbols", whole, "-o", "named.wick")
        best = self.export("named.wick").stdout
        self.assert_named(best)
        tool("objcopy", "--redefine-sym", "hot=poorer", self.folder / "app")
        self.assertEqual(self.export("named.wick", "--symbols", "app").stdout, best)

    def test_a_package_of_split_dwarf(self):
        source = self.write("hot.c", PROGRAM % {"name": "hot"})
        (self.folder / "kept").mkdir()
        tool("gcc", "-O2", "-g", "-gdwarf-4", "-gsplit-dwarf", source, "-o", "kept/whole", cwd=self.folder)
        tool("dwp", "-e", "kept/whole", "-o", "kept/any.dwp", cwd=self.folder)
        next(self.folder.glob("kept/*.dwo")).unlink()
        self.record_stripped(self.folder / "kept/whole")
        self.assert_named(self.export("--symbols", "kept").stdout)


class Viewer(Stripped, viewing.TestCase):
    def test_the_page_gets_the_names(self):
        self.record_stripped(program("hot"))
        viewer = self.view("--symbols", program("hot"))
        viewer.loaded()
        self.assertIn("hot_step", viewer.self_weights())


@needs_root
class Debuginfod(Stripped):
    """Servers and wick share a network of their own, which has only a loopback."""

    def setUp(self):
        super().setUp()
        self.network = self.spawn(
            ["unshare", "-n", "sh", "-c", "busybox ip link set lo up; echo ready; exec sleep 600"]
        )
        self.assertEqual(self.network.stdout.readline(), "ready\n")
        self.environment = {
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{PORT}",
            "no_proxy": "*",
            "TERM": "xterm",
            "DEBUGINFOD_CACHE_PATH": str(self.folder / "cache"),
        }

    def spawn(self, command, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, **options}
        process = self.enterContext(
            subprocess.Popen(
                [str(word) for word in command],
                text=True,
                cwd=self.folder,
                **harness.process_options(env=env),
                **options,
            )
        )
        self.addCleanup(process.kill)
        return process

    def inside(self, *command):
        return ["nsenter", "-n", "-t", self.network.pid, *command]

    def online(self, *arguments, **environment):
        return check(
            run(self.inside(harness.WICK, *arguments), cwd=self.folder, env=self.environment | environment)
        )

    def serve(self, *files):
        for index, file in enumerate(files):
            self.place(file, f"served/{index}")
        server = self.spawn(
            self.inside("debuginfod", "-F", "-p", PORT, "-d", ":memory:", "served"), stdout=subprocess.DEVNULL
        )
        probe = self.environment | {"DEBUGINFOD_CACHE_PATH": str(self.folder / "probe")}

        def has(file):
            shutil.rmtree(self.folder / "probe", ignore_errors=True)
            return run(self.inside("debuginfod-find", "debuginfo", build_id(file)), env=probe).returncode == 0

        recording.wait_until(lambda: all(map(has, files)))
        return server

    def serve_silence(self):
        server = self.spawn(self.inside(sys.executable, "-c", SILENT_SERVER))
        self.assertEqual(server.stdout.readline(), "ready\n")
        return server

    def test_while_recording_with_dwz_and_then_from_the_cache(self):
        for name in "one", "two":
            tool(
                "gcc",
                "-O2",
                "-g",
                f"-Wl,--defsym={name}=1",
                self.write("hot.c", PROGRAM % {"name": "hot"}),
                "-o",
                self.folder / name,
            )
        tool("dwz", "-m", "common", "-M", "/absent/common", "one", "two", cwd=self.folder)
        server = self.serve(self.folder / "one", self.folder / "common")
        self.record_stripped(self.folder / "one")
        summary = self.online(
            "record", "-o", "run.wick", "-o", "run.folded", self.strip(self.folder / "one"), LONG // 4
        )
        self.assertIn("hot_step", summary.stderr)
        self.assert_named(self.export("run.wick").stdout)
        self.assert_named((self.folder / "run.folded").read_text())
        server.kill()
        server.wait()
        self.assert_named(self.online("export", "--format", "folded").stdout)

    def test_a_server_that_is_down(self):
        self.online("record", self.strip(program("hot")), LONG // 4)
        self.assertRegex(self.info()["notes"][-1], "debuginfod server gave no names for .*Connection refused")
        self.assertIn("__libc_start_main", self.export().stdout)

    def test_a_silent_server_is_given_up_and_can_be_asked_again(self):
        silent = self.serve_silence()
        self.record_stripped(program("hot"))
        result = self.online("export", "--format", "folded", DEBUGINFOD_MAXTIME="1")
        self.assertIn("debuginfod server gave no names for app", result.stderr)
        self.assertIn("__libc_start_main", result.stdout)
        silent.kill()
        silent.wait()
        self.serve(program("hot"))
        self.assert_named(self.online("export", "--format", "folded").stdout)

    def test_ctrl_c_skips_the_download_and_it_can_be_tried_again(self):
        silent = self.serve_silence()
        patient = self.environment | {"DEBUGINFOD_TIMEOUT": "600", "DEBUGINFOD_MAXTIME": "600"}
        for arguments in ("record", self.strip(program("hot")), LONG // 4), ("report",):
            ours, theirs = os.openpty()
            wick = self.spawn(self.inside(harness.WICK, *arguments), env=patient, stderr=theirs)
            os.close(theirs)
            shown = b""
            while b"asking debuginfod" not in shown:
                shown += os.read(ours, 4096)
            self.assertIn("__libc_start_main", self.export().stdout)
            wick.send_signal(signal.SIGINT)
            self.assertIn("interrupted", harness.read_terminal(ours))
            self.assertEqual(wick.wait(), 0)
        silent.kill()
        silent.wait()
        self.serve(program("hot"))
        self.assert_named(self.online("export", "--format", "folded").stdout)

    def test_only_missing_names_are_asked_for_and_only_by_a_hexadecimal_id(self):
        silent = self.serve_silence()
        self.record(program("hot", "-static"), LONG // 4)
        self.assertNotIn("libdebuginfod", self.online("report", LD_DEBUG="files").stderr)
        for build in "../../metrics?", "ABCD", "abc", "ab" * 200, "abcd0123":
            profile = tool(harness.WICK.parent / "foreign_profile", "/dev/zero", build, text=False)
            self.online("report", self.write("odd.wick", profile), "--symbols", ".", DEBUGINFOD_MAXTIME="1")
        silent.kill()
        self.assertEqual({line.split()[1] for line in silent.stdout}, {"/buildid/abcd0123/debuginfo"})


if __name__ == "__main__":
    harness.main()
