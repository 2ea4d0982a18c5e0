"""Compares `wick report` on random profiles with a reference that treats each sample on its own."""

import collections
import itertools
import random
import re

import profiles as p
from harness import TestCase, main

MODULES = [("app", p.PROGRAM), ("libz.so", p.LIBRARY), ("libc.so", p.LIBRARY)]
THREADS = [
    p.Thread("app", 10, "app", 10),
    p.Thread("app", 10, "pool", 11),
    p.Thread("app", 20, "pool", 20),
    p.Thread("tool", 30, "tool", 30),
    p.Thread("sh", 30, "sh", 30),
]
FILTERS = [
    [("--measure", "samples"), ("--measure", "faults")],
    [("--process", "app"), ("--process", "10", "--process", "tool")],
    [("--thread", "pool"), ("--thread", "10", "--thread", "11")],
    [("--cpu", "1"), ("--cpu", "0", "--cpu", "2")],
    [("--time", "20ms..150ms"), ("--time", "..0.1"), ("--time", "50ms..")],
]
TRANSFORMS = [
    [("--focus", "^[ab]$"), ("--focus", "c|cut")],
    [("--ignore", "^e$"), ("--ignore", "^d$")],
    [("--hide", "^[bc]$"), ("--hide", "^[a-d]$"), ("--collapse", "^c$"), ("--collapse", "^[ad]$")],
    [("--collapse-module", "^lib"), ("--collapse-module", "app")],
    [("--collapse-recursion",)],
    [("--no-inline",)],
]
VIEWS = [
    "function",
    "line",
    "module",
    "process",
    "thread",
    "cpu",
    "tree",
    "inverted",
    "callers",
    "caller tree",
]


def random_samples(rng, threads):
    def random_calls():
        stack = []
        for _ in range(rng.randrange(7)):
            module, kind = rng.choice(MODULES)
            for position in range(rng.choice([1, 1, 2, 3])):
                line = rng.randrange(3) if module != "libc.so" else 0
                stack.append(
                    p.Call(rng.choice("aabcde"), module, kind, f"{module}.c" * bool(line), line, position > 0)
                )
        return tuple(stack)

    stacks = [random_calls() for _ in range(40)]
    samples = []
    for time in range(200):
        quality = rng.choice([p.EXACT] * 8 + [p.JOINED, p.CUT, p.BROKEN, p.NOT_SAMPLED, p.TOO_SHORT])
        stack = () if quality in (p.NOT_SAMPLED, p.TOO_SHORT) else rng.choice(stacks)
        if stack and rng.random() < 0.5:
            stack += rng.choice(stacks)
        measure = rng.choice(["cpu", "cpu", "faults"])
        samples.append(
            p.Sample(
                stack,
                rng.randint(1, 3) * (p.MS if measure == "cpu" else 7),
                rng.choice(threads),
                time * p.MS,
                rng.randrange(3),
                quality,
                measure,
            )
        )
    return samples


def nanoseconds(text, default):
    return default if not text else int(text[:-2]) * p.MS if text.endswith("ms") else round(float(text) * 1e9)


def weight_of(sample, options):
    """0 if a filter leaves the sample out."""
    values = collections.defaultdict(list)
    for option in options:
        values[option[0]] += option[1::2]
    thread = sample.thread
    own = {
        "--process": (thread.process, str(thread.pid)),
        "--thread": (thread.name, str(thread.tid)),
        "--cpu": (str(sample.cpu),),
    }
    if any(values[name] and not set(values[name]) & set(own[name]) for name in own):
        return 0
    for start, end in (text.split("..") for text in values["--time"]):
        if not nanoseconds(start, 0) <= sample.time < nanoseconds(end, 2**63):
            return 0
    (measure,) = values["--measure"] or ["cpu"]
    if measure == "samples":
        return 0 if sample.quality == p.TOO_SHORT else sample.weight // p.MS if sample.measure == "cpu" else 1
    return sample.weight if sample.measure == measure else 0


def function_of(call):
    return call.name, call.module


def transformed(stack, name, pattern=None):
    """None if the stack is dropped."""
    if name in ("--focus", "--ignore"):
        return stack if any(re.search(pattern, call.name) for call in stack) == (name == "--focus") else None
    if name == "--collapse":
        last = next((i for i, call in enumerate(stack) if re.search(pattern, call.name)), len(stack))
        return type(stack)(call for i, call in enumerate(stack) if i <= last or call.kind == p.MARKER)
    kept = []
    for call in stack:
        outer = kept[-1] if kept else p.marker("")
        if call.kind == p.MARKER:
            kept.append(call)
        elif name == "--collapse-recursion" and function_of(outer) == function_of(call):
            kept[-1] = call._replace(inlined=outer.inlined)
        elif not (
            name == "--hide"
            and re.search(pattern, call.name)
            or name == "--no-inline"
            and call.inlined
            or name == "--collapse-module"
            and re.search(pattern, call.module)
            and outer.module == call.module
        ):
            kept.append(call)
    if stack[-1].kind != p.MARKER and (not kept or kept[-1].kind == p.MARKER):
        kept.append(p.marker("[hidden]"))
    return kept


