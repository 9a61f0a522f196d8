"""Where tensors lie: outputs that overlap something, and inputs that need a copy."""

import pytest
import stepgemm
import torch
from products import (
    BLOCK,
    GROUPS,
    K,
    M,
    N,
    assert_masked_product,
    assert_product,
    contiguous_layout,
    fp8,
    integers,
    nans,
    normal,
    off_by_one,
    operands,
    with_token_scales,
)
from stepgemm import deep_gemm
from torch.utils._pytree import tree_flatten, tree_map, tree_unflatten

GRADIENT = (1, 1, BLOCK)


def inside(host, tensor):
    """`tensor`'s values and strides, in the first bytes of `host`."""
    memory = host.view(-1).view(tensor.dtype)
    return memory.as_strided(tensor.shape, tensor.stride()).copy_(tensor)


def assert_refused(message, out, call, /, *arguments, **keywords):
    before = out.clone()
    with pytest.raises(ValueError, match=message):
        call(*arguments, **keywords)
    assert torch.equal(out.view(torch.uint8), before.contiguous().view(torch.uint8))


def every_call(device):
    """Functions of d and of inputs, with a d that has room for each of those inputs."""

    def row_major(*shape):
        return fp8(*shape, device=device, scale_rows=1)

    def sums(*shape):
        return torch.zeros(*shape, N, device=device)

    m = 96
    a, b = operands("fp8", (m, K), (N, K), device)
    batch = operands("fp8", (GROUPS, m, K), (GROUPS, N, K), device)
    rows = contiguous_layout([128, 128, 0], 128, device)
    experts = operands("fp8", (len(rows), K), (GROUPS, N, K), device)
    counts = integers([m, 0, 7], device)
    gradient = [with_token_scales(rows, 2 * BLOCK, device=device) for rows in (m, N)]
    flat = [(values.flatten(), scales) for values, scales in gradient]
    return {
        "gemm": (
            lambda d, a, b, bias: stepgemm.gemm(a, b, d, bias=bias),
            sums(m),
            (a, b, normal(N, device=device)),
        ),
        "batched_gemm": (lambda d, *x: stepgemm.batched_gemm(*x, d), sums(GROUPS, m), batch),
        "masked_gemm": (
            lambda d, *x: stepgemm.masked_gemm(*x, d),
            sums(GROUPS, m),
            (*batch, counts),
        ),
        "contiguous_gemm": (
            lambda d, *x: stepgemm.contiguous_gemm(*x, d),
            sums(len(rows)),
            (*experts, rows),
        ),
        "weight_gradient": (lambda d, *x: stepgemm.weight_gradient(*x, d), sums(m), gradient),
        "grouped_weight_gradient": (
            lambda d, *x: stepgemm.grouped_weight_gradient(*x, d),
            sums(2, m),
            (*gradient, integers([BLOCK, BLOCK], device)),
        ),
        "fp8_gemm_nt": (
            lambda d, a, b: deep_gemm.fp8_gemm_nt(a, b, d),
            sums(m),
            (row_major(m, K), (b[0], b[1].T.contiguous().T)),
        ),
        "fp8_gemm_nt with c": (lambda d, a, b: deep_gemm.fp8_gemm_nt(a, b, d, d), sums(m), (a, b)),
        "fp8_gemm_nt's gradient": (
            lambda d, a, b: deep_gemm.fp8_gemm_nt(a, b, d, None, GRADIENT, "n"),
            sums(m),
            (row_major(m, 2 * BLOCK), gradient[1]),
        ),
        "m_grouped_fp8_gemm_nt_masked": (
            lambda d, a, b, counts: deep_gemm.m_grouped_fp8_gemm_nt_masked(a, b, d, counts, m),
            sums(GROUPS, m),
            (row_major(GROUPS, m, K), batch[1], counts),
        ),
        # Only the empty group's d is overlapped.
        "k_grouped_fp8_gemm_nt_contiguous": (
            lambda d, a, b: deep_gemm.k_grouped_fp8_gemm_nt_contiguous(
                a, b, d, [0, 2 * BLOCK], compiled_dims="n"
            ),
            sums(2, m),
            flat,
        ),
    }


@pytest.mark.parametrize("name", every_call("cpu"))
def test_no_input_may_lie_in_d(name, device):
    call, d, inputs = every_call(device)[name]
    tensors, structure = tree_flatten(inputs)
    for i, tensor in enumerate(tensors):
        moved = [*tensors[:i], inside(d, tensor), *tensors[i + 1 :]]
        assert_refused("overlaps", d, call, d, *tree_unflatten(moved, structure))


def test_a_result_may_not_replace_its_input(device):
    y, w = operands("bf16", (M, N + 8), (N + 8, N + 8), device)
    assert_refused("D overlaps A", y, stepgemm.gemm, y, w, out=y)
    assert_refused("d overlaps a", y, deep_gemm.bf16_gemm_nt, y, w, y, y)

    wide = normal(M, N + 16, device=device)
    assert_refused("out overlaps a", wide, stepgemm.gemm, wide[:, 1:-7], w, out=wide[:, :-8])


