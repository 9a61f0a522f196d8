"""Runs a command in which the stand-in is DeepGEMM: python -m stepgemm.deep_gemm vllm serve ..."""

import argparse
import os

from ._install import tell_children


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m stepgemm.deep_gemm", description=__doc__)
    parser.add_argument("command")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    tell_children()
    try:
        os.execvp(given.command, [given.command, *given.arguments])
    except OSError as error:
        parser.error(f"cannot run {given.command}: {error.strerror}")


if __name__ == "__main__":
    main()
