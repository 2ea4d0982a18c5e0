"""A few trials of each fault in tests/faults. `make test-faults` runs thousands."""

import sys
import unittest

import harness

sys.path.append(str(harness.ROOT / "tests" / "faults"))

import sandbox  # noqa: E402


class Faults(harness.TestCase):
    @unittest.skipUnless(sandbox.is_possible(), "needs root, and the right to make namespaces")
    def test_nothing_is_harmed_lost_or_left_behind(self):
        result = harness.run([sys.executable, harness.ROOT / "tests" / "faults" / "run.py", "--trials", "46"])
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)


if __name__ == "__main__":
    harness.main()
