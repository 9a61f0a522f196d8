"""Compiles kernels ahead of their first call. This needs neither a card nor PyTorch."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from . import _native

if TYPE_CHECKING:
    import torch

DEFAULT_ALIGNMENT = 128
_Member = TypeVar("_Member", bound=Enum)


class Problem(NamedTuple):
    """One multiplication to compile for.

    `operation` is the name of the function that will be called. A dtype is PyTorch's, or its name.
    """

    m: int
    n: int
    k: int
    operation: str = "gemm"
    groups: int = 1
    expected_rows: int = 0  # 0 means M
    dtype: torch.dtype | str = "float8_e4m3fn"
    out_dtype: torch.dtype | str = "bfloat16"  # ignored for a weight gradient


def _named(kind: type[_Member], name: str) -> _Member:
    members = kind.__members__
    if name not in members:
        what = kind.__name__.lower()
        raise ValueError(f"{what} must be one of {', '.join(members)}, not {name!r}")
    return members[name]


def _problem(fields: Problem | tuple[int, int, int]) -> Problem:
    if not isinstance(fields, Iterable):
        raise TypeError(f"each of the problems must be a Problem or (M, N, K), not {fields!r}")
    return Problem(*fields)


def warm_up(
    problems: Iterable[Problem | tuple[int, int, int]],
    *,
    device: torch.device | str = "cuda",
    card_sms: int | None = None,
    bias_dtype: torch.dtype | str | None = None,
    alignment: int = DEFAULT_ALIGNMENT,
    sm_count: int = 0,
    compiled_dims: str | None = None,
    batch_invariant: bool = False,
    zero_padding: bool = False,
    scaling: tuple[str, str] = ("blocks", "blocks"),
    transposed: tuple[bool, bool] = (False, False),
) -> int:
    """Fills the disk cache with the kernels of `problems`, and returns how many they are.

    A plain (M, N, K) means `gemm` from FP8 to BF16. The options must be those of the later calls.
    "cuda" compiles for the current card, "cuda:1" for that one, and "cpu" for the emulator. If no
    such Hopper is there, it assumes 132 SMs. `card_sms` describes a card in place of any that is.

    `scaling` says of A and of B whether their scales go by "blocks", by "rows", or serve the whole
    "tensor". `transposed` says of each whether its rows, and not K, are its contiguous dimension.
    """
    kind, _, number = str(device).partition(":")
    if kind not in ("cuda", "cpu") or (number and not number.isdecimal()):
        raise ValueError(f"device must be cuda or cpu, not {device}")
    fields = [
        (
            p.m,
            p.n,
            p.k,
            _named(_native.Operation, p.operation),
            p.groups,
            p.expected_rows,
            str(p.dtype),
            str(p.out_dtype),
        )
        for p in map(_problem, problems)
    ]
    bias = None if bias_dtype is None else str(bias_dtype)
    where = kind == "cpu", int(number) if number else None, card_sms
    of_a, of_b = (_named(_native.Scaling, name) for name in scaling)
    variant = of_a, of_b, *transposed, zero_padding
    return _native.warm_up(
        fields, *where, sm_count, compiled_dims, alignment, bias, batch_invariant, variant
    )
