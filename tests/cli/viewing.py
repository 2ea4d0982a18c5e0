"""Starts wick's viewer on loopback, and asks it what the page would."""

import http.client
import json
import re
import signal
import socket
import time
import urllib.parse

import harness

NO_DISPLAY = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "BROWSER": ""}


def wait_until(condition):
    """Returns the first true result of `condition`."""
    deadline = time.monotonic() + harness.TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, "what the test waits for did not happen"
        time.sleep(0.01)
    return result


class Viewer:
    def __init__(self, process, line):
        match = re.search(r"http://\S+/\?token=(\w+)", line)
        assert match, f"no address in {line!r}"
        self.process, self.url, self.token = process, match[0], match[1]
        parts = urllib.parse.urlsplit(self.url)
        self.address = parts.hostname, parts.port

    def connect(self):
        return socket.create_connection(self.address, timeout=harness.TIMEOUT)

    def request(self, path, method="GET", body=None, **headers):
        """Returns the response, with its body in `content`."""
        connection = http.client.HTTPConnection(*self.address, timeout=harness.TIMEOUT)
        try:
            connection.request(
                method, path, body, {key.replace("_", "-"): text for key, text in headers.items()}
            )
            response = connection.getresponse()
            response.content = response.read()
            return response
        finally:
            connection.close()

    def path(self, name, **parameters):
        return f"/api/{name}?" + urllib.parse.urlencode({"token": self.token, **parameters}, doseq=True)

    def ask(self, name, status=200, /, **parameters):
        response = self.request(self.path(name, **parameters))
        assert response.status == status, (response.status, response.content)
        return json.loads(response.content)

    def file_when(self, condition, number=0):
        """The status of a file, once it meets the condition."""
        deadline, status = time.monotonic() + harness.TIMEOUT, self.ask("status")
        while not condition(status["files"][number]):
            assert time.monotonic() < deadline, status
            status = self.ask("status", after=status["revision"])
        return status["files"][number]

    def loaded(self, number=0):
        return self.file_when(lambda file: file["state"] in ("ready", "failed"), number)

    def self_weights(self, **parameters):
        rows = self.ask("functions", limit=1000, **parameters)["rows"]
        return {row["name"]: row["self"] for row in rows if row["self"]}

    def stop(self, status=0):
        """Ends wick as Ctrl-C would, checks its status and returns the rest of its messages."""
        self.process.send_signal(signal.SIGINT)
        messages = self.process.stderr.read()
        assert self.process.wait(harness.TIMEOUT) == status, (self.process.returncode, messages)
        return messages


class TestCase(harness.TestCase):
    def view(self, *arguments, env=None, **options):
        process = self.start_wick("view", *arguments, env={**NO_DISPLAY, **(env or {})}, **options)
        return Viewer(process, process.stdout.readline() or process.stderr.read())

    def reported_weights(self, *arguments):
        return {
            row["name"]: row["self"] for row in self.wick_json("report", *arguments)["rows"] if row["self"]
        }
