"""Casts from BF16, FP16 or FP32 to E4M3, each of which returns (values, scales).

A scale is max(amax, 1e-4) / 448, which `power_of_two` rounds up. The length of the input's rows is
a multiple of 8. Rows that begin on multiples of 16 bytes are read where they lie, and any other
input is copied first. `out` is a pair to write into, for a single matrix.
"""

import torch
from torch import Tensor

from . import _native
from ._operators import (
    calls_for,
    define_operator,
    is_traced,
    operators,
    require_alike,
    require_tensor,
    warn_of_gradients,
)

BLOCK = 128  # the values along K that share a scale
ROW_ALIGNMENT = 16  # in bytes, for TMA
SCALE_ALIGNMENT = ROW_ALIGNMENT // torch.float32.itemsize
_NARROW_SCALES = (torch.bfloat16, torch.float16, torch.float8_e8m0fnu)


def widened(scales: Tensor) -> Tensor:
    """The kernels read FP32, which holds each narrower scale exactly."""
    return scales.float() if scales.dtype in _NARROW_SCALES else scales


def ceil_div(x: int, y: int) -> int:
    return (x + y - 1) // y


def align(x: int, y: int) -> int:
    return ceil_div(x, y) * y


def _matrix_shape(x: Tensor) -> torch.Size:
    if x.ndim != 2:
        raise ValueError(f"x must be a matrix, but its shape is {list(x.shape)}")
    return x.shape


