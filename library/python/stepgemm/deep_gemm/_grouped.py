"""DeepGEMM's grouped GEMMs, with parameters as the dense ones have them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .._gemms import (
    Operand,
    contiguous_gemm,
    grouped_weight_gradient,
    masked_gemm,
    prefix_sum_gemm,
)
from .._operators import require_tensor
from .._quantizers import BLOCK, ROW_ALIGNMENT
from . import _settings
from ._gradients import gradient, require_addend, start_from
from ._operands import (
    BLOCK_RECIPE,
    GRADIENT_RECIPE,
    Fp8,
    HalfRecipe,
    Recipe,
    chosen_recipe,
    laid_out_fp8,
    require_apart_from,
)
from ._unsupported import unsupported


def _contiguous(
    a: Operand,
    b: Operand,
    d: Tensor,
    table: Tensor | None,
    compiled_dims: str,
    use_psum_layout: bool,
    ensure_zero_padding: bool,
    expected_m: int | None,
) -> None:
    require_tensor(d, "d")
    if table is None:
        raise TypeError("m_indices is missing")
    options = _settings.options(compiled_dims)
    options["alignment"] = _settings.alignment
    if use_psum_layout:
        rows = expected_m or 0
        prefix_sum_gemm(
            a, b, table, d, expected_rows=rows, zero_padding=ensure_zero_padding, **options
        )
    else:
        # DeepGEMM writes every row of d in this layout, whatever ensure_zero_padding says.
        contiguous_gemm(a, b, table, d, zero_padding=True, **options)


def m_grouped_fp8_gemm_nt_contiguous(
    a: Fp8,
    b: Fp8,
    d: Tensor,
    m_indices: Tensor | None = None,
    recipe: Recipe | None = None,
    compiled_dims: str = "nk",
    disable_ue8m0_cast: bool = False,
    *,
    grouped_layout: Tensor | None = None,
    recipe_a: HalfRecipe | None = None,
    recipe_b: HalfRecipe | None = None,
    use_psum_layout: bool = False,
    ensure_zero_padding: bool = True,
    expected_m_for_psum_layout: int | None = None,
) -> None:
    """d[i] = a[i] @ b[m_indices[i]].T, where an index of -1 marks padding.

    With `use_psum_layout`, the table holds the row after each group's last instead.
    """
    chosen_recipe(recipe, recipe_a, recipe_b, BLOCK_RECIPE)
    a, b = laid_out_fp8(a, "a", d, token_scales=True), laid_out_fp8(b, "b", d, token_scales=False)
    table = grouped_layout if m_indices is None else m_indices
    layout = use_psum_layout, ensure_zero_padding, expected_m_for_psum_layout
    _contiguous(a, b, d, table, compiled_dims, *layout)


def m_grouped_bf16_gemm_nt_contiguous(
    a: Tensor,
    b: Tensor,
    d: Tensor,
    m_indices: Tensor | None = None,
    compiled_dims: str = "nk",
    use_psum_layout: bool = False,
    *,
    grouped_layout: Tensor | None = None,
    ensure_zero_padding: bool = True,
    expected_m_for_psum_layout: int | None = None,
) -> None:
    """As the call in FP8. b may have K or N as its contiguous dimension."""
    table = grouped_layout if m_indices is None else m_indices
    layout = use_psum_layout, ensure_zero_padding, expected_m_for_psum_layout
    _contiguous(a, b, d, table, compiled_dims, *layout)


def _masked(
    a: Operand, b: Operand, d: Tensor, counts: Tensor, expected_m: int, compiled_dims: str
) -> None:
    require_tensor(d, "d")
    masked_gemm(a, b, counts, d, expected_rows=expected_m, **_settings.options(compiled_dims))


def m_grouped_fp8_gemm_nt_masked(
    a: Fp8,
    b: Fp8,
    d: Tensor,
    masked_m: Tensor,
    expected_m: int,
    recipe: Recipe | None = None,
    compiled_dims: str = "nk",
    disable_ue8m0_cast: bool = False,
    *,
    recipe_a: HalfRecipe | None = None,
    recipe_b: HalfRecipe | None = None,
) -> None:
    """d[g] = a[g] @ b[g].T, in the first masked_m[g] rows."""
    chosen_recipe(recipe, recipe_a, recipe_b, BLOCK_RECIPE)
    a, b = laid_out_fp8(a, "a", d, token_scales=True), laid_out_fp8(b, "b", d, token_scales=False)
    _masked(a, b, d, masked_m, expected_m, compiled_dims)


def m_grouped_bf16_gemm_nt_masked(
    a: Tensor, b: Tensor, d: Tensor, masked_m: Tensor, expected_m: int, compiled_dims: str = "nk"
) -> None:
    """d[g] = a[g] @ b[g].T, in the first masked_m[g] rows."""
    _masked(a, b, d, masked_m, expected_m, compiled_dims)


def _group_ks(d: Tensor, ks: Sequence[int] | None, multiple: int, is_psum: bool) -> list[int]:
    if is_psum:
        raise unsupported("use_psum_layout along K", "DeepGEMM has that only for Blackwell")
    require_tensor(d, "d")
    if ks is None:
        raise TypeError("ks is missing")
    if d.ndim != 3 or d.shape[0] != len(ks) or d.dtype != torch.float32:
        raise ValueError(f"d must be FP32 [{len(ks)}, M, N], not {d.dtype} {list(d.shape)}")
    if any(k < 0 or k % multiple != 0 for k in ks):
        raise ValueError(f"each K must be 0 or a positive multiple of {multiple}: {list(ks)}")
    return list(ks)


def k_grouped_fp8_gemm_nt_contiguous(
    a: Fp8,
    b: Fp8,
    d: Tensor,
    ks: Sequence[int] | None = None,
    ks_tensor: Tensor | None = None,
    c: Tensor | None = None,
    recipe: Recipe = GRADIENT_RECIPE,
    compiled_dims: str = "mn",
    use_psum_layout: bool = False,
    *,
    ks_cpu: Sequence[int] | None = None,
    grouped_layout: Tensor | None = None,
) -> None:
    """d[g] = c[g] + a[g] @ b[g].T, where a is the matrices [M, ks[g]], one after the other.

    `ks_tensor` holds the same lengths on the device. Without it, the call first makes one.
    """
    chosen_recipe(recipe, None, None, GRADIENT_RECIPE)
    ks = _group_ks(d, ks_cpu if ks is None else ks, ROW_ALIGNMENT, use_psum_layout)
    require_addend(c, d)
    a, b = laid_out_fp8(a, "a", d, token_scales=True), laid_out_fp8(b, "b", d, token_scales=True)
    table = grouped_layout if ks_tensor is None else ks_tensor
    # With K compiled in, every routing would need a kernel of its own.
    gradient(a, b, d, c, ks, compiled_dims.replace("k", ""), table)


def k_grouped_bf16_gemm_tn_contiguous(
    a: Tensor,
    b: Tensor,
    d: Tensor,
    ks: Sequence[int] | None = None,
    ks_tensor: Tensor | None = None,
    c: Tensor | None = None,
    compiled_dims: str = "mn",
    use_psum_layout: bool = False,
    *,
    ks_cpu: Sequence[int] | None = None,
    grouped_layout: Tensor | None = None,
) -> None:
    """d[g] = c[g] + a[g].T @ b[g], where a [all K, M] and b [all K, N] have ks[g] rows for each."""
    ks = _group_ks(d, ks_cpu if ks is None else ks, BLOCK, use_psum_layout)
    table = grouped_layout if ks_tensor is None else ks_tensor
    if table is None:
        raise TypeError("ks_tensor is missing")
    for name, operand in (("a", a), ("b", b)):
        require_tensor(operand, name)
        if operand.ndim != 2 or len(operand) != sum(ks):
            raise ValueError(
                f"{name} must have {sum(ks)} rows, not the shape {list(operand.shape)}"
            )
        require_apart_from(d, operand, name)
    require_addend(c, d)

    # A refused call must leave d alone, so any other start is made beside it.
    sums = d if c is d else torch.empty_like(d)
    start_from(c, sums)
    dims = _settings.compiled(compiled_dims)
    grouped_weight_gradient(a.T, b.T, table, sums, sm_count=_settings.sm_count, compiled_dims=dims)
    start_from(sums, d)
