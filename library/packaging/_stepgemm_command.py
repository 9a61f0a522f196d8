"""The `stepgemm` command of a wheel. It lies outside the package, so it loads no library."""

import os
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    os.execv(Path(__file__).parent / "stepgemm/bin/stepgemm", ["stepgemm", *sys.argv[1:]])
