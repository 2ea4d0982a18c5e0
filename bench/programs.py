"""Real programs from the distribution, each with a generated input that keeps it busy for a few seconds."""

import os
import random
from collections.abc import Callable
from pathlib import Path

from lab import Command, Lab, find_program


def amount(lab: Lab, full: int) -> int:
    return max(1, full // 10) if lab.quick else full


def prose(lab: Lab) -> Path:
    path = lab.folder / "prose.txt"
    if not path.exists():
        dice = random.Random(1)
        words = ["".join(dice.choices("etaoinshrdlucmfwypé", k=dice.randint(2, 11))) for _ in range(20000)]
        lines = (" ".join(dice.choices(words, k=10)) + "\n" for _ in range(amount(lab, 60000)))
        path.write_text("".join(lines), encoding="utf-8")
    return path


def sqlite(lab: Lab) -> Command:
    return [
        find_program("sqlite3"),
        ":memory:",
        f"""
        create table t as with recursive n(i) as
            (select 1 union all select i + 1 from n where i < {amount(lab, 700000)})
            select i, i * 7919 % 10007 as k, printf('%x', i * 2654435761) as s from n;
        create index by_s on t(s, k);
        select k, count(distinct substr(s, 1, 4)), max(s) from t group by k order by 2 desc limit 3;
        select count(*) from t a join t b on a.s = b.s where a.k < 5000;""",
    ]


def cpp_source(lab: Lab) -> Path:
    headers = "".join(f"#include <{name}>\n" for name in ("algorithm", "map", "string", "vector"))
    return lab.write(
        "source.cc",
        headers
        + "".join(
            f"""
        struct item{i} {{ std::string name; long key[{i + 1}]; }};
        long count{i}(std::vector<item{i}> items) {{
            std::stable_sort(items.begin(), items.end(),
                             [](auto &a, auto &b) {{ return a.key[0] < b.key[{i}]; }});
            std::map<std::string, std::vector<item{i}>> groups;
            for (auto &item : items) groups[item.name].push_back(item);
            return groups.size();
        }}"""
            for i in range(amount(lab, 6))
        ),
    )


def gxx(lab: Lab) -> Command:
    return [find_program("g++"), "-O2", "-c", cpp_source(lab), "-o", "source.o"]


def clang(lab: Lab) -> Command:
    return [find_program("clang++"), "-O2", "-c", cpp_source(lab), "-o", "source.o"]


def xz(lab: Lab) -> Command:
    return [find_program("xz"), "-6", "-T2", "--block-size=1MiB", "-c", prose(lab)]


def python(lab: Lab) -> Command:
    return [
        find_program("python3"),
        "-c",
        f"""if True:
        import ast, collections, json, re
        source = open(collections.__file__).read()
        for _ in range({amount(lab, 40)}):
            words = collections.Counter(re.findall(r"\\w+", ast.dump(ast.parse(source))))
            json.loads(json.dumps([sorted(words.items())] * 20))
            compile(source, "collections", "exec")""",
    ]


def perl(lab: Lab) -> Command:
    script = r"$n{lc reverse $_}++ for /(\w+)/g; s/(\w)(\w*)/$2\u$1/g; END { print for sort keys %n }"
    return [find_program("perl"), "-ne", script, prose(lab), prose(lab)]


def ripgrep(lab: Lab) -> Command:
    return [
        find_program("rg"),
        "--no-config",
        "-j2",
        "-or",
        "$2 $1",
        r"\b(\w+é\w*)\s+(\w{4,})\b",
        *[prose(lab)] * 4,
    ]


def rust_source(lab: Lab, count: int) -> Path:
    return lab.write(
        "source.rs",
        "use std::collections::BTreeMap;"
        + "".join(
            f"""
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub struct Item{i}(String, [u32; {i + 1}]);
        pub fn count{i}(mut items: Vec<Item{i}>) -> String {{
            items.sort();
            format!("{{:?}}", items.into_iter().zip(0..).collect::<BTreeMap<_, u64>>())
        }}"""
            for i in range(count)
        ),
    )


def rustc(lab: Lab) -> Command:
    compiler = find_program("rustc")
    # One that rustup keeps in a home folder does not run for every user.
    lab.run([compiler, "--version"], ordinary=os.geteuid() == 0)
    return [compiler, "-O", "--crate-type=lib", "--emit=obj", rust_source(lab, amount(lab, 8))]


PROGRAMS: dict[str, Callable[[Lab], Command]] = {
    "sqlite3": sqlite,
    "xz": xz,
    "python3": python,
    "perl": perl,  # C
    "g++": gxx,
    "clang++": clang,  # C++
    "ripgrep": ripgrep,
    "rustc": rustc,  # Rust
}
