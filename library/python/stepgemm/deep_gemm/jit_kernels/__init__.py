"""The GEMMs under the names of DeepGEMM's first release."""

from collections.abc import Sequence

from torch import Tensor

from ..._quantizers import BLOCK, ceil_div
from .._gemms import fp8_gemm_nt
from .._grouped import (
    k_grouped_fp8_gemm_nt_contiguous,
    m_grouped_fp8_gemm_nt_contiguous,
    m_grouped_fp8_gemm_nt_masked,
)
from .._operands import GRADIENT_RECIPE, Fp8
from .utils import (
    get_col_major_tma_aligned_tensor,
    get_m_alignment_for_contiguous_layout,
    get_num_sms,
    set_num_sms,
)

__all__ = [
    "ceil_div",
    "gemm_fp8_fp8_bf16_nt",
    "get_col_major_tma_aligned_tensor",
    "get_m_alignment_for_contiguous_layout",
    "get_num_sms",
    "k_grouped_wgrad_gemm_fp8_fp8_fp32_nt",
    "m_grouped_gemm_fp8_fp8_bf16_nt_contiguous",
    "m_grouped_gemm_fp8_fp8_bf16_nt_masked",
    "set_num_sms",
    "wgrad_gemm_fp8_fp8_fp32_nt",
]


def gemm_fp8_fp8_bf16_nt(lhs: Fp8, rhs: Fp8, out: Tensor) -> None:
    fp8_gemm_nt(lhs, rhs, out)


def m_grouped_gemm_fp8_fp8_bf16_nt_contiguous(
    lhs: Fp8, rhs: Fp8, out: Tensor, m_indices: Tensor
) -> None:
    m_grouped_fp8_gemm_nt_contiguous(lhs, rhs, out, m_indices)


def m_grouped_gemm_fp8_fp8_bf16_nt_masked(
    lhs: Fp8, rhs: Fp8, out: Tensor, masked_m: Tensor, expected_m: int
) -> None:
    m_grouped_fp8_gemm_nt_masked(lhs, rhs, out, masked_m, expected_m)


def _with_a_row_of_scales_for_each_row(operand: Fp8) -> Fp8:
    values, scales = operand
    rows, k = values.shape
    return (values, scales.mT) if scales.shape == (ceil_div(k, BLOCK), rows) else operand


def wgrad_gemm_fp8_fp8_fp32_nt(lhs: Fp8, rhs: Fp8, out: Tensor) -> None:
    """Adds to `out`. Scales are [K/128, rows] if they fit that shape, and else [rows, K/128]."""
    a, b = _with_a_row_of_scales_for_each_row(lhs), _with_a_row_of_scales_for_each_row(rhs)
    fp8_gemm_nt(a, b, out, c=out, recipe=GRADIENT_RECIPE, compiled_dims="n")


def k_grouped_wgrad_gemm_fp8_fp8_fp32_nt(
    lhs: Fp8, rhs: Fp8, out: Tensor, batch_sizes: Sequence[int]
) -> None:
    """Adds to `out`. Scales are [all blocks of K, rows]."""
    (a, a_scales), (b, b_scales) = lhs, rhs
    k_grouped_fp8_gemm_nt_contiguous((a, a_scales.mT), (b, b_scales.mT), out, batch_sizes, c=out)
