"""DeepGEMM's GEMMs. Each writes `d` and returns nothing.

The positional parameters are those of its release 2.1. Those that later releases added or renamed
are keywords here. `disable_ue8m0_cast` has no effect on Hopper, there or here.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from .._gemms import Operand, contiguous_gemm, gemm, masked_gemm
from .._native import require_apart, try_usual_gemm
from .._operators import is_traced, require_tensor
from .._quantizers import BLOCK, ROW_ALIGNMENT
from . import _settings
from ._gradients import Fp8 as Fp8
from ._gradients import gradient, require_addend, start_from
from ._unsupported import unsupported
from .utils.layout import get_mn_major_tma_aligned_tensor

# The rows of A, the rows of B and the length along K that share a scale.
Recipe = tuple[int, int, int]
# The rows of one operand and the length along K that do.
HalfRecipe = tuple[int, int]

BLOCK_RECIPE = (1, BLOCK, BLOCK)
GRADIENT_RECIPE = (1, 1, BLOCK)
_PACKED_FP4 = (torch.int8, torch.uint8)
_PACKED_UE8M0 = torch.int32


def _recipe(
    recipe: Recipe | None, of_a: HalfRecipe | None, of_b: HalfRecipe | None, *known: Recipe
) -> tuple[int, ...]:
    if of_a is None and of_b is None:
        chosen = BLOCK_RECIPE if recipe is None else tuple(recipe)
    elif recipe is not None or of_a is None or of_b is None:
        raise ValueError("give either recipe, or both recipe_a and recipe_b")
    else:
        chosen = (of_a[0], *of_b) if of_a[1] == of_b[1] else (*of_a, *of_b)
    if chosen not in known:
        raise unsupported(f"the recipe {chosen}", f"this call takes {' or '.join(map(str, known))}")
    return chosen


def _k_major(values: Tensor, name: str) -> Tensor:
    require_tensor(values, name)
    strides = values.stride()
    if len(strides) > 1 and strides[-1] != 1 and strides[-2] == 1 and values.numel() > 0:
        raise unsupported(f"an MN-major {name}", "K must be the contiguous dimension")
    return values


def _require_apart(d: Tensor, other: Tensor, name: str) -> None:
    """Where a copy keeps the library from seeing an overlap. A tracer's tensors have no address."""
    require_tensor(d, "d")
    if not is_traced(d):
        require_apart(d, "d", other, name)


def _fp8(operand: Fp8, name: str, d: Tensor, token_scales: bool) -> Fp8:
    """The operand with its scales as the library takes them, which may need a copy."""
    if not isinstance(operand, (tuple, list)) or len(operand) != 2:
        raise TypeError(f"{name} must be a pair of tensors, (values, scales)")
    values, scales = operand
    require_tensor(scales, "the scales")
    if _k_major(values, name).dtype in _PACKED_FP4:
        raise unsupported(f"{name} in {values.dtype}, as packed FP4,", "use torch.float8_e4m3fn")
    if scales.dtype == _PACKED_UE8M0:
        raise unsupported("a scale in packed UE8M0", "Hopper's kernels take FP32 scales")
    laid_out = get_mn_major_tma_aligned_tensor(scales) if token_scales else scales.contiguous()
    if laid_out is not scales:
        _require_apart(d, scales, f"{name}'s scales")
    return values, laid_out


def _refuse_alpha(alpha: float | None) -> None:
    if alpha is not None:
        raise unsupported("alpha", "multiply it into the scales, or into d")


def _refuse_psum(use_psum_layout: bool) -> None:
    if use_psum_layout:
        raise unsupported("use_psum_layout", "give each row's group, or each group's K")


def _is_empty_product(a: Tensor, b: Tensor, d: Tensor) -> bool:
    """Whether M, N or K is 0, in shapes that agree. The library explains those that do not."""
    if a.numel() > 0 and b.numel() > 0:
        return False
    return a.shape[1:] == b.shape[1:] and d.shape == a.shape[:-1] + b.shape[:-1]


def _dense(a: Operand, b: Operand, d: Tensor, c: Tensor | None, compiled_dims: str) -> None:
    sm_count = _settings.sm_count
    if c is None:
        gemm(a, b, d, sm_count=sm_count, compiled_dims=compiled_dims)
        return
    product = torch.empty(d.shape, dtype=torch.float32, device=d.device)
    gemm(a, b, product, sm_count=sm_count, compiled_dims=compiled_dims)
    for name, operand in (("a", a), ("b", b)):
        for tensor in operand if isinstance(operand, tuple) else (operand,):
            _require_apart(d, tensor, name)
    d.copy_(product.add_(c.detach()))


def _took_shortcut(a: Fp8, b: Fp8, d: Tensor, compiled_dims: str) -> bool:
    """The checks and the copy of the general way cost the host more than the launches do."""
    if is_traced(d) or not (type(a) is type(b) is tuple and len(a) == len(b) == 2):
        return False
    return try_usual_gemm(*a, *b, d, _settings.sm_count, compiled_dims)


