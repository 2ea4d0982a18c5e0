"""Attaching to real servers under load, as their own user and as root."""

import socket
import subprocess
from pathlib import Path

import attaching
import harness
import recording

NGINX = """daemon off; worker_processes 2; pid nginx.pid; error_log stderr; events {{}}
http {{
    access_log off; gzip on; gzip_types *;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; root .; }}
}}"""


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


class Servers(attaching.TestCase):
    recorder = None

    def serve(self, *command):
        return self.start(*command, ready=False, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def assert_profiles(self, pids, load, name, *functions):
        """The load is the command that says how long to record."""
        for ordinary in (True, False) if recording.IS_ROOT else (True,):
            with self.subTest(ordinary=ordinary):
                self.wick(*self.words, "-p", ",".join(map(str, pids)), "--", *load, ordinary=ordinary)
                stacks = self.stacks()
                self.assertEqual({frames[0] for frames in stacks}, {name})
                self.assertGreater(self.info()["whole_share"], 0.98, stacks)
                self.assert_share(stacks, 0.6, "_start", "__libc_start_main", *functions)
                if not ordinary:
                    self.assertTrue(any(frames[-1].endswith("_[k]") for frames in stacks))

    def test_nginx(self):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.write("index.html", " ".join(map(str, range(3000))))
        master = self.serve(
            "/usr/sbin/nginx",
            "-p",
            self.folder,
            "-e",
            "stderr",
            "-c",
            self.write("nginx.conf", NGINX.format(port=port)),
        )
        recording.wait_until(lambda: len(children(master.pid)) == 2)
        load = ["wrk", "-t1", "-c8", "-d1", "-H", "Accept-Encoding: gzip", f"http://127.0.0.1:{port}/"]
        self.assert_profiles(
            [master.pid, *children(master.pid)], load, "nginx", "ngx_process_events_and_timers"
        )

    def test_redis(self):
        address = self.folder / "redis"
        server = self.serve("redis-server", "--port", 0, "--unixsocket", address, "--save", "")
        recording.wait_until(address.exists)
        load = ["redis-benchmark", "-s", address, "-q", "-n", 150000, "-P", 16, "-r", 10000, "-t", "set"]
        self.assert_profiles([server.pid], load, "redis-server", "aeMain")

    def test_postgresql_whose_backends_are_born_later(self):
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        harness.check(
            harness.run(
                [programs / "initdb", "--no-sync", "--locale=C", "-A", "trust", "-U", "tester", "data"],
                ordinary=True,
                cwd=self.folder,
            )
        )
        server = self.serve(
            programs / "postgres",
            "-D",
            "data",
            "-h",
            "",
            "-k",
            self.folder,
            "-F",
            "-c",
            "shared_buffers=8MB",
            "-c",
            "dynamic_shared_memory_type=mmap",
        )
        self.addCleanup(server.wait)
        self.addCleanup(server.terminate)
        address = ["-h", self.folder, "-U", "tester"]
        recording.wait_until(lambda: harness.run([programs / "pg_isready", *address]).returncode == 0)
        query = self.write("query", "select count(distinct md5(i::text)) from generate_series(1, 5000) i")
        load = [programs / "pgbench", *address, "-n", "-c", 2, "-t", 30, "-f", query, "postgres"]
        self.assert_profiles([server.pid], load, "postgres", "PostmasterMain", "PostgresMain")


if __name__ == "__main__":
    harness.main()
