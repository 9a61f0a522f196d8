"""What a benchmark records of its run."""

import argparse
import datetime
import json
import os
import sys
from pathlib import Path

import torch


def use_card(parser: argparse.ArgumentParser) -> None:
    """Tensors are then made on the card, from the same seed in every run."""
    if not torch.cuda.is_available():
        parser.error("this needs a Hopper card, and a PyTorch that was built for CUDA")
    torch.set_default_device("cuda")
    torch.manual_seed(0)


class ResultFile:
    """It is written after every row, so a run that stops early keeps what it has measured."""

    def __init__(self, path: Path, format_name: str, **versions: str) -> None:
        self.path = path
        self.rows: list[dict[str, object]] = []
        environment = {
            "card": torch.cuda.get_device_name(),
            "torch": torch.__version__,
            "commit": os.environ.get("STEPGEMM_COMMIT", "unknown"),
            "date": datetime.datetime.now(datetime.UTC).date().isoformat(),
        }
        self.header = {"format": format_name, "version": 1, "environment": environment | versions}

    def add(self, fields: dict[str, object], microseconds: dict[str, float]) -> None:
        print(*fields.values(), microseconds, file=sys.stderr)
        self.rows.append(fields | {"microseconds": microseconds})
        self.path.write_text(json.dumps(self.header | {"rows": self.rows}) + "\n", encoding="utf-8")
