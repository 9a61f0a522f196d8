"""Times the installed deep_gemm beside this library on a Hopper card. See docs/timing.md.

python library/benchmarks/peer_times.py OUT.json [SUITE...]
"""

import argparse
import datetime
import importlib
import json
import os
import random
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from types import ModuleType

import torch
from peer_calls import SUITES, Calls, Case, difference, read_suite

# The method of `stepgemm bench`: bursts of a millisecond over more copies of the operands than L2
# holds, each after a pause that keeps the card below its power limit.
ROTATION_BYTES = 200_000_000
BURST_MICROSECONDS = 1000
PAUSE_SECONDS = 0.004
DELAY_CYCLES = 200_000
ROUNDS = 11
LARGEST_DIFFERENCE = 0.005  # a little more than two roundings to BF16


class Burst:
    """Whole laps over the copies, as one CUDA graph."""

    def __init__(self, lap: list[Callable[[], object]]) -> None:
        lap[0]()  # compiles
        self.capture(lap)
        self.microseconds()
        laps = round(BURST_MICROSECONDS / (self.microseconds() * len(lap)))
        if laps > 1:
            self.capture(lap * laps)

    def capture(self, calls: list[Callable[[], object]]) -> None:
        self.launches = len(calls)
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            for call in calls:
                call()

    def microseconds(self) -> float:
        """For one launch."""
        start, stop = torch.Event(enable_timing=True), torch.Event(enable_timing=True)
        time.sleep(PAUSE_SECONDS)
        # An idle card would record the start at once, and then wait for the host.
        torch.cuda._sleep(DELAY_CYCLES)  # type: ignore[no-untyped-call]
        start.record()
        self.graph.replay()
        stop.record()
        stop.synchronize()
        return start.elapsed_time(stop) * 1000 / self.launches


def bursts(copies: list[Calls], peer: ModuleType) -> dict[str, Burst]:
    made = {"stepgemm": Burst([partial(copy.ours, copy.d) for copy in copies])}
    for is_dependent in (False, True) if hasattr(peer, "set_pdl") else (False,):
        if hasattr(peer, "set_pdl"):
            peer.set_pdl(is_dependent)
        name = "deep_gemm_dependent" if is_dependent else "deep_gemm"
        made[name] = Burst([partial(copy.theirs, copy.d) for copy in copies])
    return made


def measure(case: Case, peer: ModuleType) -> dict[str, float]:
    make = partial(SUITES[case.suite], case, peer)
    copies = [make(), make()]
    if not (apart := difference(copies[0])) < LARGEST_DIFFERENCE:
        sys.exit(f"{case}: the two results differ by {apart:.2g}")
    while sum(copy.operand_bytes + copy.d.nbytes for copy in copies) < ROTATION_BYTES:
        copies.append(make())
    contenders = bursts(copies, peer)
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name in random.sample(list(contenders), len(contenders)):
            samples[name].append(contenders[name].microseconds())
    return {name: round(statistics.median(times), 3) for name, times in samples.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(SUITES)}. The default is all")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"there is no suite {min(unknown)}: use {', '.join(SUITES)}")
    if not torch.cuda.is_available():
        parser.error("this needs a Hopper card, and a PyTorch that was built for CUDA")
    try:
        peer = importlib.import_module("deep_gemm")
    except ImportError as error:
        parser.error(f"this needs DeepGEMM: {error}")

    torch.set_default_device("cuda")
    torch.manual_seed(0)
    environment = {
        "card": torch.cuda.get_device_name(),
        "torch": torch.__version__,
        "deep_gemm": peer.__version__,
        "commit": os.environ.get("STEPGEMM_COMMIT", "unknown"),
        "date": datetime.datetime.now(datetime.UTC).date().isoformat(),
    }
    rows: list[dict[str, object]] = []
    document = {"format": "stepgemm-race", "version": 1, "environment": environment, "rows": rows}
    for suite in arguments.suites or SUITES:
        for case in read_suite(suite):
            times = measure(case, peer)
            print(suite, f"{case.m}x{case.n}x{case.k}", times, file=sys.stderr)
            rows.append(asdict(case) | {"microseconds": times})
            arguments.out.write_text(json.dumps(document) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
