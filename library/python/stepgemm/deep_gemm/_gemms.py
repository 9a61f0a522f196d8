"""DeepGEMM's dense GEMMs. Each writes `d` and returns nothing.

The positional parameters are those of its release 2.1. Those that later releases added or renamed
are keywords here. `disable_ue8m0_cast` has no effect on Hopper, there or here.
"""

import torch
from torch import Tensor

from .._gemms import Operand, gemm, weight_gradient
from .._native import try_usual_gemm
from .._operators import is_traced, require_tensor, warn_of_gradients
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


def _refuse_alpha(alpha: float | None) -> None:
    if alpha is not None:
        raise unsupported("alpha", "multiply it into the scales, or into d")


def _is_empty_product(a: Tensor, b: Tensor, d: Tensor) -> bool:
    """Whether M, N or K is 0, in shapes that agree. The library explains those that do not."""
    if a.numel() > 0 and b.numel() > 0:
        return False
    return a.shape[1:] == b.shape[1:] and d.shape == a.shape[:-1] + b.shape[:-1]


def _dense(a: Operand, b: Operand, d: Tensor, c: Tensor | None, compiled_dims: str) -> None:
    options = _settings.options(compiled_dims)
    if c is None:
        gemm(a, b, d, **options)
        return
    product = torch.empty(d.shape, dtype=torch.float32, device=d.device)
    gemm(a, b, product, **options)
    for name, operand in (("a", a), ("b", b)):
        for tensor in operand if isinstance(operand, tuple) else (operand,):
            require_apart_from(d, tensor, name)
    d.copy_(product.add_(c.detach()))


def _took_shortcut(a: Fp8, b: Fp8, d: Tensor, compiled_dims: str) -> bool:
    """The checks and the copy of the general way cost the host more than the launches do."""
    if is_traced(d) or not (type(a) is type(b) is tuple and len(a) == len(b) == 2):
        return False
    warn_of_gradients(a[1], b[1])
    dims = _settings.compiled(compiled_dims)
    return try_usual_gemm(*a, *b, d, _settings.sm_count, dims, _settings.batch_invariant)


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
        chosen_recipe(recipe, recipe_a, recipe_b, BLOCK_RECIPE, GRADIENT_RECIPE) == GRADIENT_RECIPE
    )
    if is_gradient and d.dtype != torch.float32:
        raise unsupported(f"d in {d.dtype}", f"with the recipe {GRADIENT_RECIPE} it must be FP32")
    require_addend(c, d)
    a, b = (
        laid_out_fp8(a, "a", d, token_scales=True),
        laid_out_fp8(b, "b", d, token_scales=is_gradient),
    )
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
    """d = c + a @ b.T. Either operand may have K, or its rows, as the contiguous dimension."""
    _refuse_alpha(alpha)
    require_tensor(d, "d")
    require_addend(c, d)
    require_tensor(a, "a")
    require_tensor(b, "b")
    if _is_empty_product(a, b, d):
        start_from(c, d)
    elif c is d and d.dtype == torch.float32:
        dims = _settings.compiled(compiled_dims)
        weight_gradient(a, b, d, sm_count=_settings.sm_count, compiled_dims=dims)
    else:
        _dense(a, b, d, c, compiled_dims)
