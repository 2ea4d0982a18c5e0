"""A .NET runtime that every user can run, and the test program compiled for it.

$WICK_TEST_DOTNET names another installation of .NET 8 or later to use, with its SDK.
"""

import functools
import hashlib
import json
import os
import shutil
from pathlib import Path

import harness
import instrumented

SETTINGS = {"System.Globalization.Invariant": True}


def installation():
    return Path(os.environ.get("WICK_TEST_DOTNET") or instrumented.conda("dotnet") / "lib" / "dotnet")


def compile_shop(root):
    source = harness.PROGRAMS / "Shop.cs"
    cached = harness._cache(hashlib.sha256(source.read_bytes() + bytes(root))) / "Shop.dll"
    if not cached.exists():
        references = [f"-r:{path}" for path in root.glob("packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll")]
        compiler = next(root.glob("sdk/*/Roslyn/bincore/csc.dll"))
        draft = cached.parent / str(os.getpid()) / cached.name
        draft.parent.mkdir()
        words = [root / "dotnet", compiler, "-o", "-unsafe", *references, f"-out:{draft}", source]
        harness.check(harness.run(words, env={"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}))
        draft.replace(cached)
    return cached


@functools.cache
def shop():
    """The command that runs tests/programs/Shop.cs."""
    root = installation()
    program = harness.staged(compile_shop(root))
    for part in "host", "shared/Microsoft.NETCore.App":
        shutil.copytree(root / part, program.parent / part)
    harness.check(harness.run(["chmod", "-R", "a+rX", program.parent]))
    framework = {"name": "Microsoft.NETCore.App", "version": "8.0.0"}
    options = {"framework": framework, "rollForward": "LatestMajor", "configProperties": SETTINGS}
    program.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": options}))
    return Path(shutil.copy(root / "dotnet", program.parent)), program
