"""d = c + a @ b.T by the weight gradient, which can only add to d.

So d is filled first, and every launch is checked before that. It is one operator, because a
compiler would drop a check that nothing depends on.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from .._native import (
    PACKED_WORKSPACE_BYTES,
    check_weight_gradient,
    packed_weight_gradient,
    require_apart,
    weight_gradient,
)
from .._operators import define_operator, is_traced, operators, require_alike, warn_of_gradients
from .._quantizers import BLOCK, ceil_div
from . import _settings
from ._operands import Fp8


def require_addend(c: Tensor | None, d: Tensor) -> None:
    """c is either all of d, or none of it."""
    if c is None or c is d:
        return
    require_alike(c, "c", d, "d")
    warn_of_gradients(c)
    if not is_traced(d) and (c.data_ptr(), c.stride()) != (d.data_ptr(), d.stride()):
        require_apart(d, "d", c, "a part of c")


def start_from(c: Tensor | None, d: Tensor) -> None:
    if c is None:
        d.zero_()
    elif c is not d:
        d.copy_(c.detach())


def _packed(values: Tensor, scales: Tensor, name: str, rows: int, ks: Sequence[int]) -> Fp8:
    """In the shape of a matrix, as the library takes it. Only a ragged group needs a copy."""
    blocks = sum(ceil_div(k, BLOCK) for k in ks)
    if values.numel() != rows * sum(ks) or not values.is_contiguous():
        raise ValueError(f"{name} must be {rows} x {sum(ks)} values without gaps")
    if scales.shape != (rows, blocks):
        shapes = f"{[rows, blocks]}, not {list(scales.shape)}"
        raise ValueError(f"{name}'s scales must have the shape {shapes}")
    if sum(ks) != blocks * BLOCK:
        groups = values.view(-1).view(torch.uint8).split_with_sizes([rows * k for k in ks])
        padded = [
            pad(group.view(rows, k), (0, -k % BLOCK)) for group, k in zip(groups, ks, strict=True)
        ]
        values = torch.cat([group.view(-1) for group in padded]).view(values.dtype)
    return values.view(rows, blocks * BLOCK), scales


def _grouped_gradient(
    given: tuple[Fp8, Fp8],
    d: Tensor,
    c: Tensor | None,
    ks: Sequence[int],
    table: Tensor | None,
    options: tuple[int, str | None],
) -> None:
    count, m, n = d.shape
    operands = *_packed(*given[0], "a", m, ks), *_packed(*given[1], "b", n, ks)
    require_apart(d[:1], "the first group of d", d[1:], "another")
    for name, (values, scales) in zip("ab", given, strict=True):
        require_apart(d, "d", values.view(-1), name)
        require_apart(d, "d", scales, f"{name}'s scales")
    if m * n * sum(ks) == 0:
        return start_from(c, d)
    is_table = table is not None and (table.dtype, table.shape) == (torch.int32, (count,))
    if table is None or not is_table or table.device != d.device or any(k % BLOCK for k in ks):
        # Unlike a copy from the host, a graph can capture this.
        table = torch.stack([d.new_full((), k + -k % BLOCK, dtype=torch.int32) for k in ks])
    if c is not d:
        check_weight_gradient(*operands, d[0], None, None, *options, False)
    # The kernel needs the groups of d to follow each other.
    sums = d if count == 1 or d.stride(0) == m * d.stride(1) else d.new_empty(d.shape)
    start_from(c, sums)
    workspace = operands[0].new_empty(PACKED_WORKSPACE_BYTES)
    packed_weight_gradient(*operands, sums, table, workspace, *options)
    return start_from(sums, d)


def _gradient(
    a: Tensor,
    a_scales: Tensor,
    b: Tensor,
    b_scales: Tensor,
    d: Tensor,
    c: Tensor | None,
    c_is_d: bool,
    ks: Sequence[int] | None,
    sm_count: int,
    compiled_dims: str | None,
    table: Tensor | None = None,
) -> None:
    c = d if c_is_d else c
    if ks is not None:
        operands = (a, a_scales), (b, b_scales)
        return _grouped_gradient(operands, d, c, ks, table, (sm_count, compiled_dims))
    product = a, a_scales, b, b_scales, d, None, None, sm_count, compiled_dims, False
    if not c_is_d:
        check_weight_gradient(*product)
    start_from(c, d)
    return weight_gradient(*product)


define_operator(
    "deep_gemm_gradient",
    "Tensor a, Tensor a_scales, Tensor b, Tensor b_scales, Tensor(a!) d, Tensor? c, bool c_is_d, "
    "SymInt[]? ks, int sm_count, str? compiled_dims, Tensor? table=None",
    ["d"],
    _gradient,
)


def gradient(
    a: Fp8,
    b: Fp8,
    d: Tensor,
    c: Tensor | None,
    ks: Sequence[int] | None,
    compiled_dims: str,
    table: Tensor | None = None,
) -> None:
    """With `ks`, a and b are the groups' matrices one after the other, and d is [G, M, N]."""
    call = operators.deep_gemm_gradient if is_traced(d) else _gradient
    warn_of_gradients(a[1], b[1])
    dims = _settings.compiled(compiled_dims)
    call(*a, *b, d, None if c is d else c, c is d, ks, _settings.sm_count, dims, table)
