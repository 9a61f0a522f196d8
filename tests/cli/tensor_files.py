"""Safetensors files and their formats in NumPy, sharing no code with the program."""

import json
import struct
from typing import NamedTuple

import numpy as np

CODES = np.arange(0x7F)
E4M3_MAGNITUDES = np.where(
    CODES < 8, CODES * 2.0**-9, (1 + CODES % 8 / 8) * 2.0 ** (CODES // 8 - 7)
)


class Tensor(NamedTuple):
    dtype: str
    data: np.ndarray

    def values(self):
        if self.dtype == "BF16":
            return (self.data.astype("<u4") << 16).view("<f4").astype(float)
        if self.dtype == "F8_E4M3":
            return E4M3_MAGNITUDES[self.data & 0x7F] * np.where(self.data & 0x80, -1, 1)
        return self.data.astype(float)


def encode(values, dtype="F32"):
    values = np.asarray(values, "<f4")
    if dtype == "BF16":
        return Tensor(dtype, (values.view("<u4") >> 16).astype("<u2"))
    if dtype == "F8_E4M3":
        # Among equal distances argmin takes the first, so the even codes come first.
        order = np.concatenate([CODES[::2], CODES[1::2]])
        codes = order[abs(abs(values)[..., None] - E4M3_MAGNITUDES[order]).argmin(-1)]
        return Tensor(dtype, (codes | (values < 0) << 7).astype("u1"))
    return Tensor(dtype, values.astype({"F32": "<f4", "F16": "<f2", "I32": "<i4"}[dtype]))


def spread(scales, block, shape):
    """A scale for each element."""
    return scales.repeat(block[0], 0).repeat(block[1], 1)[: shape[0], : shape[1]]


def quantize(values, block):
    """The E4M3 tensor, its grid of scales, and the values that the two stand for."""
    values = values.astype("<f4")
    amax = abs(values)
    for axis, size in enumerate(block):
        amax = np.maximum.reduceat(amax, range(0, values.shape[axis], size), axis)
    scales = np.maximum(amax, np.float32(1e-4)) / np.float32(448)
    of_element = spread(scales, block, values.shape)
    tensor = encode(values / of_element, "F8_E4M3")
    return tensor, scales, tensor.values() * of_element


def with_header(header, data=b""):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def save(path, tensors):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, tensor in tensors.items():
        offsets = [len(data), len(data) + tensor.data.nbytes]
        header[name] = {"dtype": tensor.dtype, "shape": tensor.data.shape, "data_offsets": offsets}
        data += tensor.data.tobytes()
    path.write_bytes(with_header(header, data))


def load(path):
    content = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", content)[0]
    assert start % 8 == 0
    tensors = {}
    for name, entry in json.loads(content[8:start]).items():
        data = content[start:][slice(*entry["data_offsets"])]
        kind = {"BF16": "<u2", "F32": "<f4", "F8_E4M3": "u1"}[entry["dtype"]]
        tensors[name] = Tensor(entry["dtype"], np.frombuffer(data, kind).reshape(entry["shape"]))
    assert start + sum(tensor.data.nbytes for tensor in tensors.values()) == len(content)
    return tensors


def load_d(path):
    d = load(path)["d"]
    assert d.dtype == "BF16"
    return d.values()