def _pair(out: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    if not isinstance(out, (tuple, list)) or len(out) != 2:
        raise TypeError("out must be a pair of tensors, (values, scales)")
    return out


def _new_values(like: Tensor, rows: int, columns: int) -> Tensor:
    return like.new_empty((rows, columns), dtype=torch.float8_e4m3fn)


def _new_token_scales(like: Tensor, *shape: int) -> Tensor:
    *groups, rows, blocks = shape
    column = align(rows, SCALE_ALIGNMENT)
    strides = (column * blocks, 1, column) if groups else (1, column)
    return like.new_empty_strided(shape, strides, dtype=torch.float32)


def quantize_tokens(
    x: Tensor, out: tuple[Tensor, Tensor] | None = None, *, power_of_two: bool = False
) -> tuple[Tensor, Tensor]:
    """Makes an A from [M, K] or [G, M, K], with a scale for every 128 values of a row."""
    require_tensor(x, "x")
    if out is None:
        if x.ndim == 3:
            values, scales = quantize_tokens(x.flatten(0, 1), power_of_two=power_of_two)
            return values.view(x.shape), transpose_scales(torch.unflatten(scales, 0, x.shape[:2]))
        rows, columns = _matrix_shape(x)
        out = _new_values(x, rows, columns), _new_token_scales(x, rows, ceil_div(columns, BLOCK))
    values, scales = _pair(out)
    calls_for(values, x).quantize_tokens(x, values, scales, power_of_two)
    return values, scales


def quantize_blocks(
    x: Tensor, out: tuple[Tensor, Tensor] | None = None, *, power_of_two: bool = False
) -> tuple[Tensor, Tensor]:
    """Makes a B from [N, K] or [G, N, K], with a scale for every block of 128 x 128."""
    require_tensor(x, "x")
    if out is None:
        if x.ndim == 3:
            if len(x) == 0:
                raise ValueError("x has no groups")
            groups = [quantize_blocks(matrix, power_of_two=power_of_two) for matrix in x]
            return torch.stack([v for v, _ in groups]), torch.stack([s for _, s in groups])
        rows, columns = _matrix_shape(x)
        blocks = ceil_div(rows, BLOCK), ceil_div(columns, BLOCK)
        out = _new_values(x, rows, columns), x.new_empty(blocks, dtype=torch.float32)
    values, scales = _pair(out)
    calls_for(values, x).quantize_blocks(x, values, scales, power_of_two)
    return values, scales


def quantize_channels(
    x: Tensor, out: tuple[Tensor, Tensor] | None = None, *, power_of_two: bool = False
) -> tuple[Tensor, Tensor]:
    """Makes either operand of a weight gradient from [tokens, channels].

    The result is the transpose with token scales. Zeros pad its rows to a multiple of 16.
    """
    require_tensor(x, "x")
    if out is None:
        tokens, channels = _matrix_shape(x)
        values = _new_values(x, channels, align(tokens, ROW_ALIGNMENT))
        out = values, _new_token_scales(x, channels, ceil_div(tokens, BLOCK))
    values, scales = _pair(out)
    calls_for(values, x).quantize_channels(x, values, scales, power_of_two)
    return values, scales


def quantize_rows(
    x: Tensor, out: tuple[Tensor, Tensor] | None = None, *, power_of_two: bool = False
) -> tuple[Tensor, Tensor]:
    """Makes either operand from [rows, K] or [G, rows, K], with one scale for each row."""
    require_tensor(x, "x")
    if out is None:
        if x.ndim == 3:
            values, scales = quantize_rows(x.flatten(0, 1), power_of_two=power_of_two)
            return values.view(x.shape), scales.view(*x.shape[:2], 1)
        rows, columns = _matrix_shape(x)
        out = _new_values(x, rows, columns), x.new_empty((rows, 1), dtype=torch.float32)
    values, scales = _pair(out)
    calls_for(values, x).quantize_rows(x, values, scales, power_of_two)
    return values, scales


def quantize_tensor(
    x: Tensor, scale: Tensor | None = None, *, power_of_two: bool = False
) -> tuple[Tensor, Tensor]:
    """Makes either operand from a matrix, with one scale for all of it.

    `scale` is a tensor of one number, such as a checkpoint's `input_scale`. Values that are too
    large for it become 448. Without one, a first pass finds the scale that just avoids this.
    """
    require_tensor(x, "x")
    values = _new_values(x, *_matrix_shape(x))
    if scale is None:
        rows = x.new_ones((len(x) or 1, 1), dtype=torch.float32)
        quantize_rows(x, (values, rows[: len(x)]), power_of_two=power_of_two)
        scale = rows.amax()
    elif power_of_two:
        raise ValueError("power_of_two cannot change a scale that is given")
    require_tensor(scale, "scale")
    if scale.numel() != 1:
        raise ValueError(f"scale must be one number, but its shape is {list(scale.shape)}")
    scale = widened(scale).reshape(1, 1)
    calls_for(values, x, scale).quantize_tensor(x, scale, values)
    return values, scale


def _transpose(scales: Tensor, out: Tensor) -> None:
    """The library's kernel takes one aligned, row-major matrix, and PyTorch's takes the rest."""
    is_aligned = scales.data_ptr() % ROW_ALIGNMENT == 0
    if scales.ndim == 2 and scales.is_contiguous() and is_aligned:
        _native.transpose_scales(scales, out)
    else:
        _native.require_apart(out, "out", scales, "scales")
        out.copy_(scales.detach())


define_operator("transpose_scales", "Tensor scales, Tensor(a!) out", ["out"], _transpose)


def transpose_scales(scales: Tensor, out: Tensor | None = None) -> Tensor:
    """Copies scales, [M, K/128] or [G, M, K/128], into the layout of token scales."""
    require_tensor(scales, "scales")
    scales = widened(scales)
    if scales.dtype != torch.float32:
        raise TypeError(f"scales must be FP32, BF16, FP16 or E8M0, not {scales.dtype}")
    if scales.ndim not in (2, 3):
        raise ValueError(f"scales must have 2 or 3 dimensions, not {scales.ndim}")
    if out is None:
        out = _new_token_scales(scales, *scales.shape)
    else:
        require_alike(out, "out", scales, "scales")
    warn_of_gradients(scales)
    (operators.transpose_scales if is_traced(out) else _transpose)(scales, out)
    return out
