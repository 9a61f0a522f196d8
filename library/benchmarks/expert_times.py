"""Times `stepgemm.experts` beside other libraries' layers. See docs/measure/timing.md.

python library/benchmarks/expert_times.py OUT.json [--peers MODULE]
"""

import argparse
import importlib
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import stepgemm
import torch
from bursts import ROTATION_BYTES, Burst, median_microseconds
from peer_calls import Fp8, normal, read_rows
from result_file import ResultFile, use_card
from torch import Tensor

LARGEST_DIFFERENCE = 0.05  # two roundings of the hidden layer to FP8


@dataclass(frozen=True)
class Layer:
    x: Tensor
    w13: Fp8
    w2: Fp8
    topk_ids: Tensor
    topk_weights: Tensor


# Prepares a layer for one configuration of a peer. The call that it returns is timed, and gives
# the result, or None if it only reads the weights.
Prepare = Callable[[Layer], Callable[[], Tensor | None]]
# For each peer's name, the configurations to try on this layer.
Peers = Callable[[Layer], dict[str, list[Prepare]]]


def weights(experts: int, rows: int, columns: int) -> Fp8:
    values, scales = stepgemm.quantize_blocks(normal(experts, rows, columns))
    return values, scales / columns**0.5


def layers(suite: str) -> Iterator[tuple[str, list[Layer]]]:
    """Each shape's name, and so many copies of its layer that none stays in L2."""
    for row in read_rows(suite):
        tokens, width, hidden = (int(row[name]) for name in "mnk")
        top, experts = map(int, re.findall(r"\d+", row["groups"]))
        odds = torch.arange(1.0, experts + 1) ** (-2 if "skewed" in row["groups"] else 0)
        ids = odds.expand(tokens, experts).multinomial(top).int()
        count = -(-ROTATION_BYTES // (len(set(ids.flatten().tolist())) * 3 * width * hidden))
        copies = [
            Layer(
                normal(tokens, hidden),
                weights(experts, 2 * width, hidden),
                weights(experts, hidden, width),
                ids,
                torch.randn(tokens, top).softmax(1),
            )
            for _ in range(count)
        ]
        yield f"{tokens}x{width}x{hidden}:{row['groups']}", copies


def ours(layer: Layer) -> Callable[[], Tensor]:
    routes = layer.topk_ids, layer.topk_weights
    return partial(stepgemm.experts, layer.x, layer.w13, layer.w2, *routes)


def fastest(name: str, configurations: list[Prepare], copies: list[Layer]) -> Burst:
    expected = ours(copies[0])().float()
    bursts = []
    for prepare in configurations:
        calls = [prepare(copy) for copy in copies]
        if (result := calls[0]()) is not None:
            apart = float(torch.dist(result.float(), expected) / torch.linalg.norm(expected))
            if not apart < LARGEST_DIFFERENCE:
                sys.exit(f"the result of {name} differs from ours by {apart:.2g}")
        bursts.append(Burst([*calls]))
    return min(bursts, key=lambda burst: min(burst.microseconds() for _ in range(2)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--peers", help="a module whose function `peers` offers other layers")
    arguments = parser.parse_args()
    use_card(parser)
    peers: Peers = (
        importlib.import_module(arguments.peers).peers if arguments.peers else lambda _: {}
    )

    results = ResultFile(arguments.out, "stepgemm-expert-race")
    for suite in ("experts", "skewed"):
        for shape, copies in layers(suite):
            contenders: dict[str, list[Prepare]] = {"stepgemm": [ours], **peers(copies[0])}
            times = median_microseconds(
                {name: fastest(name, each, copies) for name, each in contenders.items()}
            )
            results.add({"suite": suite, "shape": shape}, times)


if __name__ == "__main__":
    main()
