"""Makes the viewer's requests through tests/drivers/ask.c."""

import json
import subprocess

from harness import WICK, TestCase


class Session:
    def __init__(self, process):
        self.process = process

    def raw(self, request, **parameters):
        """The status and the body. A parameter that is a Python keyword ends in an underscore."""
        pairs = [
            f"{name.rstrip('_')}={item}"
            for name, value in parameters.items()
            for item in (value if isinstance(value, list) else [value])
        ]
        self.process.stdin.write("\t".join([request, *pairs]) + "\n")
        self.process.stdin.flush()
        status, _, body = self.process.stdout.readline().split(" ", 2)
        return int(status), json.loads(body)

    def __call__(self, request, **parameters):
        status, body = self.raw(request, **parameters)
        assert status == 200, body
        return body

    def key(self, name, module=None):
        rows = self("functions", limit=1000)["rows"]
        return next(
            row["function"] for row in rows if row["name"] == name and module in (None, row["module"])
        )


def boxes(answer):
    """A flame graph's or a chart's columns as rows, each with its frame's name."""
    rows = [dict(zip(answer["boxes"], values)) for values in zip(*answer["boxes"].values())]
    return [
        {**row, "name": answer["frames"][row["frame"]]["name"] if row["frame"] >= 0 else None} for row in rows
    ]


class AskingTest(TestCase):
    def open(self, path):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        process = subprocess.Popen([WICK.parent / "ask", path], **pipes)

        def end():
            process.communicate()
            self.assertEqual(process.returncode, 0)

        self.addCleanup(end)
        return Session(process)

    def run_command(self, ask, **parameters):
        """The JSON of the command that the viewer would show, run by a real shell."""
        command = ask("summary", **parameters)["command"]
        self.assertTrue(command.startswith("wick report "))
        result = subprocess.run(["sh", "-c", f'"$0"{command[4:]} --json', WICK], capture_output=True)
        return json.loads(result.stdout) if result.returncode == 0 else None
