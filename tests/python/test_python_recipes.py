"""Scales by rows and for whole matrices, narrow scales, and FP16."""

import pytest
import stepgemm
import torch
from products import (
    GROUPS,
    K,
    M,
    N,
    assert_contiguous_product,
    assert_masked_product,
    assert_product,
    contiguous_layout,
    integers,
    nans,
    normal,
    operands,
    with_row_scales,
)
from programs import python

FP8 = torch.float8_e4m3fn


@pytest.mark.parametrize("one_of_a", [False, True])
@pytest.mark.parametrize("one_of_b", [False, True])
def test_a_scale_for_each_row_or_for_all(one_of_a, one_of_b, device):
    a = with_row_scales(M, K, device=device, shared=one_of_a)
    b = with_row_scales(N, K, device=device, shared=one_of_b)
    d = stepgemm.gemm(a, b)
    assert_product(d, a, b)
    # As checkpoints hold them: a list, or a bare number.
    assert torch.equal(stepgemm.gemm(*((x, scales.squeeze()) for x, scales in (a, b))), d)


@pytest.mark.parametrize(
    ("shape", "sm_count"),
    [((1, N, K), 0), ((20, 64, 4096), 0), ((250, 392, 656), 2), ((M, N, 64), 0)],
    ids=["one row", "K is split", "large ragged tiles", "one K block"],
)
def test_row_scales_come_before_the_bias(shape, sm_count, device):
    m, n, k = shape
    a, b = operands("rows", (m, k), (n, k), device)
    bias = normal(n, device=device)
    assert_product(stepgemm.gemm(a, b, bias=bias, sm_count=sm_count), a, b, plus=bias)


def test_row_scales_are_promoted(device):
    """Left in the tensor cores, whose sums have 13 bits, each later term would be dropped."""
    a, b = (torch.full((8, 4096), 1 / 64, device=device) for _ in range(2))
    a[:, 0] = b[:, 0] = 16
    one = torch.ones((), device=device)
    d = stepgemm.gemm(
        (a.to(FP8), one), (b.to(FP8), one), out_dtype=torch.float32, batch_invariant=True
    )
    assert (d >= 256 + (4096 - 128) / 64**2).all()


@pytest.mark.parametrize("shared", [False, True])
def test_row_scales_with_groups(shared, device):
    b = with_row_scales(GROUPS, N, K, device=device, shared=shared)
    a = with_row_scales(GROUPS, M, K, device=device, shared=shared)
    counts = integers([9, M, 0], device)
    d = stepgemm.masked_gemm(a, b, counts, nans(GROUPS, M, N, device=device))
    assert_masked_product(d, a, b, counts)
    row_groups = contiguous_layout([70, 0, 3], 128, device)
    a = with_row_scales(len(row_groups), K, device=device, shared=shared)
    assert_contiguous_product(stepgemm.contiguous_gemm(a, b, row_groups), a, b, row_groups)


def test_row_scales_of_a_batch_with_gaps(device):
    a, b = operands("rows", (2 * GROUPS, M, K), (2 * GROUPS, N, K), device)
    a, b = (tuple(part[::2] for part in operand) for operand in (a, b))
    assert_product(stepgemm.batched_gemm(a, b), a, b)


@pytest.mark.parametrize(
    ("a_shape", "b_shape", "message"),
    [
        ((M - 1, 1), (N, 1), "a scale for each row of A"),
        ((M, 1), (2, 1), "a scale for each row of B"),
        ((M, 1), (1, N), "a scale for each 1x128"),
        ((M, 1), (2, 3), "a scale for each 1x128"),
    ],
)
def test_scales_of_no_recipe_are_refused(a_shape, b_shape, message):
    (a, _), (b, _) = operands("rows", (M, K), (N, K), "cpu")
    with pytest.raises(ValueError, match=message):
        stepgemm.gemm((a, torch.ones(a_shape)), (b, torch.ones(b_shape)))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e8m0fnu])
@pytest.mark.parametrize("kind", ["fp8", "rows"])
def test_narrow_scales_mean_what_they_hold(kind, dtype, device):
    a, b = ((x, scales.to(dtype)) for x, scales in operands(kind, (M, K), (N, K), device))
    assert_product(stepgemm.gemm(a, b), *((x, scales.float()) for x, scales in (a, b)))


