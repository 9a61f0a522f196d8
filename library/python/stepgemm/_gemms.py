"""The multiplications, all of the form D = A x B^T."""

import torch
from torch import Tensor

from ._operators import calls_for, require_tensor
from ._quantizers import widened
from ._warm_up import DEFAULT_ALIGNMENT

# E4M3 values with their scales, or BF16 or FP16 values alone.
Operand = tuple[Tensor, Tensor] | Tensor


def _split(operand: Operand) -> tuple[Tensor, Tensor | None]:
    if not isinstance(operand, (tuple, list)) or len(operand) != 2:
        return operand, None
    values, scales = operand
    if not isinstance(scales, Tensor):
        return values, scales
    if scales.dtype != torch.float32:
        scales = widened(scales)
    # One number serves the whole matrix, and a list has a scale for each row.
    return values, scales.reshape(-1, 1) if scales.ndim < 2 else scales


def _result(
    a: Tensor, b: Tensor, out: Tensor | None, dtype: torch.dtype | None, bias: Tensor | None
) -> Tensor:
    """`out`, or else a new tensor for the product. The library finds any fault in the shapes."""
    if out is None:
        require_tensor(a, "a")
        require_tensor(b, "b")
        if dtype is None:
            is_fp16 = torch.float16 in (a.dtype, getattr(bias, "dtype", None))
            dtype = torch.float16 if is_fp16 else torch.bfloat16
        # PyTorch parses the size sooner as a keyword.
        return a.new_empty(size=a.shape[:-1] + b.shape[-2:-1], dtype=dtype)
    if dtype is not None:
        require_tensor(out, "out")
        if dtype != out.dtype:
            raise TypeError(f"out is {out.dtype}, but out_dtype is {dtype}")
    return out


def _zero_gradient(a: Tensor, b: Tensor, *groups: int) -> Tensor:
    require_tensor(a, "a")
    require_tensor(b, "b")
    return a.new_zeros((*groups, *a.shape[-2:-1], *b.shape[-2:-1]), dtype=torch.float32)


def gemm(
    a: Operand,
    b: Operand,
    out: Tensor | None = None,
    *,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    sm_count: int = 0,
    compiled_dims: str | None = None,
    batch_invariant: bool = False,
) -> Tensor:
    """Multiplies A [M, K] by B [N, K], and returns D [M, N].

    Either A has token scales and B block scales, or each has a scale for every row or just one, or
    both are BF16 or FP16. N must be a multiple of 8, and K of 16.

    Args:
        out: Where to write D, in BF16, FP16 or FP32. By default, a new tensor.
        bias: [N], added to each row before it is rounded.
        out_dtype: That of a new D. By default BF16, or FP16 if the operands or the bias are.
        sm_count: The SMs that the kernel may occupy. 0 means all.
        compiled_dims: The dimensions that become constants of the kernel. By default, "nk".
        batch_invariant: Gives a row of D the same bits whatever M is.
    """
    (a, a_scales), (b, b_scales) = _split(a), _split(b)
    out = _result(a, b, out, out_dtype, bias)
    options = bias, sm_count, compiled_dims, batch_invariant
    calls_for(out, a, a_scales, b, b_scales, bias).gemm(
        a, a_scales, b, b_scales, out, None, *options
    )
    return out


def batched_gemm(
    a: Operand,
    b: Operand,
    out: Tensor | None = None,
    *,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    sm_count: int = 0,
    compiled_dims: str | None = None,
    batch_invariant: bool = False,
) -> Tensor:
    """As `gemm`, for A [G, M, K], B [G, N, K], D [G, M, N] and a bias [G, N]."""
    (a, a_scales), (b, b_scales) = _split(a), _split(b)
    out = _result(a, b, out, out_dtype, bias)
    options = bias, sm_count, compiled_dims, batch_invariant
    calls_for(out, a, a_scales, b, b_scales, bias).batched_gemm(
        a, a_scales, b, b_scales, out, None, *options
    )
    return out


