"""Node.js: the TypeScript compiler parses its own bundles, beside node --cpu-prof."""

import json
import re
import shutil
from collections import Counter
from functools import partial
from pathlib import Path

import runtime_rows
from lab import ROOT, Command, Unavailable, find_program
from session import Session
from stacks import Stack


COLLECTOR = "v8::internal::Heap::CollectGarbage"
NATIVE = re.compile(r"^Builtins_|::|\+0x|_\[k\]$")
OTHER_CODE = ("(regular expression)", "(V8 stub)")


def user_function(stack: Stack) -> str | None:
    """As --cpu-prof has it, the collector's time belongs to no function."""
    function, may_be_inlined = None, False
    for frame in stack:
        name = frame.removesuffix("_[j]")
        # Inlined frames come without their mark. JavaScript reaches native code through V8's.
        may_be_inlined = name != frame or (may_be_inlined and not NATIVE.search(frame))
        if frame == COLLECTOR:
            return None
        if may_be_inlined and name not in OTHER_CODE:
            function = runtime_rows.UNNAMED if name in ("[unnamed JavaScript]", "[generated code]") else name
    return function


def own_profile(session: Session, command: Command) -> Counter[str]:
    folder = session.lab.home()
    session.lab.run(
        [command[0], "--cpu-prof", f"--cpu-prof-dir={folder}", "--cpu-prof-name=own", *command[1:]]
    )
    weights: Counter[str] = Counter()
    owners: dict[int, str] = {}  # a built-in function's time is its caller's
    for node in json.loads((folder / "own").read_text())["nodes"]:
        frame = node["callFrame"]
        name = frame["functionName"] or f"(anonymous) {Path(frame['url']).name}:{frame['lineNumber'] + 1}"
        if owner := name if frame["url"] else owners.get(node["id"]):
            weights[owner] += node["hitCount"]
            owners.update(dict.fromkeys(node.get("children", ()), owner))
    return weights


def measure(session: Session) -> None:
    packages = ROOT / "node_modules"
    if not (packages / "typescript").exists():
        raise Unavailable("the TypeScript compiler is not installed: run tools/setup node")
    # An ordinary user may not be let into the checkout.
    compiler = Path(shutil.copytree(packages / "typescript", session.lab.folder / "typescript"))
    options = "--allowJs", "--noEmit", "--noResolve", "--listFilesOnly"
    bundles = compiler / "lib/_tsc.js", compiler / "lib/typescript.js"
    command: Command = [find_program("node"), compiler / "bin/tsc", *options, *bundles]
    subject = runtime_rows.Subject(
        "Node.js",
        command,
        user_function,
        {"--cpu-prof": partial(own_profile, session, command)},
        differences="In a built-in function without a frame, such as LoadIC_Megamorphic, --cpu-prof skips\n"
        "the caller and charges the one before it: here forEachChild, for the functions that it calls.",
    )
    runtime_rows.measure(session, subject)
