"""What vLLM, SGLang and torchao ask of DeepGEMM, replayed, and the helpers of its own tests."""

import os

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
    column_major,
    contiguous_layout,
    fp8,
    integers,
    nans,
    normal,
    operands,
    with_block_scales,
)
from programs import python
from stepgemm import deep_gemm
from stepgemm.deep_gemm.testing.bench import times_by_name

COUNTS = [70, 0, 3]


def row_major(*shape, device):
    return fp8(*shape, device=device, scale_rows=1)


def test_vllm_s_linear_layer(device):
    (a, scales), (w, w_scales) = (
        row_major(M + 9, K, device=device),
        with_block_scales(N, K, device=device),
    )
    w_scales = deep_gemm.transform_sf_into_required_layout(
        sf=w_scales[None],
        mn=N,
        k=K,
        recipe=(1, BLOCK, BLOCK),
        num_groups=1,
        is_sfa=False,
        disable_ue8m0_cast=True,
    )[0]
    for a_scales in scales[:M], column_major(scales[:M]):
        d = nans(M, N, device=device)
        deep_gemm.fp8_gemm_nt((a[:M], a_scales), (w, w_scales), d, disable_ue8m0_cast=True)
        assert_product(d, (a[:M], a_scales), (w, w_scales))


@pytest.mark.parametrize(
    "keywords",
    [
        {"disable_ue8m0_cast": True, "use_psum_layout": True},
        {"use_psum_layout": True, "expected_m_for_psum_layout": 20},
        {"recipe": None, "use_psum_layout": False, "ensure_zero_padding": False},
        {"recipe_a": (1, BLOCK), "recipe_b": (BLOCK, BLOCK), "disable_ue8m0_cast": True},
    ],
    ids=["vllm", "with a hint", "deep_gemm's tests", "torchao"],
)
def test_contiguous_experts(keywords, device):
    row_groups = contiguous_layout(COUNTS, BLOCK, device)
    a, b = (
        row_major(len(row_groups), K, device=device),
        with_block_scales(GROUPS, N, K, device=device),
    )
    a[0].view(torch.uint8)[row_groups < 0] = 0
    table = integers([70, 128, 131], device) if keywords.get("use_psum_layout") else row_groups
    d = nans(len(row_groups), N, device=device)
    deep_gemm.m_grouped_fp8_gemm_nt_contiguous(a, b, d, table, **keywords)
    assert_contiguous_product(d, a, b, row_groups)
    assert (d[row_groups < 0] == 0).all()


def test_masked_experts_by_the_old_name_and_by_keywords(device):
    (values, scales), b = operands("fp8", (GROUPS, M, K), (GROUPS, N, K), device)
    a, counts = (values, scales.mT.contiguous().mT), integers([9, M, 0], device)
    d = nans(GROUPS, M, N, device=device)
    deep_gemm.fp8_m_grouped_gemm_nt_masked(a, b, d, masked_m=counts, expected_m=20)
    assert_masked_product(d, a, b, counts)


def test_torchao_s_gradient_starts_from_other_zeros(device):
    ks = [BLOCK, 2 * BLOCK]
    groups = [[row_major(rows, k, device=device) for k in ks] for rows in (M, N)]
    a, b = (
        (torch.cat([values.flatten() for values, _ in each]), torch.cat([s for _, s in each], 1))
        for each in groups
    )
    d = nans(2, M, N, device=device, dtype=torch.float32)
    zeros, table = torch.zeros_like(d), integers(ks, device)
    deep_gemm.k_grouped_fp8_gemm_nt_contiguous(a, b, d, ks, table, zeros, recipe=(1, 1, BLOCK))
    for group in zip(d, *groups, strict=True):
        assert_product(*group)


@pytest.mark.parametrize("order", ["nt", "nn", "tn", "tt"])
@pytest.mark.parametrize("library", ["bf16", "cublaslt"])
def test_every_order_of_bf16(library, order, device):
    a, b = operands("bf16", (56, K), (N, K), device)
    given = a.T.contiguous() if order[0] == "t" else a, b.T.contiguous() if order[1] == "n" else b
    c = normal(56, N, device=device, dtype=torch.float32)
    d = c.clone()
    getattr(deep_gemm, f"{library}_gemm_{order}")(*given, d, c=d)
    assert_product(d, a, b, plus=c)


def test_sglang_s_nn_call_has_a_k_major_b(device):
    a, b = operands("bf16", (M, K), (N, K), device)
    d = nans(M, N, device=device)
    deep_gemm.bf16_gemm_nn(a, b.T, d)
    assert_product(d, a, b)


@pytest.mark.parametrize("addend", ["none", "d", "another"])
def test_bf16_groups_along_k(addend, device):
    ks = [256, 0, 128]
    a, b = normal(384, 56, device=device), normal(384, N, device=device)
    before = normal(GROUPS, 56, N, device=device, dtype=torch.float32)
    d = before.clone() if addend == "d" else torch.full_like(before, torch.nan)
    c = {"none": None, "d": d, "another": before}[addend]
    deep_gemm.k_grouped_bf16_gemm_tn_contiguous(a, b, d, ks, integers(ks, device), c)
    for sums, of_a, of_b, start in zip(d, a.split(ks), b.split(ks), before, strict=True):
        assert_product(sums, of_a.T, of_b.T, plus=None if c is None else start)
    with pytest.raises(ValueError, match="multiple of 128"):
        deep_gemm.k_grouped_bf16_gemm_tn_contiguous(a, b, d, [320, 0, 64], integers(ks, device), c)


