"""Checks the rules that keep the folders of src/ apart. Usage: check_layers.py SOURCE_FOLDER"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A layer may include only itself and those before it.
LAYERS = """base unwind profile query bench json api binary symbol
            provider os ingest code runtimes record import export serve cli""".split()

STANDARD_C = {
    f"{name}.h"
    for name in """assert ctype errno float inttypes limits locale math stdalign stdarg stdatomic stdbool
                   stddef stdint stdio stdlib string strings time wchar""".split()
}
# Layers that may use no other system headers. base and unwind must be able to run inside any program
# (xxhash.h is compiled in); profile and query must build where there is no Linux and no elfutils.
SYSTEM_HEADERS = {
    "base": STANDARD_C | {"xxhash.h", "malloc.h", "sys/mman.h", "unistd.h"},  # libc, behind #ifdef
    "unwind": STANDARD_C,
    "profile": STANDARD_C | {"xxhash.h", "zstd.h", "zstd_errors.h", "threads.h"},
    "query": STANDARD_C | {"pcre2.h", "threads.h"},
    "bench": STANDARD_C,
    "json": STANDARD_C | {"yajl/yajl_parse.h"},
    "api": STANDARD_C | {"threads.h"},
}

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*([<"])([^>"]+)', re.MULTILINE)
COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.DOTALL)
PRINTS_OR_EXITS = re.compile(
    r"(?<![\w.>])"
    r"(?:(v?printf|puts|putchar|perror|errx?|warnx?|_?exit|_Exit|quick_exit)\s*\(|(stdout|stderr)\b)"
)

Finding = tuple[int, str]  # the position in the text, and what is wrong there


def wrong_includes(layer: str, text: str) -> Iterator[Finding]:
    for match in INCLUDE.finditer(text):
        bracket, header = match.groups()
        folder = header.split("/")[0]
        if bracket == '"' or folder in LAYERS:
            if folder not in LAYERS[: LAYERS.index(layer) + 1] or ".." in header:
                yield match.start(), f"{layer} may include only its own and earlier layers, not {header}"
        elif layer in SYSTEM_HEADERS and header not in SYSTEM_HEADERS[layer]:
            yield match.start(), f"{layer} must stay portable, so it may not include <{header}>"


def wrong_calls(layer: str, text: str) -> Iterator[Finding]:
    code = COMMENT_OR_LITERAL.sub(lambda match: " " * len(match[0]), text)
    for match in PRINTS_OR_EXITS.finditer(code):
        name = match[1] or match[2]
        ends_forked_child = (layer, name) == ("os", "_exit")
        if layer != "cli" and not ends_forked_child:
            yield match.start(), f"only cli prints or exits, but {layer} uses {name}"


def findings(layer: str, text: str) -> list[Finding]:
    if layer not in LAYERS:
        return [(0, f"{layer} is not among the layers in {Path(__file__).name}")]
    return sorted([*wrong_includes(layer, text), *wrong_calls(layer, text)])


def main(source: Path) -> int:
    status = 0
    for path in sorted(source.rglob("*.[ch]")):
        text = path.read_text(encoding="utf-8")
        for position, problem in findings(path.relative_to(source).parts[0], text):
            line = text.count("\n", 0, position) + 1
            print(f"{path}:{line}: {problem}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
