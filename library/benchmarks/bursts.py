"""How the benchmarks time calls on a card."""

import random
import statistics
import time
from collections.abc import Callable

import torch

# The method of `stepgemm bench`: bursts of a millisecond over more copies of the operands than L2
# holds, each after a pause that keeps the card below its power limit.
ROTATION_BYTES = 200_000_000
BURST_MICROSECONDS = 1000
PAUSE_SECONDS = 0.004
DELAY_CYCLES = 200_000
ROUNDS = 11


class Burst:
    """Whole laps over the copies, as one CUDA graph."""

    def __init__(self, lap: list[Callable[[], object]]) -> None:
        self.lap = lap  # a graph does not keep its operands alive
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


def median_microseconds(contenders: dict[str, Burst]) -> dict[str, float]:
    """They take turns, in a new order in every round."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name in random.sample(list(contenders), len(contenders)):
            samples[name].append(contenders[name].microseconds())
    return {name: round(statistics.median(times), 3) for name, times in samples.items()}