@pytest.mark.parametrize("names_recipes", [False, True])
def test_rows_do_not_depend_on_the_batch_unless_that_is_allowed(names_recipes, device, settings):
    (a, a_scales), b = operands("fp8", (160, 7168), (64, 7168), device)
    recipes = {"recipe_a": (1, BLOCK), "recipe_b": (BLOCK, BLOCK)} if names_recipes else {}

    def first_rows(m):
        d = nans(m, 64, device=device, dtype=torch.float32)
        deep_gemm.fp8_gemm_nt((a[:m], a_scales[:m]), b, d, **recipes)
        return d[:8]

    assert deep_gemm.get_deterministic_algorithms()
    invariant = first_rows(8)
    assert torch.equal(invariant, first_rows(160))
    deep_gemm.use_deterministic_algorithms(False)
    assert not torch.equal(invariant, first_rows(8))


def test_a_variable_allows_splitting_too():
    program = "import stepgemm; print(stepgemm.deep_gemm.get_deterministic_algorithms())"
    assert python("-c", program, STEPGEMM_BATCH_INVARIANT="0") == "False\n"


def test_harmless_settings_work(settings):
    for enabled in True, False:
        deep_gemm.set_pdl(enabled)
        assert deep_gemm.get_pdl() is enabled
    deep_gemm.set_tc_util(80)
    assert deep_gemm.get_tc_util() == 80
    deep_gemm.set_block_size_multiple_of((2, 2))
    deep_gemm.set_ignore_compile_dims(True)
    (a, b), d = operands("fp8", (M, K), (N, K), "cpu"), nans(M, N, device="cpu")
    deep_gemm.fp8_gemm_nt(a, b, d)
    assert_product(d, a, b)
    alignment = deep_gemm.get_theoretical_mk_alignment_for_contiguous_layout
    assert alignment(20) == alignment(20, GROUPS) == BLOCK


def test_names_that_engines_probe_are_absent():
    probed = """
        fp8_mqa_logits fp8_paged_mqa_logits fp8_fp4_mqa_logits fp8_fp4_paged_mqa_logits
        get_paged_mqa_logits_metadata fp8_einsum tf32_hc_prenorm_gemm fp8_mega_moe
        mega_moe_pre_dispatch_sm90 get_symm_buffer_for_sm90_mega_moe bf16_mega_gate mega_mhc
        get_compile_mode set_compile_mode
    """
    assert [name for name in probed.split() if hasattr(deep_gemm, name)] == []


def test_packed_scales():
    powers = torch.arange(GROUPS * 5 * 6).view(GROUPS, 5, 6) - 40
    words = deep_gemm.get_mn_major_tma_aligned_packed_ue8m0_tensor(2.0**powers)
    assert (words.dtype, words.shape, words.stride()) == (torch.int32, (GROUPS, 5, 2), (16, 1, 8))
    codes = words.contiguous().view(torch.uint8)
    assert torch.equal(codes[..., :6], (powers + 127).byte()) and (codes[..., 6:] == 0).all()
    assert torch.equal(deep_gemm.unpack_ue8m0_from_int(words)[..., :6], 2.0**powers)
    assert deep_gemm.pack_ue8m0_to_int(torch.tensor([1, 3, 2, 0.5])).item() == 0x7E80FF7F

    ks = [5 * BLOCK, 0, BLOCK]
    along_k = deep_gemm.get_k_grouped_mn_major_tma_aligned_packed_ue8m0_tensor(
        2.0 ** torch.arange(6.0)[:, None], integers(ks, "cpu"), ks, BLOCK, BLOCK
    )
    assert along_k.view(torch.uint8).tolist() == [
        [127, 128, 129, 130],
        [131, 0, 0, 0],
        [132, 0, 0, 0],
    ]


def test_the_helpers_of_tests(monkeypatch):
    testing, x = deep_gemm.testing, torch.tensor([[1.0, 0.0]])
    assert testing.calc_diff(x, -x).item() == 2 and testing.calc_diff(0 * x, 0 * x) == 0.0
    testing.assert_bitwise_equal(x, x.clone())
    with pytest.raises(AssertionError, match=r"1 values differ, the first at \[0, 1\]"):
        testing.assert_bitwise_equal(x, torch.tensor([[1.0, -0.0]]))
    seen = []
    monkeypatch.setenv("HIDDEN", "1")
    for holds in False, True:
        look = testing.ignore_env("HIDDEN", holds.__bool__)(
            lambda: seen.append(os.getenv("HIDDEN"))
        )
        testing.test_filter(lambda: True)(look)()
        testing.test_filter(lambda: False)(look)()
    assert seen == ["1", None] and os.environ["HIDDEN"] == "1"


def test_kernels_are_found_by_name_or_else_all_count():
    kernels = {"nvjet_128": 4.0, "reduce_k": 1.0, "gemm": 2.0}
    assert times_by_name(kernels, ["nvjet", "gemv", "reduce"]) == (4, 0, 1)
    assert times_by_name(kernels, ["bf16_gemm", "other"]) == (7, 0)


def test_the_timers_return_seconds(cuda):
    (a, b), d = operands("fp8", (M, K), (N, K), cuda), nans(M, N, device=cuda)

    def call():
        deep_gemm.fp8_gemm_nt(a, b, d)

    assert deep_gemm.testing.bench(call) > 0
    assert deep_gemm.testing.bench_kineto(call, "gemm_") > 0
    assert len(deep_gemm.testing.bench_kineto(call, ("gemm", "other"))) == 2
