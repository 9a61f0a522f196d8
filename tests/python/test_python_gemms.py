"""The multiplications, their options and their errors."""

import pytest
import stepgemm
import torch
from products import (
    BLOCK,
    GROUPS,
    K,
    M,
    N,
    WithoutDlpack,
    assert_contiguous_product,
    assert_masked_product,
    assert_product,
    contiguous_layout,
    dequantized,
    integers,
    nans,
    normal,
    off_by_one,
    operands,
    with_token_scales,
)

both_kinds = pytest.mark.parametrize("kind", ["fp8", "bf16"])


@both_kinds
def test_gemm_returns_a_new_tensor_or_the_one_given(kind, device):
    a, b = operands(kind, (M, K), (N, K), device)
    d = stepgemm.gemm(a, b)
    assert (d.dtype, d.device.type) == (torch.bfloat16, device)
    assert_product(d, a, b)
    out = nans(M, N, device=device)
    assert stepgemm.gemm(a, b, out=out) is out
    assert torch.equal(out, d)


def test_gemm_adds_a_bias_and_keeps_fp32(device):
    a, b = operands("fp8", (M, K), (N, K), device)
    bias = torch.nn.Parameter(normal(N, device=device))
    with pytest.warns(stepgemm.LostGradientWarning):
        d = stepgemm.gemm(a, b, bias=bias, out_dtype=torch.float32)
    assert d.dtype == torch.float32
    assert not torch.equal(d, d.bfloat16().float())
    assert_product(d, a, b, plus=bias)


def test_gemm_takes_slices_and_writes_only_its_own(device):
    (values, scales), b = operands("fp8", (M + 4, K + BLOCK), (N, K), device)
    a = values[4:, BLOCK:], scales[4:, 1:]
    wide = nans(M, N + 16, device=device)
    assert_product(stepgemm.gemm(a, b, out=wide[:, 8:-8]), a, b)
    assert wide[:, :8].isnan().all() and wide[:, -8:].isnan().all()


def test_a_batch_invariant_row_does_not_depend_on_m(device):
    (values, scales), b = operands("fp8", (M, 16 * BLOCK), (N, 16 * BLOCK), device)
    options = {"batch_invariant": True, "out_dtype": torch.float32}
    whole = stepgemm.gemm((values, scales), b, **options)
    assert_product(whole, (values, scales), b)
    assert torch.equal(stepgemm.gemm((values[:1], scales[:1]), b, **options), whole[:1])


def test_gemm_without_rows(device):
    assert stepgemm.gemm(*operands("fp8", (0, K), (N, K), device)).shape == (0, N)


@both_kinds
def test_batched_gemm(kind, device):
    a, b = operands(kind, (GROUPS, M, K), (GROUPS, N, K), device)
    assert_product(stepgemm.batched_gemm(a, b), a, b)


def test_a_batch_s_results_may_lie_side_by_side(device):
    a, b = operands("bf16", (GROUPS, M, K), (GROUPS, N, K), device)
    out = nans(M, GROUPS, N, device=device).transpose(0, 1)
    assert_product(stepgemm.batched_gemm(a, b, out), a, b)


@both_kinds
def test_masked_gemm(kind, device):
    a, b = operands(kind, (GROUPS, M, K), (GROUPS, N, K), device)
    counts = integers([M, 0, 7], device)
    d = stepgemm.masked_gemm(a, b, counts, out=nans(GROUPS, M, N, device=device))
    assert_masked_product(d, a, b, counts)


@pytest.mark.parametrize("counts", [[250, 256], [257, 330], [0, 1], [384, 384]])
def test_a_masked_gemm_is_right_however_wrong_its_hint(counts, device):
    a, b = operands("fp8", (2, 384, 512), (2, 512, 512), device)
    counts = integers(counts, device)
    d = nans(2, 384, 512, device=device)
    stepgemm.masked_gemm(a, b, counts, out=d, expected_rows=256, sm_count=8)
    assert_masked_product(d, a, b, counts)


@both_kinds
def test_contiguous_gemm(kind, device):
    row_groups = contiguous_layout([70, 0, 3], 64, device)
    a, b = operands(kind, (len(row_groups), K), (GROUPS, N, K), device)
    d = stepgemm.contiguous_gemm(a, b, row_groups, alignment=64)
    assert_contiguous_product(d, a, b, row_groups)


@pytest.mark.parametrize("alignment", [2**30 + 64, 2**31 + 64])
def test_an_alignment_may_be_far_larger_than_m(alignment, device):
    row_groups = integers([GROUPS - 1] * M, device)
    a, b = operands("fp8", (M, K), (GROUPS, N, K), device)
    d = stepgemm.contiguous_gemm(a, b, row_groups, alignment=alignment)
    assert_contiguous_product(d, a, b, row_groups)


