"""Tensors of PyTorch and NumPy as a kernel sees them: as memory, and through a tensor map."""

from __future__ import annotations

import operator
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex, TypeAlias, TypeGuard

from .. import _native

if TYPE_CHECKING:
    import numpy
    import torch

    Tensor: TypeAlias = torch.Tensor | numpy.ndarray[Any, Any]

MOST_DIMENSIONS = 5
MOST_BOX_SIDE = 256
SWIZZLES = (0, 32, 64, 128)
# CUtensorMapDataType. TMA moves any other type as unsigned integers of its size.
ELEMENTS = {"int32": 3, "int64": 5, "float16": 6, "float32": 7, "float64": 8, "bfloat16": 9}
UNSIGNED_ELEMENTS = {1: 0, 2: 1, 4: 2, 8: 4}


class Buffer(NamedTuple):
    """The bytes of a tensor, as emulator::GlobalBuffer describes them."""

    begin: int
    size: int
    is_writable: bool
    name: str
    strides: list[tuple[int, int]]


@dataclass(frozen=True)
class View:
    """Where a tensor's elements lie. It keeps them alive."""

    tensor: Tensor = field(repr=False)
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    is_writable: bool

    def buffer(self, name: str) -> Buffer:
        if 0 in self.shape:
            return Buffer(self.address, 0, self.is_writable, name, [])
        axes = list(zip(self.strides, self.shape, strict=True))
        begin = self.address + sum(min(stride, 0) * (count - 1) for stride, count in axes)
        size = self.tensor.itemsize
        gaps: list[tuple[int, int]] = []
        for stride, count in sorted((abs(stride), count) for stride, count in axes):
            if stride == 0 or count == 1:
                continue
            if stride < size:  # Its steps overlap, and may fill each other's gaps.
                gaps.clear()
            elif stride > size or gaps:
                gaps.insert(0, (stride, size))
            size += stride * (count - 1)
        return Buffer(begin, size, self.is_writable, name, gaps)


def is_instance(value: object, package: str, class_name: str) -> bool:
    """Imports nothing: whoever has made such a value has imported its package."""
    return isinstance(value, getattr(sys.modules.get(package), class_name, ()))


def is_tensor(value: object) -> TypeGuard[Tensor]:
    return is_instance(value, "torch", "Tensor") or is_instance(value, "numpy", "ndarray")


def view_of(tensor: Any, name: str) -> View:
    if is_instance(tensor, "numpy", "ndarray"):
        if tensor.dtype.hasobject or not tensor.dtype.isnative:
            raise TypeError(f"{name} has the dtype {tensor.dtype}, which no kernel can read")
        return View(
            tensor, tensor.ctypes.data, tensor.shape, tensor.strides, tensor.flags.writeable
        )
    if not is_instance(tensor, "torch", "Tensor"):
        raise TypeError(f"{name} must be a tensor of PyTorch or NumPy, not {type(tensor).__name__}")
    if tensor.device.type != "cpu":
        raise ValueError(f"{name} is on {tensor.device}, and the emulator needs it on the CPU")
    is_dense = tensor.layout == sys.modules["torch"].strided and not tensor.is_nested
    if not is_dense or (tensor.numel() > 0 and tensor.data_ptr() == 0):
        raise TypeError(f"{name} must be a dense tensor with memory of its own")
    if tensor.is_neg() or tensor.is_conj():
        raise ValueError(f"{name} is a negated or conjugated view, whose memory holds other values")
    strides = tuple(stride * tensor.itemsize for stride in tensor.stride())
    return View(tensor, tensor.data_ptr(), tuple(tensor.shape), strides, is_writable=True)


def integer(value: object, name: str, least: int, most: int) -> int:
    if not isinstance(value, SupportsIndex):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}")
    number = operator.index(value)
    if not least <= number <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {number}")
    return number


@dataclass(frozen=True)
class TensorMap:
    """The argument for a CUtensorMap. Only the emulator can read its `bytes()`."""

    _view: View
    _encoding: bytes = field(repr=False)

    def __bytes__(self) -> bytes:
        return self._encoding


def encode(view: View, element: int, box: Sequence[int], swizzle: int, fill_nan: bool) -> TensorMap:
    """The view and the box name the outermost dimension first, and the map names it last."""
    rank = len(view.shape)
    if not 1 <= rank <= MOST_DIMENSIONS:
        raise ValueError(f"a tensor map has 1 to {MOST_DIMENSIONS} dimensions, not {rank}")
    if not isinstance(box, Sequence) or len(box) != rank:
        raise ValueError(f"box must have a side for each of {rank} dimensions, and is {box}")
    if swizzle not in SWIZZLES:
        raise ValueError(f"swizzle must be one of {SWIZZLES}, in bytes, not {swizzle!r}")
    # A dimension of one element may have any stride, which nothing uses.
    *strides, last = (s if n > 1 else 0 for s, n in zip(view.strides, view.shape, strict=True))
    if min(strides, default=0) < 0 or (view.shape[-1] > 1 and last != view.tensor.itemsize):
        raise ValueError(
            "TMA needs the last dimension to be contiguous, and no negative stride. The tensor's "
            f"strides are {view.strides} bytes"
        )
    sides = [integer(side, "a side of the box", 1, MOST_BOX_SIDE) for side in box]
    inside_out = view.shape[::-1], strides[::-1], sides[::-1]
    encoding = _native.tensor_map(view.address, element, *inside_out, int(swizzle), bool(fill_nan))
    return TensorMap(view, encoding)


def tensor_map(
    tensor: Tensor, box: Sequence[int], *, swizzle: int = 0, fill_nan: bool = False
) -> TensorMap:
    """What cuTensorMapEncodeTiled would make of the tensor, for a launch on the emulator.

    `box` has its sides in the order of the tensor's shape. `swizzle` is 0, 32, 64 or 128 bytes.
    Beyond the tensor's edges a load gives zero, or NaN with `fill_nan`.
    """
    view = view_of(tensor, "the tensor")
    if tensor.itemsize not in UNSIGNED_ELEMENTS:
        raise TypeError(f"TMA cannot move elements of {tensor.dtype}")
    dtype = str(tensor.dtype).removeprefix("torch.")
    element = ELEMENTS.get(dtype, UNSIGNED_ELEMENTS[tensor.itemsize])
    return encode(view, element, box, swizzle, fill_nan)
