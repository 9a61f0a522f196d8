"""Turns Python's values into the bytes of a kernel's parameters."""

import struct
from numbers import Real
from typing import NamedTuple, SupportsIndex

from ._tensors import TensorMap, View, integer, is_tensor, view_of

POINTER_BYTES = 8
BYTE_BITS = 8


class Parameter(NamedTuple):
    kind: str  # "integer", "float" or "bytes"
    size: int

    def __str__(self) -> str:
        if self.kind == "bytes":
            return f"{self.size} bytes, such as a struct or a tensor map"
        return f"a {self.size * BYTE_BITS}-bit {self.kind}"


def _integer_bytes(value: SupportsIndex, size: int, name: str) -> bytes:
    # Compilers declare signed parameters as unsigned too, so both ranges are allowed.
    count = 1 << size * BYTE_BITS
    return (integer(value, name, -count // 2, count - 1) % count).to_bytes(size, "little")


def _float_bytes(value: Real, size: int, name: str) -> bytes:
    try:
        return struct.pack("<f" if size == struct.calcsize("<f") else "<d", float(value))
    except OverflowError:
        raise ValueError(f"{name} is {value}, too large for {Parameter('float', size)}") from None


def convert(value: object, parameter: Parameter, name: str) -> tuple[bytes, View | None]:
    """The parameter's bytes, and the tensor that they let the kernel reach, if any."""
    kind, size = parameter
    if isinstance(value, bytes | bytearray | TensorMap):
        data = bytes(value)
        if len(data) != size:
            raise ValueError(f"{name} has {len(data)} bytes, and the kernel takes {parameter}")
        return data, value._view if isinstance(value, TensorMap) else None

    advice = ""
    if value is None or is_tensor(value):
        if size == POINTER_BYTES and kind != "float":
            view = None if value is None else view_of(value, name)
            return (view.address if view else 0).to_bytes(size, "little"), view
        advice = ", which is no pointer"
    elif kind == "integer" and isinstance(value, SupportsIndex):
        return _integer_bytes(value, size, name), None
    elif kind == "float" and isinstance(value, Real):
        return _float_bytes(value, size, name), None
    elif kind == "integer" and isinstance(value, Real):
        advice = ". If those are a float's untyped bits, pass bytes, as struct.pack makes them"
    given = "None" if value is None else f"of type {type(value).__name__}"
    raise TypeError(f"{name} is {given}, and the kernel takes {parameter}{advice}")
