"""Launches a kernel of a PTX file."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from .. import _native
from ._arguments import Parameter, convert
from ._tensors import TensorMap, integer, view_of

if TYPE_CHECKING:
    from ._tensors import Tensor

    Argument: TypeAlias = Tensor | TensorMap | int | float | bytes | bytearray | None

Extent: TypeAlias = int | Sequence[int]

AXES = 3
INT32_MAX = 2**31 - 1
UINT64_MAX = 2**64 - 1
MOST_SMS = 1024


@dataclass(frozen=True)
class Options:
    schedule: int = 0
    sm_count: int = 132
    patience: float = 10

    def __post_init__(self) -> None:
        integer(self.schedule, "schedule", 0, UINT64_MAX)
        integer(self.sm_count, "sm_count", 1, MOST_SMS)
        if not isinstance(self.patience, int | float) or not self.patience > 0:
            raise ValueError(f"patience must be a positive number, not {self.patience!r}")


def _sides(extent: Extent, name: str) -> list[int]:
    sides = list(extent) if isinstance(extent, Sequence) else [extent]
    if not 1 <= len(sides) <= AXES:
        raise ValueError(f"{name} must have 1 to {AXES} sides, not {len(sides)}")
    sides += [1] * (AXES - len(sides))
    return [integer(side, f"a side of the {name}", 1, INT32_MAX) for side in sides]


def run(
    kernel: _native.PtxKernel,
    grid: Extent,
    block: Extent,
    arguments: Sequence[tuple[str, object]],
    *,
    shared_bytes: int,
    cluster: Extent,
    cooperative: bool,
    reachable: Iterable[tuple[str, object]],
    options: Options,
    has_copies: bool = False,
) -> None:
    """As `launch`, but each argument and reachable tensor comes with a name for messages."""
    parameters = [Parameter(*fields) for fields in kernel.parameters()]
    if len(arguments) != len(parameters):
        raise TypeError(
            f"the number of arguments is {len(arguments)}, and the kernel takes {len(parameters)}"
            + "".join(f"\n  {i}: {parameter}" for i, parameter in enumerate(parameters))
        )
    values, views = [], []
    for (name, value), parameter in zip(arguments, parameters, strict=True):
        data, view = convert(value, parameter, name)
        values.append(data)
        views.append((name, view))
    views += [(name, view_of(tensor, name)) for name, tensor in reachable]

    if sys.stdout is not None:
        sys.stdout.flush()  # The kernel's printf does not go through it.
    kernel.launch(
        _sides(grid, "grid"),
        _sides(cluster, "cluster"),
        _sides(block, "block"),
        integer(shared_bytes, "shared_bytes", 0, INT32_MAX),
        bool(cooperative),
        has_copies,
        values,
        [view.buffer(name) for name, view in views if view],
        options.schedule,
        options.sm_count,
        options.patience,
    )


def _load(ptx: str | bytes | os.PathLike[str], name: str) -> _native.PtxKernel:
    if isinstance(ptx, os.PathLike):
        return _native.PtxKernel(Path(ptx).read_bytes(), os.fspath(ptx), name, [])
    if not isinstance(ptx, str | bytes):
        raise TypeError(f"ptx must be text or a Path, not {type(ptx).__name__}")
    text = ptx.encode() if isinstance(ptx, str) else ptx
    if text.endswith(b".ptx") and b"\n" not in text:
        raise ValueError(f"a string is taken as the PTX itself: to read {ptx!r}, pass a Path")
    return _native.PtxKernel(text, "<ptx>", name, [])


def launch(
    ptx: str | bytes | os.PathLike[str],
    grid: Extent,
    block: Extent,
    args: Sequence[Argument] = (),
    *,
    kernel: str | None = None,
    shared_bytes: int = 0,
    cluster: Extent = 1,
    cooperative: bool = False,
    reachable: Sequence[Tensor] = (),
    schedule: int = Options.schedule,
    sm_count: int = Options.sm_count,
    patience: float = Options.patience,
) -> None:
    """Runs a kernel of `ptx`, which is the text or a Path, to its end.

    `kernel` names it if there are several. It may touch the tensors among `args`, those of their
    tensor maps, and the `reachable` ones, whose addresses it gets in some other way. A `schedule`
    other than 0 seeds another order of blocks, warps and completions. A loop counts as endless
    after about `patience` seconds' work without progress.
    """
    for name, values in ("args", args), ("reachable", reachable):
        if not isinstance(values, list | tuple):
            raise TypeError(f"{name} must be a list or a tuple, not {type(values).__name__}")
    if not isinstance(kernel, str | None):
        raise TypeError(f"kernel must be a name, not {type(kernel).__name__}")
    run(
        _load(ptx, kernel or ""),
        grid,
        block,
        [(f"args[{i}]", value) for i, value in enumerate(args)],
        shared_bytes=shared_bytes,
        cluster=cluster,
        cooperative=cooperative,
        reachable=[(f"reachable[{i}]", tensor) for i, tensor in enumerate(reachable)],
        options=Options(schedule, sm_count, patience),
    )
