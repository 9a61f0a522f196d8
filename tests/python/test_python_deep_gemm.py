"""DeepGEMM's calls, with the layouts that its users pass."""

import importlib
from unittest import mock

import pytest
import torch
from products import (
    BLOCK,
    GROUPS,
    K,
    M,
    N,
    assert_contiguous_product,
    assert_masked_product,
    assert_product,
    contiguous_layout,
    dequantized,
    fp8,
    integers,
    nans,
    normal,
    operands,
    with_block_scales,
)
from stepgemm import deep_gemm

GRADIENT = (1, 1, BLOCK)


def row_major(*shape, device):
    return fp8(*shape, device=device, scale_rows=1)


@pytest.mark.parametrize("name", ["fp8_gemm_nt", "gemm_fp8_fp8_bf16_nt"])
def test_dense_from_its_own_casts(name, device):
    x, w = normal(M, K, device=device), normal(N, K, device=device)
    a, b = deep_gemm.per_token_cast_to_fp8(x, False), deep_gemm.per_block_cast_to_fp8(w, False)
    d = nans(M, N, device=device)
    assert getattr(deep_gemm, name)(a, b, d) is None
    assert_product(d, a, b)
    assert 0 < deep_gemm.testing.calc_diff(d, x.double() @ w.double().T) < 0.001


def test_either_layout_of_either_scales(device):
    a, (b, b_scales) = operands("fp8", (M, K), (N, K), device)
    assert deep_gemm.get_mn_major_tma_aligned_tensor(a[1]) is a[1]
    d = nans(M, N, device=device)
    deep_gemm.fp8_gemm_nt(a, [b, b_scales.T.contiguous().T], d, recipe=(1, BLOCK, BLOCK))
    assert_product(d, a, (b, b_scales))


def test_scales_in_the_right_layout_at_an_odd_address(device):
    (values, scales), b = operands("fp8", (M + 1, K), (N, K), device)
    a, d = (values[1:], scales[1:]), nans(M, N, device=device)
    deep_gemm.fp8_gemm_nt(a, b, d)
    assert_product(d, a, b)


@pytest.mark.filterwarnings("ignore::stepgemm.LostGradientWarning")
@pytest.mark.parametrize("addend", ["none", "d", "another"])
@pytest.mark.parametrize("kind", ["gradient", "bf16"])
def test_c_is_added(kind, addend, device):
    before = normal(M, N, device=device, dtype=torch.float32)
    d = before.clone() if addend == "d" else torch.full_like(before, torch.nan)
    c = {"none": None, "d": d, "another": before.requires_grad_()}[addend]
    if kind == "bf16":
        a, b = operands("bf16", (M, K), (N, K), device)
        deep_gemm.bf16_gemm_nt(a, b, d, c)
    else:
        a, b = row_major(M, K, device=device), row_major(N, K, device=device)
        deep_gemm.fp8_gemm_nt(a, b, d, c, GRADIENT, "n")
    assert_product(d, a, b, plus=None if c is None else before)
    assert not d.requires_grad


@pytest.mark.parametrize("shape", [(0, N, K), (M, 0, K), (M, N, 0)])
def test_empty_products(shape, device):
    m, n, k = shape
    a, b = row_major(m, k, device=device), with_block_scales(n, k, device=device)
    c, d = normal(m, n, device=device), nans(m, n, device=device)
    deep_gemm.fp8_gemm_nt(a, b, d)
    assert (d == 0).all()
    deep_gemm.fp8_gemm_nt(a, b, d, c)
    assert torch.equal(d, c)


@pytest.mark.parametrize(
    "name",
    [
        "m_grouped_fp8_gemm_nt_contiguous",
        "m_grouped_gemm_fp8_fp8_bf16_nt_contiguous",
        "m_grouped_bf16_gemm_nt_contiguous",
    ],
)
@pytest.mark.parametrize("counts", [[70, 0, 3], [0, 0, 0]])
def test_contiguous_at_the_alignment_set(name, counts, device, settings):
    deep_gemm.set_mk_alignment_for_contiguous_layout(64)
    m_indices = contiguous_layout(counts, deep_gemm.get_m_alignment_for_contiguous_layout(), device)
    a, b = operands("fp8" if "fp8" in name else "bf16", (len(m_indices), K), (GROUPS, N, K), device)
    d = nans(len(m_indices), N, device=device)
    getattr(deep_gemm, name)(a, b, d, m_indices=m_indices)
    assert len(m_indices) == (192 if any(counts) else 0)
    assert_contiguous_product(d, a, b, m_indices)