def fp8_gemm_nt(
    a: Fp8,
    b: Fp8,
    d: Tensor,
    c: Tensor | None = None,
    recipe: Recipe | None = None,
    compiled_dims: str = "nk",
    disable_ue8m0_cast: bool = False,
    *,
    recipe_a: HalfRecipe | None = None,
    recipe_b: HalfRecipe | None = None,
    alpha: float | None = None,
) -> None:
    """d = c + a @ b.T. With the recipe (1, 1, 128), b has token scales too, and d is FP32."""
    is_plain = c is None and recipe_a is None and recipe_b is None and alpha is None
    if is_plain and recipe in (None, BLOCK_RECIPE) and _took_shortcut(a, b, d, compiled_dims):
        return
    _refuse_alpha(alpha)
    require_tensor(d, "d")
    is_gradient = (
        _recipe(recipe, recipe_a, recipe_b, BLOCK_RECIPE, GRADIENT_RECIPE) == GRADIENT_RECIPE
    )
    if is_gradient and d.dtype != torch.float32:
        raise unsupported(f"d in {d.dtype}", f"with the recipe {GRADIENT_RECIPE} it must be FP32")
    require_addend(c, d)
    a, b = _fp8(a, "a", d, token_scales=True), _fp8(b, "b", d, token_scales=is_gradient)
    if _is_empty_product(a[0], b[0], d):
        start_from(c, d)
    elif is_gradient:
        gradient(a, b, d, c, None, compiled_dims)
    else:
        _dense(a, b, d, c, compiled_dims)


def bf16_gemm_nt(
    a: Tensor,
    b: Tensor,
    d: Tensor,
    c: Tensor | None = None,
    compiled_dims: str = "nk",
    alpha: float | None = None,
) -> None:
    """d = c + a @ b.T."""
    _refuse_alpha(alpha)
    require_tensor(d, "d")
    require_addend(c, d)
    if _is_empty_product(_k_major(a, "a"), _k_major(b, "b"), d):
        start_from(c, d)
    else:
        _dense(a, b, d, c, compiled_dims)


def _contiguous(
    a: Operand, b: Operand, d: Tensor, row_groups: Tensor | None, compiled_dims: str
) -> None:
    require_tensor(d, "d")
    if row_groups is None:
        raise TypeError("m_indices is missing")
    contiguous_gemm(
        a,
        b,
        row_groups,
        d,
        alignment=_settings.alignment,
        sm_count=_settings.sm_count,
        compiled_dims=compiled_dims,
    )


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
    """d[i] = a[i] @ b[m_indices[i]].T, where an index of -1 marks padding."""
    _refuse_psum(use_psum_layout)
    _recipe(recipe, recipe_a, recipe_b, BLOCK_RECIPE)
    a, b = _fp8(a, "a", d, token_scales=True), _fp8(b, "b", d, token_scales=False)
    _contiguous(a, b, d, grouped_layout if m_indices is None else m_indices, compiled_dims)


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
    """d[i] = a[i] @ b[m_indices[i]].T, where an index of -1 marks padding."""
    _refuse_psum(use_psum_layout)
    a, b = _k_major(a, "a"), _k_major(b, "b")
    _contiguous(a, b, d, grouped_layout if m_indices is None else m_indices, compiled_dims)


def _masked(
    a: Operand, b: Operand, d: Tensor, counts: Tensor, expected_m: int, compiled_dims: str
) -> None:
    require_tensor(d, "d")
    masked_gemm(
        a,
        b,
        counts,
        d,
        expected_rows=expected_m,
        sm_count=_settings.sm_count,
        compiled_dims=compiled_dims,
    )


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
    _recipe(recipe, recipe_a, recipe_b, BLOCK_RECIPE)
    a, b = _fp8(a, "a", d, token_scales=True), _fp8(b, "b", d, token_scales=False)
    _masked(a, b, d, masked_m, expected_m, compiled_dims)


def m_grouped_bf16_gemm_nt_masked(
    a: Tensor, b: Tensor, d: Tensor, masked_m: Tensor, expected_m: int, compiled_dims: str = "nk"
) -> None:
    """d[g] = a[g] @ b[g].T, in the first masked_m[g] rows."""
    _masked(_k_major(a, "a"), _k_major(b, "b"), d, masked_m, expected_m, compiled_dims)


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

    So each group has a row stride of its own, and its own launch. `ks_tensor` is not read.
    """
    _refuse_psum(use_psum_layout)
    _recipe(recipe, None, None, GRADIENT_RECIPE)
    require_tensor(d, "d")
    ks = ks_cpu if ks is None else ks
    if ks is None:
        raise TypeError("ks is missing")
    if d.ndim != 3 or d.shape[0] != len(ks) or d.dtype != torch.float32:
        raise ValueError(f"d must be FP32 [{len(ks)}, M, N], not {d.dtype} {list(d.shape)}")
    if any(k < 0 or k % ROW_ALIGNMENT != 0 for k in ks):
        raise ValueError(f"each K must be 0 or a positive multiple of {ROW_ALIGNMENT}: {list(ks)}")

    require_addend(c, d)
    a, b = _fp8(a, "a", d, token_scales=True), _fp8(b, "b", d, token_scales=True)
    # With K compiled in, every group would need a kernel of its own.
    gradient(a, b, d, c, list(ks), compiled_dims.replace("k", ""))
