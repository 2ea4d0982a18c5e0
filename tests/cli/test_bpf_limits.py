"""The programs for the kernel keep to limits that older kernels have and the running one may not."""

import re

import harness

MOST_FRAMES, MOST_STACK, FRAME_STEP = 8, 512, 32
MOST_FUNCTIONS = 32  # in a light skeleton; with more, bpftool writes a loader that every kernel refuses


def read_functions(path):
    """Maps each function to the size of its frame and the functions that it calls or hands to a helper."""
    listing = harness.check(harness.run(["llvm-objdump", "-dr", "--no-show-raw-insn", path])).stdout
    parts = re.split(r"(?m)^([0-9a-f]+) <(?!LBB)(\w+)>:$", listing)
    starts, names, bodies = parts[1::3], parts[2::3], parts[3::3]
    at_offset = {int(start, 16): name for start, name in reversed(list(zip(starts, names)))}  # .text is first
    functions = {}
    for name, body in zip(names, bodies):
        places = re.findall(r"r10 - (\d+)", body) + re.findall(r"= r10\n.* \+= -(\d+)", body)
        callees = re.findall(r"R_BPF_64_32\s+(\w+)", body)
        callees += [at_offset[int(at)] for at in re.findall(r"= (\d+) ll\n.*R_BPF_64_64\s+\.text", body)]
        functions[name] = -(-max(map(int, [1, *places])) // FRAME_STEP) * FRAME_STEP, set(callees)
    return functions


def chains(functions, name):
    size, callees = functions[name]
    rests = [rest for callee in callees for rest in chains(functions, callee)]
    return [[(name, size), *rest] for rest in rests or [[]]]


class Limits(harness.TestCase):
    def test_functions_and_their_chains_of_calls_fit(self):
        for program in "copier", "tracer", "cgroup_tracer":
            functions = read_functions(harness.WICK.parent / "embedded" / f"{program}.o")
            self.assertLessEqual(len(functions), MOST_FUNCTIONS, program)
            found = [chain for name in functions for chain in chains(functions, name)]
            self.assertIn(["copy_range", "take_turn", "copy_page"], [[name for name, _ in c] for c in found])
            for chain in found:
                self.assertLessEqual(len(chain), MOST_FRAMES, chain)
                self.assertLessEqual(sum(size for _, size in chain), MOST_STACK, chain)


if __name__ == "__main__":
    harness.main()