def test_weight_gradient_starts_from_zero_or_adds_to_out(device):
    a, b = with_token_scales(M, K, device=device), with_token_scales(N, K, device=device)
    assert_product(stepgemm.weight_gradient(a, b), a, b)
    before = normal(M, N, device=device, dtype=torch.float32)
    assert_product(stepgemm.weight_gradient(a, b, out=before.clone()), a, b, plus=before)


def test_grouped_weight_gradient(device):
    ks = [2 * BLOCK, 0, BLOCK]
    a, b = (with_token_scales(rows, sum(ks), device=device) for rows in (M, N))
    d = stepgemm.grouped_weight_gradient(a, b, integers(ks, device))
    groups = zip(d, dequantized(a).split(ks, dim=1), dequantized(b).split(ks, dim=1), strict=True)
    for group in groups:
        assert_product(*group)


def test_tensors_of_an_older_pytorch(device):
    a, b = operands("fp8", (M, K), (N, K), device)
    d = nans(M, N, device=device)
    stepgemm.gemm(*(tuple(map(WithoutDlpack, operand)) for operand in (a, b)), WithoutDlpack(d))
    assert_product(d, a, b)


@pytest.mark.parametrize(
    ("name", "spoil", "error", "message"),
    [
        ("a", lambda a: a.double(), TypeError, "a is float64"),
        ("a", lambda a: a.view(torch.float8_e5m2), TypeError, "a is float8_e5m2"),
        ("a", lambda a: None, TypeError, "a must be a torch.Tensor, not NoneType"),
        ("a", lambda a: a.to("meta"), ValueError, "a must be on cuda or cpu, not on meta"),
        ("a", lambda a: a.float().to_sparse(), TypeError, "a must be dense"),
        ("a", lambda a: a[None, None], ValueError, "a has 4 dimensions"),
        ("a", lambda a: a[0], ValueError, "rank 1"),
        ("a", lambda a: a.T.contiguous().T, ValueError, "row-major"),
        ("out", off_by_one, ValueError, "multiple of 16, got 2 past one: move it"),
        ("out", lambda out: out[:1].expand(M, N), ValueError, "row-major"),
        ("out", torch._neg_view, ValueError, "out is a negated view"),
        ("a", lambda a: torch.ones(M, K, dtype=torch.cfloat).conj(), TypeError, "a is complex64"),
        ("a", lambda a: torch.nested.as_nested_tensor(a.float()), TypeError, "not nested"),
        ("b", lambda b: b.bfloat16(), ValueError, "expected E4M3, got BF16"),
        ("b", lambda b: b[:, :BLOCK], ValueError, str(BLOCK)),
        ("a_scales", lambda scales: scales.contiguous(), ValueError, "transpose_scales"),
        ("a_scales", lambda scales: scales[:, :1], ValueError, "a scale for each 1x128"),
        ("b_scales", lambda scales: scales[:1], ValueError, "a scale for each 128x128"),
        ("b_scales", lambda scales: scales.double(), TypeError, "b's scales is float64"),
        ("bias", lambda _: torch.tensor(1.0), ValueError, "bias has 0 dimensions"),
        ("out", lambda out: out[:-1], ValueError, r"expected the shape \[50, 136\]"),
        ("out_dtype", lambda _: torch.float32, TypeError, "but out_dtype is torch.float32"),
        ("compiled_dims", lambda _: "nx", ValueError, "compiled_dims"),
        ("sm_count", lambda _: -1, ValueError, "-1"),
    ],
)
def test_a_bad_argument_is_named_and_nothing_is_written(name, spoil, error, message, device):
    a, b = operands("fp8", (M, K), (N, K), device)
    out = nans(M, N, device=device)
    given = {"a": a[0], "a_scales": a[1], "b": b[0], "b_scales": b[1], "out": out}
    given[name] = spoil(given.get(name))
    a, b = ((given.pop(each), given.pop(f"{each}_scales")) for each in "ab")
    with pytest.raises(error, match=message):
        stepgemm.gemm(a, b, **given)
    assert out.isnan().all()


def test_allocating_calls_name_what_is_no_tensor():
    with pytest.raises(TypeError, match=r"b must be a torch\.Tensor, not list"):
        stepgemm.gemm(normal(M, K, device="cpu"), [1, 2, 3])
    with pytest.raises(TypeError, match=r"out must be a torch\.Tensor, not list"):
        stepgemm.gemm(*operands("bf16", (M, K), (N, K), "cpu"), [], out_dtype=torch.float32)
