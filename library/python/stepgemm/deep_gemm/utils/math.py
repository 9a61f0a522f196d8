"""DeepGEMM's casts. Like its own, they are plain PyTorch, take any floating-point matrix, and
return row-major scales. The quantizers of `stepgemm` are much faster.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from ..._quantizers import BLOCK, align, ceil_div
from .._unsupported import missing

__all__ = [
    "align",
    "ceil_div",
    "ceil_to_ue8m0",
    "pack_ue8m0_to_int",
    "per_block_cast_to_fp8",
    "per_channel_cast_to_fp8",
    "per_custom_dims_cast_to_fp8",
    "per_token_cast_to_fp8",
    "unpack_ue8m0_from_int",
]
__getattr__ = partial(missing, __name__)

_E4M3 = torch.finfo(torch.float8_e4m3fn)
_FP32 = torch.finfo(torch.float32)
_FP32_FRACTION = (1 << 23) - 1
_UE8M0_NAN = 0xFF
CODES_IN_A_WORD = 4
_LARGEST_UE8M0 = 2.0**127
_LEAST_AMAX = 1e-4


def ceil_to_ue8m0(x: Tensor) -> Tensor:
    """Rounds each magnitude up to a power of two."""
    bits = x.float().abs().clamp(_FP32.tiny, _LARGEST_UE8M0).view(torch.int32)
    return ((bits + _FP32_FRACTION) & ~_FP32_FRACTION).view(torch.float32)


def pack_ue8m0_to_int(x: Tensor) -> Tensor:
    """Four scales to a word along the last dimension, the first in its lowest byte.

    Rounding a scale would change all of its values, so one that is no power of two becomes NaN.
    """
    if x.dtype != torch.float32 or x.shape[-1] % CODES_IN_A_WORD != 0:
        raise ValueError(f"x must be FP32 [..., a multiple of 4], not {x.dtype} {list(x.shape)}")
    codes = x.to(torch.float8_e8m0fnu)
    fits = (codes.float() == x) | (x == 0)  # zeros pad a word
    return torch.where(fits, codes.view(torch.uint8), _UE8M0_NAN).contiguous().view(torch.int32)


def unpack_ue8m0_from_int(packed_sf: Tensor) -> Tensor:
    return packed_sf.contiguous().view(torch.float8_e8m0fnu).float()


def _cast(x: Tensor, shared: list[int], use_ue8m0: bool) -> tuple[Tensor, Tensor]:
    """One scale serves all the values along the dimensions `shared`, which it keeps with size 1."""
    scales = x.abs().amax(shared, keepdim=True).float().clamp(min=_LEAST_AMAX) / _E4M3.max
    if use_ue8m0:
        scales = ceil_to_ue8m0(scales)
    # Dividing would round differently from DeepGEMM.
    return (x * scales.reciprocal()).to(torch.float8_e4m3fn), scales


def _cast_tiles(x: Tensor, height: int, width: int, use_ue8m0: bool) -> tuple[Tensor, Tensor]:
    if x.ndim != 2:
        raise ValueError(f"x must be a matrix, but its shape is {list(x.shape)}")
    rows, columns = x.shape
    down, across = ceil_div(rows, height), ceil_div(columns, width)
    padded = torch.nn.functional.pad(x, (0, across * width - columns, 0, down * height - rows))
    values, scales = _cast(padded.reshape(down, height, across, width), [1, 3], use_ue8m0)
    values = values.reshape(padded.shape)[:rows, :columns]
    return values.contiguous(), scales.reshape(down, across).contiguous()


def per_token_cast_to_fp8(
    x: Tensor, use_ue8m0: bool = False, gran_k: int = BLOCK, use_packed_ue8m0: bool = False
) -> tuple[Tensor, Tensor]:
    if use_packed_ue8m0 and not use_ue8m0:
        raise ValueError("use_packed_ue8m0 needs use_ue8m0")
    values, scales = _cast_tiles(x, 1, gran_k, use_ue8m0)
    return values, pack_ue8m0_to_int(scales) if use_packed_ue8m0 else scales


def per_channel_cast_to_fp8(
    x: Tensor, use_ue8m0: bool = False, gran_k: int = BLOCK
) -> tuple[Tensor, Tensor]:
    return _cast_tiles(x, gran_k, 1, use_ue8m0)


def per_block_cast_to_fp8(
    x: Tensor, use_ue8m0: bool = False, gran_k: int = BLOCK
) -> tuple[Tensor, Tensor]:
    return _cast_tiles(x, gran_k, gran_k, use_ue8m0)


def per_custom_dims_cast_to_fp8(
    x: Tensor, dims: Sequence[int], use_ue8m0: bool = False
) -> tuple[Tensor, Tensor]:
    """Has a scale for each index along `dims`."""
    values, scales = _cast(x, [dim for dim in range(x.ndim) if dim not in dims], use_ue8m0)
    return values, scales.squeeze()
