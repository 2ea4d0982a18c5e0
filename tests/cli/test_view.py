"""wick view: its command line, loading, and who may use the server."""

import gzip
import json
import os
import socket
import sys
import urllib.parse
from pathlib import Path

import harness
import viewing
from profiles import MS, Sample, Thread, calls, write_profile

HELPER = Thread("helper", 20, "pool", 21)
SAMPLES = [
    Sample(calls("main parse"), 3 * MS, time=MS),
    Sample(calls("main draw"), 2 * MS, time=2 * MS),
    Sample(calls("start sort"), 5 * MS, HELPER, 3 * MS, 1),
]
WEIGHTS = {"parse": 3 * MS, "draw": 2 * MS, "sort": 5 * MS}


class Case(viewing.TestCase):
    def setUp(self):
        super().setUp()
        self.profile = write_profile(self.folder / "profile.wick", SAMPLES)
        self.profile.chmod(0o644)


class Loading(Case):
    def test_serves_the_page_and_the_default_profile(self):
        viewer = self.view("--no-open")
        self.assertRegex(viewer.url, r"^http://127\.0\.0\.1:\d+/\?token=[0-9a-f]{32}$")
        for path, kind in ("/", "text/html"), ("/app.js", "text/javascript"), ("/app.css", "text/css"):
            response = viewer.request(path)
            self.assertEqual((response.status, response.headers.get_content_type()), (200, kind))
            self.assertNotIn(viewer.token.encode(), response.content)
        file = viewer.loaded()
        self.assertEqual((file["path"], file["state"], file["generation"]), ("profile.wick", "ready", 1))
        self.assertEqual(file["bytes_read"], self.profile.stat().st_size)
        self.assertEqual(viewer.self_weights(), WEIGHTS)
        self.assertEqual(viewer.stop(), "")
        self.assertEqual(viewer.process.stdout.read(), "")

    def test_parameters_may_come_in_the_body(self):
        viewer = self.view(self.write("odd.folded", "main;a+b &c=% 3\nmain;other 1\n"))
        response = viewer.request(
            viewer.path("search"), "POST", urllib.parse.urlencode({"search": "a+b &c=%"})
        )
        self.assertEqual(json.loads(response.content)["matched"], 3)

    def test_several_files_of_any_format(self):
        self.write("other.gz", gzip.compress(b"main;work 7\n"))
        viewer = self.view("profile.wick", "other.gz")
        self.assertEqual(
            [file["name"] for file in viewer.ask("status")["files"]], ["profile.wick", "other.gz"]
        )
        self.assertEqual((viewer.self_weights(file=0), viewer.self_weights(file=1)), (WEIGHTS, {"work": 7}))
        for number in 2, -1, "x":
            viewer.ask("overview", 404, file=number)
        viewer.stop()

    def test_a_large_file_loads_beside_the_server(self):
        text = "".join(f"main;step{n % 1000};leaf{n} 1\n" for n in range(100_000))
        viewer = self.view(self.write("large.folded", text))
        self.assertEqual(viewer.ask("overview")["total"], 100_000)
        file = viewer.loaded()
        self.assertEqual((file["bytes_read"], file["bytes_total"]), (len(text), len(text)))

    def test_a_file_that_cannot_be_read_fails_as_for_a_report(self):
        self.write("empty", "")
        self.write("noise", bytes(range(256)) * 4096)
        self.write("stump.wick", self.profile.read_bytes()[:60])
        self.write("stump.gz", gzip.compress(b"main;work 7\n" * 99)[:14])
        self.write("private.wick", self.profile.read_bytes()).chmod(0)
        for name in "absent", "empty", "noise", "stump.wick", "stump.gz", "private.wick", ".":
            with self.subTest(name):
                result = self.wick("view", "profile.wick", name, status=1, ordinary=True)
                self.assertEqual(result.stdout, "")
                self.assertEqual(result.stderr, self.wick("report", name, status=1, ordinary=True).stderr)

    def test_a_large_file_that_fails_late_ends_the_server(self):
        self.write("late.folded", "main;work 1\n" * 200_000 + "main;work 1,000\n")
        self.assertIn("line 200001", self.wick("view", "--no-open", "late.folded", status=1).stderr)

    def test_a_file_that_is_cut_short_opens_with_its_note(self):
        viewer = self.view(self.write("cut.wick", self.profile.read_bytes()[:-10]))
        self.assertIn("truncated", " ".join(viewer.ask("overview")["notes"]))
        self.assertEqual(viewer.self_weights(), WEIGHTS)
        self.assertIn("truncated", viewer.stop())

    def test_selection_options_become_the_opening_state(self):
        options = (
            "--process helper --thread pool --cpu 1 --time 1ms.. --hide st.rt --no-inline --invert".split()
        )
        viewer = self.view(*options)
        opening = viewer.loaded()["opening"]
        selection = {
            "start": MS,
            "pid": [20],
            "tid": [21],
            "cpu": [1],
            "transform": ["no-inline", "hide-re:st.rt"],
        }
        self.assertEqual(opening, {"selection": selection, "invert": True, "problem": None})
        self.assertEqual(viewer.self_weights(**selection), {"sort": 5 * MS})

    def test_a_program_is_chosen_without_what_its_process_became(self):
        later = Sample(calls("compile"), 9 * MS, Thread("cc", 20, "cc", 20), 4 * MS)
        viewer = self.view("--process", "helper", write_profile(self.folder / "exec.wick", [*SAMPLES, later]))
        self.assertEqual(viewer.self_weights(**viewer.loaded()["opening"]["selection"]), {"sort": 5 * MS})

    def test_every_transform_opens_with_the_figures_of_a_report(self):
        boxes = self.view().ask("flame", width=100)["boxes"]
        node = boxes["node"][boxes["depth"].index(2)]
        for options in (
            "--focus main --ignore draw --collapse-recursion",
            "--collapse main --split-processes",
            "--collapse-module app",
            "--hide parse --in app",
            "--hide parse --in absent",
            f"--focus-node {node}",
            f"--hide-node {node}",
        ):
            with self.subTest(options):
                viewer = self.view(*options.split())
                selection = viewer.loaded()["opening"]["selection"]
                self.assertEqual(selection.pop("split", False), "--split" in options)
                self.assertEqual(viewer.self_weights(**selection), self.reported_weights(*options.split()))

    def test_a_filter_that_matches_nothing(self):
        self.assertIn("pool (21)", self.wick("view", "--thread", "absent", status=1).stderr)
        viewer = self.view("--thread", "pool", "profile.wick", self.write("plain.folded", "main 1\n"))
        self.assertEqual(viewer.loaded(0)["opening"]["selection"], {"tid": [21]})
        self.assertIn("has no threads", viewer.loaded(1)["opening"]["problem"]["message"])

    def test_wrong_usage(self):
        for words in (
            ["--listen", "8080"],
            ["--listen", ":99999"],
            ["--listen", "[::1"],
            ["--source-map", "x"],
            ["--focus", "("],
        ):
            with self.subTest(words):
                self.assertEqual(self.wick("view", *words, status=2).stdout, "")
        self.assertIn("only once", self.wick("view", "-", "-", status=2, input="").stderr)

    def test_listening_on_a_chosen_port(self):
        first = self.view("--listen", "127.0.0.2:0")
        self.assertEqual(first.address[0], "127.0.0.2")
        self.assertEqual(first.self_weights(), WEIGHTS)
        address = "%s:%d" % first.address
        self.assertIn("choose another port", self.wick("view", "--listen", address, status=1).stderr)
        first.stop()
        second = self.view("--listen", address)
        self.assertEqual(second.address, first.address)
        self.assertNotEqual(second.token, first.token)