def test_a_cast_may_not_write_into_its_input(device):
    x = normal(BLOCK, K, device=device)
    for quantize in stepgemm.quantize_tokens, stepgemm.quantize_blocks, stepgemm.quantize_channels:
        values, scales = quantize(x)
        assert_refused("overlaps the input", x, quantize, x, (inside(x, values), scales))
        assert_refused("overlaps the input", x, quantize, x, (values, inside(x, scales)))
        assert_refused("overlaps the output", values, quantize, x, (values, inside(values, scales)))
    for square in torch.rand(8, 8, device=device), torch.rand(2, 8, 8, device=device):
        assert_refused("overlaps", square, stepgemm.transpose_scales, square, square.mT)


def test_columns_of_one_tensor_do_not_overlap(device):
    fused, w = normal(M, K + 2 * N, device=device), normal(N, K, device=device)
    a, c, d = fused.split([K, N, N], dim=1)
    assert_product(stepgemm.gemm(a, w, out=d), a, w)
    deep_gemm.bf16_gemm_nt(a, w, d, c)
    assert_product(d, a, w, plus=c)


def test_c_is_all_of_d_or_none_of_it(device):
    a, b = with_token_scales(M, K, device=device), with_token_scales(N, K, device=device)
    tall = torch.ones(M + 1, N, device=device)
    d, options = tall[:M], (GRADIENT, "n")
    assert_refused("a part of c", tall, deep_gemm.fp8_gemm_nt, a, b, d, tall[1:], *options)
    deep_gemm.fp8_gemm_nt(a, b, d, tall[:M], *options)
    assert_product(d, a, b, plus=torch.ones_like(d))


@pytest.mark.parametrize("with_c", [False, True])
@pytest.mark.parametrize(
    ("n", "spoil", "dims", "message"),
    [
        (252, lambda d: d, "n", "N must be a positive multiple of 8"),
        (N, off_by_one, "n", "multiple of 16"),
        (N, lambda d: d.mT.contiguous().mT, "n", "row-major"),
        (N, lambda d: d[..., :1, :].expand_as(d), "n", "row-major"),
        (N, torch._neg_view, "n", "negated"),
        (N, lambda d: d, "nx", "compiled_dims"),
    ],
)
def test_a_refused_gradient_leaves_d_alone(n, spoil, dims, message, with_c, device):
    a, b = (fp8(rows, 2 * BLOCK, device=device, scale_rows=1) for rows in (M, n))
    flat = [(values.flatten(), scales) for values, scales in (a, b)]
    d = spoil(torch.full((2, M, n), 7.0, device=device))
    c = torch.ones(2, M, n, device=device) if with_c else [None]
    with pytest.raises(ValueError, match=message):
        deep_gemm.fp8_gemm_nt(a, b, d[0], c[0], GRADIENT, dims)
    with pytest.raises(ValueError, match=message):
        deep_gemm.k_grouped_fp8_gemm_nt_contiguous(
            *flat, d, [BLOCK, BLOCK], None, c if with_c else None, GRADIENT, dims
        )
    assert (d.abs() == 7).all()


def test_groups_along_k_need_a_d_each(device):
    a, b = (fp8(rows, 2 * BLOCK, device=device, scale_rows=1) for rows in (M, N))
    flat = [(values.flatten(), scales) for values, scales in (a, b)]
    d = torch.ones(M, N, device=device)
    call = deep_gemm.k_grouped_fp8_gemm_nt_contiguous
    assert_refused("overlaps another", d, call, *flat, d.expand(2, M, N), [BLOCK, BLOCK])


def with_odd_strides(tensor):
    strides = [2 * stride + 1 if stride > 1 else stride for stride in tensor.stride()]
    strides[0] = strides[0] if tensor.ndim > 1 else 3
    if tensor.ndim == 3:
        strides[0] *= 2
    return tensor.new_empty_strided(tensor.shape, strides).copy_(tensor)


def negated(tensor):
    """The same values, in memory that holds their opposites."""
    if tensor.dtype == torch.float8_e4m3fn:
        return tensor
    return torch._neg_view(tensor.new_empty_strided(tensor.shape, tensor.stride()).copy_(-tensor))


@pytest.mark.parametrize("move", [off_by_one, with_odd_strides, negated])
def test_inputs_are_copied_where_they_must_be(move, device):
    a, b = operands("fp8", (M, K), (N, K), device)
    bias = normal(N, device=device)
    moved, d = tree_map(move, (a, b)), nans(M, N, device=device)
    assert_product(stepgemm.gemm(*moved, bias=move(bias), out_dtype=torch.float32), a, b, plus=bias)
    deep_gemm.fp8_gemm_nt(*moved, d)
    assert_product(d, a, b)

    a, b = operands("bf16", (M, K), (N, K), device)
    assert_product(stepgemm.gemm(move(a), move(b)), a, b)

    a, b = with_token_scales(M, K, device=device), with_token_scales(N, K, device=device)
    assert_product(stepgemm.weight_gradient(*tree_map(move, (a, b))), a, b)

    a, b = operands("fp8", (GROUPS, M, K), (GROUPS, N, K), device)
    counts, d = integers([M, 0, 7], device), nans(GROUPS, M, N, device=device)
    stepgemm.masked_gemm(*tree_map(move, (a, b, counts)), d)
    assert_masked_product(d, a, b, counts)