def select(samples, options):
    names = [option[0] for choices in TRANSFORMS for option in choices]
    transforms = sorted(
        (option for option in options if option[0] in names), key=lambda o: o[0] != "--no-inline"
    )
    for sample in samples:
        stack = list(p.whole_stack(sample)) or [p.marker("[no stack]")]
        for transform in transforms:
            stack = stack and transformed(stack, *transform)
        if stack and (weight := weight_of(sample, options)):
            yield sample, stack, weight


def prefixes(path):
    return [tuple(path[: length + 1]) for length in range(len(path))]


def expected_keys(view, sample, stack):
    """The rows that the sample counts in; the last one gets its self weight."""
    thread = sample.thread
    path = [(thread.process, "", False)] + [(*function_of(call), call.inlined) for call in stack]
    calls_of_b = [i for i, call in enumerate(stack) if call.name == "b"]
    return {
        "function": lambda: [function_of(call) for call in stack],
        "line": lambda: [(f"{c.file}:{c.line}", c.module) if c.line else function_of(c) for c in stack],
        "module": lambda: [(call.module or call.name, call.module) for call in stack],
        "process": lambda: [(thread.process, thread.pid)],
        "thread": lambda: [(thread.name, thread.pid, thread.tid)],
        "cpu": lambda: [(str(sample.cpu),)],
        "tree": lambda: prefixes(path),
        "inverted": lambda: prefixes(path[::-1]),
        "callers": lambda: [
            function_of(stack[i - 1]) if i else ("[no caller]", "") for i in calls_of_b[::-1]
        ],
        "caller tree": lambda: prefixes(path[calls_of_b[0] + 1::-1]) if calls_of_b else [],
    }[view]()


def reported_rows(rows):
    path = []
    for row in rows:
        key = (
            row["name"],
            *(row[field] or "" for field in ("module", "pid", "tid", "inlined") if field in row),
        )
        if "depth" in row:
            path[row["depth"]:] = [(*key[:2], row["inlined"])]
            key = tuple(path)
        yield key, [row["self"], row["total"]]


def view_options(view):
    return {
        "tree": ["--tree"],
        "inverted": ["--tree", "--invert"],
        "callers": ["--callers", "b"],
        "caller tree": ["--callers", "b", "--tree"],
    }.get(view, ["--by", view])


class Reference(TestCase):
    def compare(self, samples, options, view):
        expected = collections.defaultdict(lambda: [0, 0])
        for sample, stack, weight in select(samples, options):
            keys = expected_keys(view, sample, stack)
            for key in set(keys):
                expected[key][0] += weight * (key == keys[-1])
                expected[key][1] += weight

        words = ["report", *itertools.chain(*options), *view_options(view)]
        with self.subTest(" ".join(words)):
            if not expected:
                self.assertEqual(self.wick(*words, status=1).stdout, "")
                return False
            report = self.wick_json(*words)
            self.assertEqual(sorted(reported_rows(report["rows"])), sorted(expected.items()))
            self.assertEqual(sum(row["self"] for row in report["rows"]), report["total"])
            if "tree" not in view and view != "inverted":
                selves = [row["self"] for row in report["rows"]]
                self.assertEqual(selves, sorted(selves, reverse=True))
        return True

    def compare_combinations(self, rng, threads, groups, views_for_each):
        samples = random_samples(rng, threads)
        p.write_profile(self.folder / "profile.wick", samples)
        answered = []
        for chosen in itertools.product([False, True], repeat=len(groups)):
            options = [rng.choice(choices) for choices in itertools.compress(groups, chosen)]
            rng.shuffle(options)
            answered += [self.compare(samples, options, view) for view in rng.sample(VIEWS, views_for_each)]
        self.assertGreater(sum(answered), 0.6 * len(answered))

    def test_every_combination_of_filters_and_transforms(self):
        self.compare_combinations(random.Random(1), THREADS, FILTERS + TRANSFORMS, 1)

    def test_transforms_where_all_processes_have_one_name(self):
        self.compare_combinations(random.Random(2), THREADS[:3], TRANSFORMS, 4)

    def test_info_agrees_with_report(self):
        rng = random.Random(3)
        samples = random_samples(rng, THREADS)
        p.write_profile(self.folder / "profile.wick", samples)
        for options in [[], *([choices[0]] for choices in FILTERS[1:] + TRANSFORMS)]:
            words = list(itertools.chain(*options))
            info = self.wick_json("info", *words)
            for measure in info["totals"]:
                report = self.wick_json("report", "--measure", measure["measure"], *words)
                self.assertEqual(measure["total"], report["total"])
            counted = sum(weight for _, _, weight in select(samples, [*options, ("--measure", "samples")]))
            self.assertEqual(info["samples"], counted)
            self.assertEqual(sum(info["stacks"].values()), counted)


if __name__ == "__main__":
    main()