@pytest.mark.parametrize(
    "name",
    [
        "m_grouped_fp8_gemm_nt_masked",
        "m_grouped_gemm_fp8_fp8_bf16_nt_masked",
        "m_grouped_bf16_gemm_nt_masked",
    ],
)
def test_masked(name, device):
    a, b = operands("fp8" if "fp8" in name else "bf16", (GROUPS, M, K), (GROUPS, N, K), device)
    if "fp8" in name:
        a = a[0], a[1].contiguous()
    counts, d = integers([9, M, 0], device), nans(GROUPS, M, N, device=device)
    getattr(deep_gemm, name)(a, b, d, counts, M)
    assert_masked_product(d, a, b, counts)


@pytest.mark.parametrize("release", ["first", "2.1", "later"])
def test_groups_along_k(release, device):
    ks = [K, 0, BLOCK]
    groups = [[row_major(rows, k, device=device) for k in ks] for rows in (M, N)]
    a, b = (
        (torch.cat([values.flatten() for values, _ in each]), torch.cat([s for _, s in each], 1))
        for each in groups
    )
    c = normal(GROUPS, M, N, device=device, dtype=torch.float32)
    d = c.clone()
    if release == "first":
        a, b = ((values, scales.T.contiguous()) for values, scales in (a, b))
        deep_gemm.k_grouped_wgrad_gemm_fp8_fp8_fp32_nt(a, b, d, ks)
    elif release == "2.1":
        deep_gemm.k_grouped_fp8_gemm_nt_contiguous(a, b, d, ks, integers(ks, device), d)
    else:
        layout = {"ks_cpu": ks, "grouped_layout": integers(ks, device)}
        deep_gemm.k_grouped_fp8_gemm_nt_contiguous(a, b, d.fill_(torch.nan), c=c, **layout)
    for group in zip(d, *groups, c, strict=True):
        assert_product(*group)


def test_more_packed_groups_than_a_block_has_maps_are_one_launch(settings, device):
    deep_gemm.set_num_sms(2)
    ks = [BLOCK * blocks for blocks in (1, 1, 2, 0, 1, 3, 1, 1, 1, 1, 1, 1, 2)]
    groups = [[row_major(rows, k, device=device) for k in ks] for rows in (M, N)]
    a, b = (
        (torch.cat([values.flatten() for values, _ in each]), torch.cat([s for _, s in each], 1))
        for each in groups
    )
    d = torch.zeros(len(ks), M, N, device=device)
    launch = deep_gemm._gradients.packed_weight_gradient
    with mock.patch.object(deep_gemm._gradients, "packed_weight_gradient", wraps=launch) as spy:
        deep_gemm.k_grouped_fp8_gemm_nt_contiguous(a, b, d, ks, integers(ks, device), d)
    assert spy.call_count == 1
    for group in zip(d, *groups, strict=True):
        assert_product(*group)


def test_the_first_release_s_gradient_takes_scales_either_way(device):
    a, b = row_major(M, K, device=device), row_major(N, K, device=device)
    d = torch.ones(M, N, device=device)
    deep_gemm.wgrad_gemm_fp8_fp8_fp32_nt(a, (b[0], b[1].T.contiguous()), d)
    assert_product(d, a, b, plus=torch.ones_like(d))


def test_fewer_sms(device, settings):
    every = deep_gemm.get_num_sms()
    deep_gemm.set_num_sms(2)
    assert deep_gemm.get_num_sms() == 2
    a, b = operands("fp8", (M, K), (N, K), device)
    d = nans(M, N, device=device)
    deep_gemm.fp8_gemm_nt(a, b, d)
    assert_product(d, a, b)
    with pytest.raises(ValueError, match=f"from 0 to {every}"):
        deep_gemm.set_num_sms(every + 1)
    with pytest.raises(TypeError, match="float"):
        deep_gemm.set_num_sms(every / 2)
    assert deep_gemm.get_num_sms() == 2