class Safety(Case):
    def setUp(self):
        super().setUp()
        self.viewer = self.view("--no-open")

    def tearDown(self):
        self.assertEqual(self.viewer.self_weights(), WEIGHTS)
        self.viewer.stop()

    def test_listens_on_loopback_alone(self):
        rows = [row.split() for row in Path("/proc/net/tcp").read_text().splitlines()]
        port = f":{self.viewer.address[1]:04X}"
        self.assertIn(["0100007F" + port, "0A"], [[row[1], row[3]] for row in rows])

    def test_data_needs_the_token(self):
        token = self.viewer.token
        wrong = token[:-1] + ("0" if token[-1] != "0" else "1")
        for name in "status", "source", "overview", "functions", "absent":
            for query in (
                "",
                "?token",
                "?token=",
                f"?token={wrong}",
                f"?token={token[:-1]}",
                f"?token={token}0",
            ):
                response = self.viewer.request(f"/api/{name}{query}")
                self.assertEqual(response.status, 403, (name, query))
                self.assertIn("token", json.loads(response.content)["error"])

    def status_with(self, **headers):
        return {self.viewer.request(path, **headers).status for path in ("/", self.viewer.path("status"))}

    def test_a_foreign_host_or_origin_is_refused(self):
        own = "%s:%d" % self.viewer.address
        for host in (
            "other.example",
            "localhost.other.example:80",
            "127.0.0.1.other.example",
            "192.0.2.1:80",
            "",
        ):
            self.assertEqual(self.status_with(Host=host), {403}, host)
        for origin in "http://other.example", "http://127.0.0.1:1", f"http://{own}.other.example", "null":
            self.assertEqual(self.status_with(Origin=origin), {403}, origin)
        self.assertEqual(self.status_with(Origin="null", Sec_Fetch_Site="cross-site"), {403})

    def test_a_forwarded_port_may_have_another_number(self):
        for host in "localhost:1234", "127.0.0.1:1234", "[::1]:1234", "localhost":
            self.assertEqual(self.status_with(Host=host, Origin=f"http://{host}"), {200}, host)

    def test_every_response_has_the_protective_headers(self):
        for path in "/", "/absent", "/api/status", self.viewer.path("overview"):
            headers = self.viewer.request(path).headers
            self.assertRegex(
                headers["Content-Security-Policy"], "^default-src 'none';.*frame-ancestors 'none'"
            )
            self.assertNotIn("unsafe", headers["Content-Security-Policy"])
            self.assertEqual(
                [headers[name] for name in ("Referrer-Policy", "X-Content-Type-Options", "Cache-Control")],
                ["no-referrer", "nosniff", "no-store"],
            )
            self.assertNotIn("Access-Control-Allow-Origin", headers)

    def test_other_paths_and_methods(self):
        for path in "/profile.wick", "/../profile.wick", "//", self.viewer.path("absent"):
            self.assertEqual(self.viewer.request(path).status, 404, path)
        self.assertEqual(self.viewer.request(self.viewer.path("status"), "DELETE").status, 405)

    def head(self, *lines):
        return "\r\n".join(
            [f"POST {self.viewer.path('overview')} HTTP/1.1", "Host: localhost", *lines, "", ""]
        ).encode()

    def test_slow_requests_hold_up_no_other(self):
        for start in [b"", b"GET / HT", self.head("Content-Length: 10") + b"x"] * 30:
            self.enterContext(self.viewer.connect()).sendall(start)
        self.assertEqual(self.viewer.ask("overview")["total"], 10 * MS)

    def reply_to(self, request):
        with self.viewer.connect() as connection:
            try:
                connection.sendall(request)
                return connection.recv(12)[9:]
            except ConnectionError:
                return b""

    def test_oversized_and_malformed_requests_are_refused(self):
        self.assertEqual(self.reply_to(self.head("Content-Length: 99999999999")), b"413")
        chunks = (b"10000\r\n" + b"x" * 0x10000 + b"\r\n") * 70 + b"0\r\n\r\n"
        for request in (
            self.head("Transfer-Encoding: chunked") + chunks,
            self.head("X: " + "x" * 200_000),
            self.head("Content-Length: -1"),
            b"\xff\x00\xfe\r\n\r\n",
            b"GET / HTTP/1.0\r\n\r\n",
        ):
            self.assertRegex(self.reply_to(request), rb"^(4\d\d)?$")

    def test_a_request_ends_with_its_connection(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, writer)
        viewer = self.view("-", stdin=reader)
        os.close(reader)
        with viewer.connect() as connection:
            connection.sendall(f"GET {viewer.path('overview')} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            connection.shutdown(socket.SHUT_WR)
            self.assertIn(b"cancelled", connection.makefile("rb").read())


class Browser(Case):
    """The browser is a script that keeps what it is given."""

    def view_with_browser(self, *arguments, **options):
        self.write("xdg-open", '#!/bin/sh\necho "$@" > given.part && mv given.part given\n').chmod(0o755)
        return self.view(*arguments, env={"DISPLAY": ":0", "PATH": f"{self.folder}:/usr/bin:/bin"}, **options)

    def follow(self, url):
        """Where an ordinary user is sent, or the status of the refusal."""
        script = (
            "import http.client, sys; c = http.client.HTTPConnection(sys.argv[1]);"
            "c.request('GET', sys.argv[2]); r = c.getresponse(); print(r.headers['Location'] or r.status)"
        )
        python = "/usr/bin/python3" if os.geteuid() == 0 else sys.executable
        command = [python, "-c", script, url.netloc, f"{url.path}?{url.query}"]
        return harness.check(harness.run(command, ordinary=True, cwd="/")).stdout.strip()

    def test_the_browser_gets_a_ticket_that_works_once_and_for_one_user(self):
        viewer = self.view_with_browser(ordinary=True)
        viewing.wait_until((self.folder / "given").exists)
        given = (self.folder / "given").read_text().strip()
        self.assertNotIn(viewer.token, given)
        url = urllib.parse.urlsplit(given)
        self.assertEqual(viewer.request("/api/status?" + url.query.replace("ticket", "token")).status, 403)
        if os.geteuid() == 0:
            self.assertEqual(viewer.request(f"{url.path}?{url.query}").status, 403)
        self.assertEqual(self.follow(url._replace(query="ticket=" + "0" * 32)), "403")
        self.assertEqual(self.follow(url), f"/?token={viewer.token}")
        self.assertEqual(self.follow(url), "403")

    def test_no_open(self):
        self.assertEqual(self.view_with_browser("--no-open", ordinary=True).stop(), "")
        self.assertFalse((self.folder / "given").exists())

    def test_root_starts_no_browser(self):
        if os.geteuid() != 0:
            self.skipTest("needs root")
        self.assertIn("no browser is started as root", self.view_with_browser().stop())
        self.assertFalse((self.folder / "given").exists())

    def test_without_a_display_it_says_how_to_forward_the_port(self):
        viewer = self.view()
        self.assertIn("ssh -N -L {1}:{0}:{1} ".format(*viewer.address), viewer.stop())

    def test_a_browser_that_is_missing(self):
        viewer = self.view(env={"BROWSER": "/absent/browser"}, ordinary=True)
        self.assertEqual(viewer.self_weights(), WEIGHTS)
        self.assertIn("cannot start /absent/browser", viewer.stop())


if __name__ == "__main__":
    harness.main()