def contiguous_gemm(
    a: Operand,
    b: Operand,
    row_groups: Tensor,
    out: Tensor | None = None,
    *,
    alignment: int = DEFAULT_ALIGNMENT,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    sm_count: int = 0,
    compiled_dims: str | None = None,
    batch_invariant: bool = False,
    check_values: bool = False,
    zero_padding: bool = False,
) -> Tensor:
    """As `gemm`, but multiplies row i of A [M, K] by B[row_groups[i]], where B is [G, N, K].

    Each group begins on a multiple of `alignment` rows, itself a multiple of 64. `row_groups` is
    int32 [M], and -1 in the padding after a group. Those rows of D may hold anything afterwards.
    With `zero_padding` they hold zeros, provided that A's padding does and there is no bias.

    On the CPU, a wrong `row_groups` raises ValueError. On a card it does so only with
    `check_values`, which waits for the stream, and has no effect while a graph is captured.
    """
    (a, a_scales), (b, b_scales) = _split(a), _split(b)
    out = _result(a, b, out, out_dtype, bias)
    options = bias, sm_count, compiled_dims, batch_invariant, alignment, check_values, zero_padding
    calls_for(out, a, a_scales, b, b_scales, bias).contiguous_gemm(
        a, a_scales, b, b_scales, out, row_groups, *options
    )
    return out


def prefix_sum_gemm(
    a: Operand,
    b: Operand,
    group_ends: Tensor,
    out: Tensor | None = None,
    *,
    alignment: int = DEFAULT_ALIGNMENT,
    expected_rows: int = 0,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    sm_count: int = 0,
    compiled_dims: str | None = None,
    batch_invariant: bool = False,
    check_values: bool = False,
    zero_padding: bool = False,
) -> Tensor:
    """As `contiguous_gemm`, but `group_ends`, int32 [G], holds the row after each group's last.

    The next group begins on the following multiple of `alignment`. Rows past the last group's
    padding are left alone. `expected_rows`, a typical group's, helps to choose the kernel.
    """
    (a, a_scales), (b, b_scales) = _split(a), _split(b)
    out = _result(a, b, out, out_dtype, bias)
    options = bias, sm_count, compiled_dims, batch_invariant, alignment, expected_rows
    calls_for(out, a, a_scales, b, b_scales, bias).prefix_sum_gemm(
        a, a_scales, b, b_scales, out, group_ends, *options, check_values, zero_padding
    )
    return out


def masked_gemm(
    a: Operand,
    b: Operand,
    counts: Tensor,
    out: Tensor | None = None,
    *,
    expected_rows: int = 0,
    bias: Tensor | None = None,
    out_dtype: torch.dtype | None = None,
    sm_count: int = 0,
    compiled_dims: str | None = None,
    batch_invariant: bool = False,
    check_values: bool = False,
) -> Tensor:
    """As `batched_gemm`, but multiplies and writes only the first counts[g] rows of group g.

    `counts` is int32 [G], from 0 to M. It may change between a graph's replays. `expected_rows`, a
    typical count, helps to choose the kernel. 0 means M. `check_values` is `contiguous_gemm`'s.
    """
    (a, a_scales), (b, b_scales) = _split(a), _split(b)
    out = _result(a, b, out, out_dtype, bias)
    options = bias, sm_count, compiled_dims, batch_invariant, expected_rows, check_values
    calls_for(out, a, a_scales, b, b_scales, bias).masked_gemm(
        a, a_scales, b, b_scales, out, counts, *options
    )
    return out


def weight_gradient(
    a: Operand,
    b: Operand,
    out: Tensor | None = None,
    *,
    sm_count: int = 0,
    compiled_dims: str | None = None,
) -> Tensor:
    """Adds the product of A [M, K] and B [N, K] to `out`, FP32 [M, N], which by default is zeros.

    Both have token scales, as `quantize_channels` makes them, or both are BF16 or FP16. Those may
    be transposed views, such as `dy.T` and `x.T`. `compiled_dims` is "n" by default.
    """
    (a, a_scales), (b, b_scales) = _split(a), _split(b)
    if out is None:
        out = _zero_gradient(a, b)
    options = None, sm_count, compiled_dims, False
    calls_for(out, a, a_scales, b, b_scales).weight_gradient(
        a, a_scales, b, b_scales, out, None, *options
    )
    return out


def grouped_weight_gradient(
    a: Operand,
    b: Operand,
    group_ks: Tensor,
    out: Tensor | None = None,
    *,
    sm_count: int = 0,
    compiled_dims: str | None = None,
    check_values: bool = False,
) -> Tensor:
    """As `weight_gradient`, for groups that lie side by side along K. `out` is [G, M, N].

    `group_ks`, int32 [G], holds each one's length. Each is padded with zeros to a multiple of 128.
    `check_values` is `contiguous_gemm`'s.
    """
    (a, a_scales), (b, b_scales) = _split(a), _split(b)
    if out is None:
        require_tensor(group_ks, "group_ks")
        out = _zero_gradient(a, b, group_ks.numel())
    options = None, sm_count, compiled_dims, False, check_values
    calls_for(out, a, a_scales, b, b_scales).grouped_weight_gradient(
        a, a_scales, b, b_scales, out, group_ks, *options
    )
    return out
