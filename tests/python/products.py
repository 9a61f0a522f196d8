"""Operands and expected results, made by PyTorch alone."""

import torch

BLOCK = 128
# Most tests share these, because each new kernel takes seconds to compile. All three are ragged.
M, N, K = 50, 136, 272
GROUPS = 3

# The error allowed in a sum, as a share of the sum of its terms' magnitudes. The tensor cores keep
# 13 bits below the largest FP8 product, and drop the rest of each.
SUM_ERROR = 2**-10
ROUNDING = {torch.bfloat16: 2**-8, torch.float16: 2**-11, torch.float32: 2**-23}


class WithoutDlpack:
    """A tensor as PyTorch before 2.10 shows it: by attributes alone."""

    def __init__(self, tensor):
        self.tensor = tensor

    def __getattr__(self, name):
        return getattr(self.tensor, name)


def normal(*shape, device, dtype=torch.bfloat16):
    return torch.randn(shape, device=device).to(dtype)


def nans(*shape, device, dtype=torch.bfloat16):
    return torch.full(shape, torch.nan, device=device, dtype=dtype)


def integers(values, device):
    return torch.tensor(values, dtype=torch.int32, device=device)


def off_by_one(tensor):
    """A copy with the same strides, one element past an aligned address."""
    room = tensor.new_empty(tensor.untyped_storage().nbytes() // tensor.itemsize + 1)
    return room.as_strided(tensor.shape, tensor.stride(), 1).copy_(tensor)


def blocks_in(length):
    return -(-length // BLOCK)


def fp8(*shape, device, scale_rows):
    """Random values with row-major scales. Neighbouring scales differ, so a wrong one shows."""
    *groups, rows, k = shape
    exponents = torch.rand(*groups, -(-rows // scale_rows), blocks_in(k), device=device)
    return normal(*shape, device=device, dtype=torch.float8_e4m3fn), 2 ** (4 * exponents - 2)


def column_major(scales):
    rows = scales.shape[-2]
    return torch.nn.functional.pad(scales.mT, (0, -rows % 4)).contiguous().mT[..., :rows, :]


def with_token_scales(*shape, device):
    values, scales = fp8(*shape, device=device, scale_rows=1)
    return values, column_major(scales)


def with_block_scales(*shape, device):
    return fp8(*shape, device=device, scale_rows=BLOCK)


def with_row_scales(*shape, device, shared=False):
    """With `shared`, each matrix has only one."""
    *groups, rows, _ = shape
    exponents = torch.rand(*groups, 1 if shared else rows, 1, device=device)
    return normal(*shape, device=device, dtype=torch.float8_e4m3fn), 2 ** (4 * exponents - 2)


def transposed(x):
    """The same values, with the rows as the contiguous dimension."""
    return x.mT.contiguous().mT


def operands(kind, a_shape, b_shape, device):
    if kind == "rows":
        return with_row_scales(*a_shape, device=device), with_row_scales(*b_shape, device=device)
    if kind == "bf16":
        return normal(*a_shape, device=device), normal(*b_shape, device=device)
    return with_token_scales(*a_shape, device=device), with_block_scales(*b_shape, device=device)


def dequantized(operand):
    if isinstance(operand, torch.Tensor):
        return operand.double()
    values, scales = operand
    rows, k = values.shape[-2:]
    if scales.shape[-2:] in [(rows, 1), (1, 1)]:
        return values.double() * scales.double()
    if scales.shape[-2] != rows:
        scales = scales.repeat_interleave(BLOCK, dim=-2)[..., :rows, :]
    return values.double() * scales.repeat_interleave(BLOCK, dim=-1)[..., :k]


def assert_product(d, a, b, plus=None):
    """Checks every element of d against plus + a @ b.T in FP64. A NaN fails."""
    a, b = dequantized(a), dequantized(b)
    expected, magnitudes = a @ b.mT, a.abs() @ b.abs().mT
    if plus is not None:
        expected, magnitudes = (
            expected + plus,
            magnitudes + plus.abs() * ROUNDING[torch.float32] / SUM_ERROR,
        )
    assert d.shape == expected.shape
    bound = SUM_ERROR * magnitudes + ROUNDING[d.dtype] * expected.abs()
    wrong = ~((d - expected).abs() <= bound)
    assert not wrong.any(), f"{int(wrong.sum())} wrong, the first at {wrong.nonzero()[0].tolist()}"


def contiguous_layout(counts, alignment, device):
    groups = [[group] * count + [-1] * (-count % alignment) for group, count in enumerate(counts)]
    return integers([row for group in groups for row in group], device)


def assert_contiguous_product(d, a, b, row_groups, bias=None):
    a, b = dequantized(a), dequantized(b)
    for group in range(len(b)):
        rows = row_groups == group
        assert_product(d[rows], a[rows], b[group], None if bias is None else bias[group])


def assert_masked_product(d, a, b, counts):
    """`d` must have begun as NaN."""
    a, b = dequantized(a), dequantized(b)
    for group, count in enumerate(counts.tolist()):
        assert_product(d[group, :count], a[group, :count], b[group])
        assert d[group, count:].isnan().all()
