"""Times row scales and a converted transformer beside PyTorch. See docs/measure/timing.md.

python library/benchmarks/model_times.py OUT.json
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from bursts import ROTATION_BYTES, Burst, median_microseconds
from model_calls import Pair, Sizes, difference, row_scales, transformer
from result_file import ResultFile, use_card

ROWS = (16, 128, 512, 4096)
# The batch, and the tokens of each sequence.
PASSES = {"prefill": [(1, 512), (1, 4096)], "decode": [(1, 1024), (16, 1024), (64, 1024)]}
LARGEST_DIFFERENCE = {"scaled_mm": 0.005, "bf16": 0.1}  # BF16's roundings, and FP8's


def cases(sizes: Sizes) -> Iterator[tuple[dict[str, object], list[Pair]]]:
    """What to record of each, and its copies."""
    for name, (n, k) in sizes.weights().items():
        for m in ROWS:
            count = max(2, -(-ROTATION_BYTES // ((m + n) * k)))
            copies = [row_scales(m, n, k) for _ in range(count)]
            yield {"work": name, "m": m, "n": n, "k": k}, copies
    for name, batches in PASSES.items():
        for batch, tokens in batches:
            fields = {"work": name, "batch": batch, "tokens": tokens, "layers": sizes.layers}
            yield fields, [transformer(sizes, batch, tokens, decodes=name == "decode")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    use_card(parser)

    results = ResultFile(out, "stepgemm-model")
    for fields, copies in cases(Sizes()):
        _, peer = names = list(copies[0])
        if not (apart := difference(copies[0])) < LARGEST_DIFFERENCE[peer]:
            sys.exit(f"{fields}: the two results differ by {apart:.2g}")
        times = median_microseconds(
            {name: Burst([copy[name] for copy in copies]) for name in names}
        )
        results.add(fields, times)


if __name__ == "__main__":
    main()
