"""DeepGEMM's operands and recipes, in the library's terms."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._gemms import Operand
from .._native import require_apart
from .._operators import is_traced, require_tensor
from .._quantizers import BLOCK, widened
from ._unsupported import unsupported
from .utils.layout import get_mn_major_tma_aligned_tensor

Fp8 = tuple[Tensor, Tensor]
# The rows of A, the rows of B and the length along K that share a scale.
Recipe = tuple[int, int, int]
# The rows of one operand and the length along K that do.
HalfRecipe = tuple[int, int]

BLOCK_RECIPE = (1, BLOCK, BLOCK)
GRADIENT_RECIPE = (1, 1, BLOCK)
_PACKED_FP4 = (torch.int8, torch.uint8)
_PACKED_UE8M0 = torch.int32


def chosen_recipe(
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
        raise unsupported(f"an MN-major {name}", "in FP8, Hopper needs K to be contiguous")
    return values


def require_apart_from(d: Tensor, other: Tensor, name: str) -> None:
    """Where a copy keeps the library from seeing an overlap. A tracer's tensors have no address."""
    require_tensor(d, "d")
    if not is_traced(d):
        require_apart(d, "d", other, name)


def laid_out_fp8(operand: Fp8, name: str, d: Tensor, token_scales: bool) -> Fp8:
    """The operand with its scales as the library takes them, which may need a copy."""
    if not isinstance(operand, (tuple, list)) or len(operand) != 2:
        raise TypeError(f"{name} must be a pair of tensors, (values, scales)")
    values, scales = operand
    require_tensor(scales, "the scales")
    if _k_major(values, name).dtype in _PACKED_FP4:
        raise unsupported(f"{name} in {values.dtype}, as packed FP4,", "use torch.float8_e4m3fn")
    if scales.dtype == _PACKED_UE8M0:
        raise unsupported("a scale in packed UE8M0", "Hopper's kernels take FP32 scales")
    laid_out = (
        get_mn_major_tma_aligned_tensor(scales) if token_scales else widened(scales).contiguous()
    )
    if laid_out is not scales:
        require_apart_from(d, scales, f"{name}'s scales")
    return values, laid_out


def _transposed(operand: Operand, name: str) -> Operand:
    if isinstance(operand, (tuple, list)) and len(operand) == 2:
        for part in operand:
            require_tensor(part, name)
        return operand[0].mT, operand[1].mT
    require_tensor(operand, name)
    return operand.mT


def in_order(order: str, call: Callable[..., None]) -> Callable[..., None]:
    """The twin of an "nt" call. With a first "t", a is [K, M]. With a second "n", b is [K, N]."""

    def twin(a: Operand, b: Operand, *arguments: Any, **keywords: Any) -> None:
        a = _transposed(a, "a") if order[0] == "t" else a
        b = _transposed(b, "b") if order[1] == "n" else b
        call(a, b, *arguments, **keywords)

    twin.__name__ = twin.__qualname__ = call.__name__.replace("_nt", f"_{order}")
    return twin