@pytest.mark.parametrize("m", [5, 250], ids=["few rows", "many"])
@pytest.mark.parametrize("kind", ["fp8", "rows", "bf16"])
def test_fp16_out_and_bias(kind, m, device):
    a, b = operands(kind, (m, K), (N, K), device)
    if kind == "bf16":
        a, b = (normal(rows, K, device=device, dtype=torch.float16) for rows in (m, N))
    bias = normal(N, device=device, dtype=torch.float16)
    d = stepgemm.gemm(a, b, bias=bias, sm_count=2 if m > 5 else 0)
    assert d.dtype == torch.float16
    assert_product(d, a, b, plus=bias)
    exact = stepgemm.gemm(a, b, bias=bias, sm_count=2 if m > 5 else 0, out_dtype=torch.float32)
    assert torch.equal(d, exact.half())


def test_fp16_in_a_group_that_ends_within_a_warp(device):
    a, b = operands("fp8", (GROUPS, M, K), (GROUPS, N, K), device)
    counts, d = integers([9, M, 0], device), nans(GROUPS, M, N, device=device, dtype=torch.float16)
    assert_masked_product(stepgemm.masked_gemm(a, b, counts, d), a, b, counts)


def test_the_two_formats_of_16_bits_do_not_mix():
    a, b = operands("bf16", (M, K), (N, K), "cpu")
    with pytest.raises(ValueError, match="BF16 or FP16, got both"):
        stepgemm.gemm(a, b, out_dtype=torch.float16)


@pytest.mark.parametrize("name", ["tokens", "blocks", "channels", "rows", "tensor"])
def test_fp16_is_quantized_as_its_values_are(name, device):
    x = normal(M, K, device=device, dtype=torch.float16)
    x[0], x[1, 0] = x[0] * 2**-16, 65504
    quantize = getattr(stepgemm, f"quantize_{name}")
    (values, scales), expected = quantize(x), quantize(x.float())
    assert torch.equal(values.view(torch.uint8), expected[0].view(torch.uint8))
    assert torch.equal(scales, expected[1])


@pytest.mark.parametrize("columns", [8, K, 8200], ids=["one chunk", "one sweep", "two rounds"])
@pytest.mark.parametrize("name", ["rows", "tensor"])
def test_quantizing_by_rows_or_whole(name, columns, device):
    x = (normal(5, columns + 8, device=device) * torch.arange(5, device=device)[:, None])[:, 8:]
    x[3, -1] = -100
    values, scales = getattr(stepgemm, f"quantize_{name}")(x)
    amax = x.double().abs().amax(1 if name == "rows" else (0, 1), keepdim=True)
    assert torch.equal(scales, (amax.float().clamp(min=1e-4).double() / 448).float())
    assert torch.equal(values.float(), (x.float() / scales).to(FP8).float())


def test_a_given_scale_saturates(device):
    x = torch.tensor([[1, -3, 224, 225, -1e6, 0, 0.5, 7]], device=device)
    values, scale = stepgemm.quantize_tensor(x, torch.tensor(0.5, device=device).bfloat16())
    assert values.float().tolist() == [[2, -6, 448, 448, -448, 0, 1, 14]]
    assert scale.tolist() == [[0.5]]
    with pytest.raises(ValueError, match="one number"):
        stepgemm.quantize_tensor(x, x)


def test_a_warm_up_compiles_the_kernel_of_a_variant(tmp_path):
    program = f"""
import pathlib, sys, stepgemm, torch
files = lambda: sorted(pathlib.Path(sys.argv[1]).rglob("*"))
stepgemm.warm_up([({M}, {N}, {K})], device="cpu", scaling=("rows", "tensor"))
before = files()
a, b = (torch.ones(rows, {K}).to(torch.float8_e4m3fn) for rows in ({M}, {N}))
stepgemm.gemm((a, torch.ones({M})), (b, torch.ones(1)))
print(len(before) > 0, files() == before)
"""
    assert python("-c", program, tmp_path, STEPGEMM_CACHE=str(tmp_path)) == "True True\n"
