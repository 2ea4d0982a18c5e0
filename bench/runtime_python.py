"""Python: the standard library's ast tool on a large module, beside cProfile and py-spy."""

import json
import re
from collections import Counter
from functools import partial
from pathlib import Path

import runtime_rows
from lab import Command, Lab, Unavailable
from programs import amount
from runtime_rows import UNNAMED, Subject
from session import Session
from stacks import Stack

# cProfile's own file has only short names, and can be read only by its own version.
PROFILED = """
import cProfile, json, runpy, sys
out, sys.argv = sys.argv[1], sys.argv[3:]
with cProfile.Profile(builtins=False) as profile:
    runpy.run_module(sys.argv[0], run_name="__main__")
json.dump([(entry.code.co_qualname, entry.inlinetime) for entry in profile.getstats()], open(out, "w"))
"""


def user_function(stack: Stack) -> str | None:
    """An interpreter's loop that is left in a stack has run functions that wick could not read."""
    own = [frame.removesuffix("_[j]").rsplit(".", 1)[-1] for frame in stack if frame.endswith("_[j]")]
    if not own:
        return UNNAMED if "_PyEval_EvalFrameDefault" in stack else None
    return UNNAMED if own[-1].startswith("[") else own[-1]


def by_cprofile(lab: Lab, command: Command) -> Counter[str]:
    path = lab.home() / "cprofile.json"
    lab.run([command[0], "-c", PROFILED, path, *command[1:]])
    weights: Counter[str] = Counter()
    for name, seconds in json.loads(path.read_text()):
        weights[name.rsplit(".", 1)[-1]] += round(seconds * 1e6)
    return weights


def by_py_spy(lab: Lab, command: Command) -> Counter[str]:
    path, program = lab.home() / "py-spy.txt", lab.build / "conda" / "py-spy" / "bin" / "py-spy"
    if not program.exists():
        raise Unavailable("it is not in build/conda; `tools/setup bench` installs it")
    try:
        lab.run([program, "record", "-r", "500", "-f", "raw", "-o", path, "--", *command])
    except Unavailable:
        if not path.exists():  # it often fails to collect its child, after writing the file
            raise
    weights: Counter[str] = Counter()
    for name, count in re.findall(r"([^;\s]+) \([^;\n]*\) (\d+)$", path.read_text(), re.M):
        weights[name] += int(count)
    return weights


def measure(session: Session) -> None:
    lab = session.lab
    prefix = lab.build / "conda" / "python"
    library = next(prefix.glob("lib/python3.*/argparse.py"), Path()).parent
    if not library.name:
        raise Unavailable("Python is not in build/conda; `tools/setup bench` installs it")
    sources = (library / name for name in ("argparse.py", "_pydecimal.py", "inspect.py", "tarfile.py"))
    text = "".join(source.read_text() for source in sources)
    module = lab.write("large.py", text * amount(lab, 4))
    command: Command = [prefix / "bin" / "python3", "-m", "ast", module]
    peers = {"cProfile": partial(by_cprofile, lab, command), "py-spy": partial(by_py_spy, lab, command)}
    differences = "cProfile adds its own cost to each call, and so favours short functions and generators."
    runtime_rows.measure(session, Subject("Python, ast", command, user_function, peers, differences))
