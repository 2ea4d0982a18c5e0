"""Runs the tests of wick.exe under Wine, in a Wine folder of their own inside the build's."""

import argparse
import ctypes
import os
import subprocess
import sys
import unittest
from pathlib import Path

ADDR_NO_RANDOMIZE = 0x40000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("-k", action="append", default=[], help="run only the tests with this in their names")
    options = parser.parse_args()
    os.environ["WICK"] = str(options.build / "wick")
    import wine

    # Debian's Wine has no preloader, and exits with 1 whenever Linux puts its heap on Windows' shared page.
    ctypes.CDLL(None).personality(ADDR_NO_RANDOMIZE)

    def quietly(*command, check=True):
        nothing = subprocess.DEVNULL  # what they leave running would hold a pipe open
        environment = {**os.environ, **wine.ENVIRONMENT}
        subprocess.run(command, env=environment, stdin=nothing, stdout=nothing, stderr=nothing, check=check)

    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{part}*" for part in options.k] or None
    tests = loader.discover(str(Path(__file__).parent))
    Path(wine.ENVIRONMENT["WINEPREFIX"]).mkdir(exist_ok=True)
    quietly(wine.SERVER, "-p", check=False)
    try:
        quietly(wine.WINE, "wineboot")
        result = unittest.TextTestRunner(verbosity=2).run(tests)
    finally:
        quietly(wine.SERVER, "-k", check=False)
    return 0 if result.wasSuccessful() and result.testsRun else 1


if __name__ == "__main__":
    sys.exit(main())
