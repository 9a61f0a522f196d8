"""Times the installed deep_gemm beside this library on a Hopper card. See docs/measure/timing.md.

python library/benchmarks/peer_times.py OUT.json [SUITE...]
"""

import argparse
import importlib
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from types import ModuleType

from bursts import ROTATION_BYTES, Burst, median_microseconds
from peer_calls import SUITES, Calls, Case, difference, read_suite
from result_file import ResultFile, use_card

LARGEST_DIFFERENCE = 0.005  # a little more than two roundings to BF16


def bursts(copies: list[Calls], peer: ModuleType) -> dict[str, Burst]:
    made = {"stepgemm": Burst([partial(copy.ours, copy.d) for copy in copies])}
    for is_dependent in (False, True) if hasattr(peer, "set_pdl") else (False,):
        if hasattr(peer, "set_pdl"):
            peer.set_pdl(is_dependent)
        name = "deep_gemm_dependent" if is_dependent else "deep_gemm"
        made[name] = Burst([partial(copy.theirs, copy.d) for copy in copies])
    if baseline := [partial(copy.cublaslt, copy.d) for copy in copies if copy.cublaslt]:
        made["cublaslt"] = Burst([*baseline])
    return made


def measure(case: Case, peer: ModuleType) -> dict[str, float]:
    make = partial(SUITES[case.suite], case, peer)
    copies = [make(), make()]
    if not (apart := difference(copies[0])) < LARGEST_DIFFERENCE:
        sys.exit(f"{case}: the two results differ by {apart:.2g}")
    while sum(copy.operand_bytes + copy.d.nbytes for copy in copies) < ROTATION_BYTES:
        copies.append(make())
    return median_microseconds(bursts(copies, peer))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(SUITES)}. The default is all")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"there is no suite {min(unknown)}: use {', '.join(SUITES)}")
    use_card(parser)
    try:
        peer = importlib.import_module("deep_gemm")
    except ImportError as error:
        parser.error(f"this needs DeepGEMM: {error}")

    results = ResultFile(arguments.out, "stepgemm-race", deep_gemm=peer.__version__)
    for suite in arguments.suites or SUITES:
        for case in read_suite(suite):
            results.add(asdict(case), measure(case, peer))


if __name__ == "__main__":
    main()