@pytest.mark.parametrize("use_ue8m0", [False, True])
@pytest.mark.parametrize(
    ("name", "shape"), [("token", (256, 3)), ("channel", (2, K)), ("block", (2, 3))]
)
def test_casts(name, shape, use_ue8m0):
    x = normal(256, K, device="cpu", dtype=torch.float16)
    values, scales = getattr(deep_gemm.utils, f"per_{name}_cast_to_fp8")(x, use_ue8m0=use_ue8m0)
    assert scales.shape == shape and scales.is_contiguous() and values.is_contiguous()
    assert (torch.frexp(scales).mantissa == 0.5).all() == use_ue8m0
    assert 224 <= values.float().abs().max() <= 448
    if name == "channel":
        x, values, scales = x.T, values.T, scales.T
    torch.testing.assert_close(dequantized((values, scales)), x.double(), rtol=2**-4, atol=1e-4)


def test_small_helpers():
    powers = deep_gemm.ceil_to_ue8m0(torch.tensor([0.3, 0.5, -3.0, 4.0, 4.0001]))
    assert powers.tolist() == [0.5, 0.5, 4, 4, 8]
    x = torch.tensor([[448.0, 1], [-896, 2]])
    assert deep_gemm.per_custom_dims_cast_to_fp8(x, (0,), False)[1].tolist() == [1, 2]
    assert [deep_gemm.get_tma_aligned_size(9, size) for size in (1, 4)] == [16, 12]
    assert deep_gemm.testing.count_bytes(x, (x.half(), None)) == 24
    scales = torch.rand(GROUPS, M, 3)
    laid_out = deep_gemm.transform_sf_into_required_layout(
        scales, M, K, (1, 128, 128), GROUPS, True
    )
    assert torch.equal(laid_out, scales) and laid_out.stride() == (3 * 52, 1, 52)
    with pytest.raises(ValueError, match=r"shape \[3, 1, 3\]"):
        deep_gemm.transform_sf_into_required_layout(scales, M, K, (1, 128, 128), GROUPS, False)


@pytest.mark.parametrize(
    "path",
    [
        "utils.math.per_token_cast_to_fp8",
        "utils.layout.get_mn_major_tma_aligned_tensor",
        "utils.calc_diff",
        "testing.numeric.count_bytes",
        "jit_kernels.utils.get_col_major_tma_aligned_tensor",
    ],
)
def test_import_paths(path):
    module, name = path.rsplit(".", 1)
    assert getattr(importlib.import_module(f"stepgemm.deep_gemm.{module}"), name) is getattr(
        deep_gemm, name
    )


@pytest.mark.parametrize(
    "name",
    ["k_grouped_fp8_gemm_tn_contiguous", "fp4_gemm_nt", "fp8_paged_mqa_logits", "fp8_einsum"],
)
def test_a_known_name_says_that_it_is_not_supported(name):
    with pytest.raises(NotImplementedError, match=f"{name} is not supported"):
        getattr(deep_gemm, name)()


def test_an_unknown_name_is_missing():
    assert not hasattr(deep_gemm, "fp8_gem_nt")


def test_unsupported_arguments_say_so():
    a, b = operands("fp8", (M, K), (N, K), "cpu")
    d = nans(M, N, device="cpu")
    for message, arguments in {
        "MN-major b": {"b": (b[0].T.contiguous().T, b[1])},
        "FP4": {"b": (b[0].view(torch.int8), b[1])},
        "UE8M0": {"a": (a[0], a[1].int())},
        r"recipe \(1, 1, 32\)": {"recipe_a": (1, 32), "recipe_b": (1, 32)},
        "must be FP32": {"recipe": GRADIENT},
        "alpha": {"alpha": 2.0},
    }.items():
        with pytest.raises(NotImplementedError, match=message):
            deep_gemm.fp8_gemm_nt(**{"a": a, "b": b, "d": d} | arguments)
    assert d.isnan().all()


def test_a_gradient_with_block_scales_leaves_d_alone(device):
    a, b = row_major(M, K, device=device), with_block_scales(N, K, device=device)
    d = nans(M, N, device=device, dtype=torch.float32)
    with pytest.raises(ValueError, match="scale"):
        deep_gemm.fp8_gemm_nt(a, b, d, recipe=GRADIENT)
    assert d.isnan().all()
