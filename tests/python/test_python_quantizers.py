"""The quantizers, bit for bit against the same arithmetic in PyTorch."""

import pytest
import stepgemm
import torch
from products import BLOCK, GROUPS, K, M, N, assert_product, column_major, normal
from torch.nn.functional import max_pool2d, pad


def assert_quantized(result, x, scale_rows, power_of_two=False):
    # On a card, PyTorch divides by a number through its reciprocal.
    x = x.float().cpu()
    rows, k = x.shape[-2:]
    amax = max_pool2d(x.abs()[None], (scale_rows, BLOCK), ceil_mode=True)[0]
    scales = amax.clamp(min=1e-4) / 448
    if power_of_two:
        scales = scales.double().log2().ceil().exp2().float()
    each = scales.repeat_interleave(scale_rows, -2).repeat_interleave(BLOCK, -1)[..., :rows, :k]
    values = (x / each).to(torch.float8_e4m3fn)
    assert result[0].dtype == values.dtype
    assert torch.equal(result[0].cpu().view(torch.uint8), values.view(torch.uint8))
    assert torch.equal(result[1].cpu(), scales)


@pytest.mark.parametrize("groups", [(), (GROUPS,)])
def test_tokens_and_blocks_make_a_gemm_s_operands(groups, device):
    x, w = normal(*groups, M, K, device=device), normal(*groups, N, K, device=device)
    a, b = stepgemm.quantize_tokens(x), stepgemm.quantize_blocks(w)
    assert_quantized(a, x, 1)
    assert_quantized(b, w, BLOCK)
    multiply = stepgemm.batched_gemm if groups else stepgemm.gemm
    assert_product(multiply(a, b), a, b)


def test_channels_are_the_padded_transpose(device):
    x = normal(K - 3, N, device=device)
    assert_quantized(stepgemm.quantize_channels(x), pad(x.T, (0, 3)), 1)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[..., :256],
        lambda x: x[..., 192:],
        lambda x: x[..., 4:260],
        lambda x: x[..., ::2],
        lambda x: x[..., :1, :256].expand(*x.shape[:-1], 256),
        lambda x: x.flatten(-2)[..., : 5 * 259].unflatten(-1, (5, 259))[..., :256],
        lambda x: x.mT.contiguous().mT,
        torch._neg_view,
    ],
    ids=["left", "right", "unaligned", "every other", "expanded", "odd", "transposed", "negated"],
)
def test_any_view_gives_what_its_copy_does(view, device):
    fused = normal(GROUPS, 5, 448, device=device)
    for x in view(fused), view(fused[0]):
        copy = x.clone(memory_format=torch.contiguous_format)
        assert_quantized(stepgemm.quantize_tokens(x), copy, 1)
        assert_quantized(stepgemm.quantize_blocks(x), copy, BLOCK)
    assert_quantized(stepgemm.quantize_channels(x), pad(copy.T, (0, 11)), 1)


def test_columns_of_a_wider_matrix_are_read_and_written_where_they_lie(device):
    fused = normal(M, 448, device=device)
    values, scales = stepgemm.quantize_tokens(fused.repeat(2, 1) * 0)
    x, out = fused[:, :256], (values[:M, BLOCK : 3 * BLOCK], scales[:M, 1:3])
    with torch.autograd.profiler.profile() as profile:
        stepgemm.quantize_tokens(x, out)
    assert not [event for event in profile.function_events if event.name.startswith("aten::")]
    assert_quantized(out, x, 1)
    assert values.float().count_nonzero() == out[0].float().count_nonzero()


def test_fp32_with_powers_of_two_into_out(device):
    x = normal(M, K, device=device, dtype=torch.float32)
    out = stepgemm.quantize_tokens(x.bfloat16() * 0)
    assert stepgemm.quantize_tokens(x, out, power_of_two=True)[0] is out[0]
    assert_quantized(out, x, 1, power_of_two=True)


def test_blocks_into_one_group_of_a_b(device):
    w = normal(GROUPS, N, K, device=device)
    values, scales = stepgemm.quantize_blocks(w)
    w[1] = normal(N, K, device=device)
    stepgemm.quantize_blocks(w[1], (values[1], scales[1]))
    assert_quantized((values, scales), w, BLOCK)


@pytest.mark.parametrize(
    "view",
    [lambda s: s[0], lambda s: s[0, 1:], lambda s: s[0, ::2], lambda s: s[0, :1], lambda s: s],
    ids=["matrix", "unaligned", "with gaps", "one row", "groups"],
)
def test_transpose_scales(view, device):
    scales = view(torch.rand(GROUPS, M, 3, device=device))
    transposed = stepgemm.transpose_scales(scales)
    assert torch.equal(transposed, scales)
    assert transposed.stride() == column_major(scales).stride()


@pytest.mark.parametrize(
    "quantize", [stepgemm.quantize_tokens, stepgemm.quantize_blocks, stepgemm.quantize_channels]
)
def test_bad_inputs(quantize, device):
    x = normal(N, K, device=device)
    with pytest.raises(TypeError, match="x is float64"):
        quantize(x.double())
    with pytest.raises(TypeError, match="out must be a pair"):
        quantize(x, out=x)
    with pytest.raises(ValueError, match="must be a matrix"):
        quantize(x[0])
    with pytest.raises(ValueError, match="multiple of 8"):
        quantize(x[:, :-1].contiguous())
