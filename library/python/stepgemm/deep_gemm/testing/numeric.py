"""The measures that DeepGEMM's tests use."""

from collections.abc import Sequence

import torch
from torch import Tensor

Tensors = Tensor | Sequence["Tensors"] | None


def calc_diff(x: Tensor, y: Tensor) -> Tensor | float:
    """|x - y|^2 / (|x|^2 + |y|^2), as a tensor of one number. Of two tensors of zeros it is 0.0."""
    x, y = x.double(), y.double()
    energy = x.square().sum() + y.square().sum()
    return (x - y).square().sum() / energy if energy != 0 else 0.0


def assert_bitwise_equal(x: Tensor, y: Tensor, label: str = "") -> None:
    named = f"{label}: " if label else ""
    if (x.shape, x.dtype) != (y.shape, y.dtype):
        raise AssertionError(f"{named}{x.dtype} {list(x.shape)} is not {y.dtype} {list(y.shape)}")
    of_x, of_y = (each.reshape(-1, 1).contiguous().view(torch.uint8) for each in (x, y))
    places = (of_x != of_y).any(1).view(x.shape).nonzero()
    if len(places) > 0:
        raise AssertionError(
            f"{named}{len(places)} values differ, the first at {places[0].tolist()}"
        )


def count_bytes(*tensors: Tensors) -> int:
    return sum(
        each.nbytes if isinstance(each, Tensor) else count_bytes(*each)
        for each in tensors
        if each is not None
    )
