#!/usr/bin/env python3
"""Makes things go wrong around wick, and checks that nothing is harmed, lost or left behind.

A trial's seed chooses its fault, recorder, user, options and moments. It needs root, for its namespaces.
"""

import argparse
import concurrent.futures
import os
import random
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))

import commands  # noqa: E402
import harness  # noqa: E402
import instrumented  # noqa: E402
import recordings  # noqa: E402
import runtimes  # noqa: E402
import sandbox  # noqa: E402

FAULTS = recordings.FAULTS + commands.FAULTS
FIRST_USER = 61000  # each job has its own, since a user's recordings share their locked memory


def prepare(tools):
    dice = random.Random(0)
    stacks = (";".join(f"f{dice.randrange(3000)}" for _ in range(12)) + " 3\n" for _ in range(8000))
    (tools / "large.folded").write_text("".join(stacks))
    for name in "large.wick", "large.pb.gz":
        harness.check(harness.run([harness.WICK, "export", "large.folded", "-o", name], cwd=tools))
        (tools / name).chmod(0o644)
    files = {
        "wick": harness.WICK,
        "libwick-heap.so": harness.WICK.parent / "libwick-heap.so",
        "plain": harness.compile_program("steady.c"),
        "zoned": harness.compile_program("steady.c", *instrumented.FLAGS),
    }
    sandbox.gather(tools, files)


def try_seed(fault, seed, tools):
    user = FIRST_USER + os.getpid() % 4000
    return sandbox.run(fault, random.Random(seed), user, tools)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the first trial")
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--jobs", type=int, default=3)
    parser.add_argument("--runtimes", action="store_true", help="record Java, Node.js and .NET instead")
    parser.add_argument("faults", nargs="*", help=" ".join(sorted({fault.__name__ for fault in FAULTS})))
    options = parser.parse_args()
    if not sandbox.is_possible():
        sys.exit("The trials need root, and the right to make namespaces.")
    kinds = runtimes.FAULTS if options.runtimes else FAULTS
    faults = {seed: kinds[seed % len(kinds)] for seed in range(options.seed, options.seed + options.trials)}
    seeds = [seed for seed, fault in faults.items() if fault.__name__ in options.faults or not options.faults]
    failures = 0
    with tempfile.TemporaryDirectory() as tools, concurrent.futures.ProcessPoolExecutor(options.jobs) as pool:
        prepare(Path(tools))
        if options.runtimes:
            runtimes.prepare(Path(tools))
        for seed, story in zip(
            seeds, pool.map(try_seed, map(faults.get, seeds), seeds, [tools] * len(seeds))
        ):
            if story:
                failures += 1
                print(
                    f"=== {faults[seed].__name__} failed; repeat it with --seed {seed} --trials 1\n{story}",
                    flush=True,
                )
    print(f"{failures} of {len(seeds)} trials failed")
    return bool(failures or not seeds)


if __name__ == "__main__":
    sys.exit(main())
