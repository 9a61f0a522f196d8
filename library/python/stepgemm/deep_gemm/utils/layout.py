"""The layouts of scales and groups."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor
from torch.compiler import is_compiling

from ..._operators import require_tensor
from ..._quantizers import (
    BLOCK,
    ROW_ALIGNMENT,
    SCALE_ALIGNMENT,
    align,
    ceil_div,
    transpose_scales,
    widened,
)
from .._settings import (
    get_mk_alignment_for_contiguous_layout,
    get_theoretical_mk_alignment_for_contiguous_layout,
    set_mk_alignment_for_contiguous_layout,
)
from .._unsupported import missing, unsupported
from .math import CODES_IN_A_WORD, pack_ue8m0_to_int

__all__ = [
    "get_col_major_tma_aligned_tensor",
    "get_k_alignment_for_contiguous_layout",
    "get_k_grouped_mn_major_tma_aligned_packed_ue8m0_tensor",
    "get_m_alignment_for_contiguous_layout",
    "get_mk_alignment_for_contiguous_layout",
    "get_mn_major_tma_aligned_packed_ue8m0_tensor",
    "get_mn_major_tma_aligned_tensor",
    "get_theoretical_mk_alignment_for_contiguous_layout",
    "get_tma_aligned_size",
    "set_mk_alignment_for_contiguous_layout",
    "transform_sf_into_required_layout",
]
__getattr__ = partial(missing, __name__)


def get_tma_aligned_size(x: int, element_size: int) -> int:
    """Rounds `x` elements up to a multiple of 16 bytes."""
    if element_size <= 0 or ROW_ALIGNMENT % element_size != 0:
        raise ValueError(f"element_size must divide {ROW_ALIGNMENT}, and {element_size} does not")
    return align(x, ROW_ALIGNMENT // element_size)


def get_mn_major_tma_aligned_tensor(sf: Tensor) -> Tensor:
    """Returns `sf` if it has the layout of token scales, and otherwise a copy that has."""
    require_tensor(sf, "the scales")
    shape = sf.shape
    if sf.dtype == torch.float32 and len(shape) in (2, 3):
        column = align(shape[-2], SCALE_ALIGNMENT)
        has_layout = sf.stride() == (column * shape[-1], 1, column)[-len(shape) :]
        # torch.compile cannot trace the offset. There, the GEMM refuses a wrong address.
        if has_layout and (is_compiling() or sf.storage_offset() % SCALE_ALIGNMENT == 0):
            return sf
    return transpose_scales(sf)


def _packed(sf: Tensor) -> Tensor:
    return pack_ue8m0_to_int(torch.nn.functional.pad(sf, (0, -sf.shape[-1] % CODES_IN_A_WORD)))


def get_mn_major_tma_aligned_packed_ue8m0_tensor(
    sf: Tensor, psum_layout: Tensor | None = None
) -> Tensor:
    """Scales [..., rows, blocks] as words [..., rows, blocks / 4], laid out like token scales."""
    return transpose_scales(_packed(sf).view(torch.float32)).view(torch.int32)


def get_k_grouped_mn_major_tma_aligned_packed_ue8m0_tensor(
    sf: Tensor,
    grouped_layout: Tensor,
    ks_cpu: Sequence[int],
    gran_k: int = BLOCK,
    k_alignment: int = BLOCK,
    use_psum_layout: bool = False,
) -> Tensor:
    """Scales [all blocks, rows] as words [all words, rows]. Each group begins a new word."""
    if use_psum_layout:
        raise unsupported("use_psum_layout along K", "DeepGEMM has that only for Blackwell")
    groups = sf.split_with_sizes([ceil_div(k, gran_k) for k in ks_cpu])
    words = [_packed(group.T).T for group in groups if len(group) > 0]
    return torch.cat([sf.new_empty((0, sf.shape[1]), dtype=torch.int32), *words]).contiguous()


def transform_sf_into_required_layout(
    sf: Tensor,
    mn: int,
    k: int,
    recipe: tuple[int, int, int] | tuple[int, int],
    num_groups: int | None = None,
    is_sfa: bool | None = None,
    disable_ue8m0_cast: bool = False,
    psum_layout: Tensor | None = None,
) -> Tensor:
    """Lays out the scales of an operand [mn, k] as the GEMMs take them."""
    rows, columns = recipe[0 if is_sfa or len(recipe) == 2 else 1], recipe[-1]
    if rows not in (1, BLOCK) or columns != BLOCK:
        raise unsupported(f"the recipe {recipe}", "a scale serves 1 x 128 or 128 x 128 values")
    sf = widened(sf)
    if sf.dtype != torch.float32:
        raise unsupported(f"a scale in {sf.dtype}", "Hopper's kernels take FP32 scales")
    shape = [*([] if num_groups is None else [num_groups]), ceil_div(mn, rows), ceil_div(k, BLOCK)]
    if list(sf.shape) != shape:
        raise ValueError(f"sf must have the shape {shape}, not {list(sf.shape)}")
    return get_mn_major_tma_aligned_tensor(sf) if rows == 1 else sf.contiguous()


# Names from earlier releases.
get_col_major_tma_aligned_tensor = get_mn_major_tma_aligned_tensor
get_k_alignment_for_contiguous_layout = get_mk_alignment_for_contiguous_layout
get_m_alignment_for_contiguous_layout = get_mk_alignment_for_contiguous_layout
