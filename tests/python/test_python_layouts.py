"""Transposed operands, groups by prefix sums, and zeros in the padding."""

import itertools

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
    transposed,
)
from programs import python

WHOLE_BOXES = 192  # of K, as a transposed B with groups needs


def lying(x, order):
    return transposed(x) if order == "t" else x


def calls_without_a_copy(call):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiler:
        result = call()
    assert "aten::copy_" not in [event.name for event in profiler.events()]
    return result


@pytest.mark.parametrize("orders", ["kt", "tk", "tt"])
@pytest.mark.parametrize(("m", "n", "sms"), [(24, N, 0), (264, 392, 2)], ids=["small", "large"])
def test_transposed_operands_are_read_where_they_lie(orders, m, n, sms, device):
    plain = operands("bf16", (m, K), (n, K), device)
    a, b = map(lying, plain, orders)
    d = calls_without_a_copy(lambda: stepgemm.gemm(a, b, sm_count=sms))
    assert_product(d, a, b)
    assert torch.equal(d, stepgemm.gemm(*plain, sm_count=sms))


@pytest.mark.parametrize("tokens", [1, 50, 272])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_weight_gradient_from_any_number_of_tokens(tokens, dtype, device):
    dy, x = (normal(tokens, width, device=device, dtype=dtype) for width in (264, N))
    before = normal(264, N, device=device, dtype=torch.float32)
    d = before.clone()
    calls_without_a_copy(lambda: stepgemm.weight_gradient(dy.T, x.T, d, sm_count=2))
    assert_product(d, dy.T, x.T, plus=before)


@pytest.mark.parametrize("orders", ["kk", "tt"])
def test_groups_along_k_in_16_bits(orders, device):
    a, b = map(lying, operands("bf16", (56, 384), (N, 384), device), orders)
    ks = integers([130, 0, 128], device)
    with pytest.raises(ValueError, match=r"padding of group 0.*in column 130"):
        stepgemm.grouped_weight_gradient(a, b, ks, check_values=True)
    a[:, 130:256] = 0
    d = stepgemm.grouped_weight_gradient(a, b, ks)
    for sums, columns in zip(d, [slice(130), slice(0), slice(256, 384)], strict=True):
        assert_product(sums, a[:, columns], b[:, columns])
    b[3, 200] = torch.inf
    with pytest.raises(ValueError, match="infinity in column 200"):
        stepgemm.grouped_weight_gradient(a, b, ks, check_values=True)


@pytest.mark.parametrize("k", [WHOLE_BOXES, K])
def test_a_nan_in_a_transposed_group_stays_there(k, device):
    row_groups = contiguous_layout([300, 0, 3], 128, device)
    a, b = operands("bf16", (len(row_groups), k), (GROUPS, 264, k), device)
    b[1] = torch.nan
    d = stepgemm.contiguous_gemm(a, transposed(b), row_groups, sm_count=2)
    assert_contiguous_product(d, a, b, row_groups)


def test_what_cannot_be_read_transposed_is_copied(device):
    a, b = operands("bf16", (M, K), (N, K), device)
    assert_product(stepgemm.gemm(transposed(a), b), a, b)
    a, b = operands("bf16", (GROUPS, 56, WHOLE_BOXES), (GROUPS, N, WHOLE_BOXES), device)
    counts, d = integers([9, 56, 0], device), nans(GROUPS, 56, N, device=device)
    stepgemm.masked_gemm(transposed(a), transposed(b), counts, d)
    assert_masked_product(d, a, b, counts)


def zero_padded(operand, row_groups):
    values = operand if isinstance(operand, torch.Tensor) else operand[0].view(torch.uint8)
    values[row_groups < 0] = 0
    return operand


def ends_of(counts, alignment, device):
    starts = itertools.accumulate((count + -count % alignment for count in counts), initial=0)
    return integers([start + count for start, count in zip(starts, counts, strict=False)], device)


@pytest.mark.parametrize("counts", [[200, 0, 17], [0, 0, 0], [0, 64, 1]])
@pytest.mark.parametrize(("kind", "alignment"), [("fp8", 128), ("bf16", 192), ("rows", 64)])
def test_prefix_sums_give_the_bits_of_row_indices(kind, alignment, counts, device):
    used = contiguous_layout(counts, alignment, device)
    row_groups = torch.nn.functional.pad(used, (0, 600 - len(used)), value=-1)
    a, b = operands(kind, (600, K), (GROUPS, N, K), device)
    a, ends = zero_padded(a, row_groups), ends_of(counts, alignment, device)
    options = {"alignment": alignment, "sm_count": 4, "zero_padding": True}

    by_rows = stepgemm.contiguous_gemm(a, b, row_groups, nans(600, N, device=device), **options)
    assert_contiguous_product(by_rows, a, b, row_groups)
    assert (by_rows[row_groups < 0] == 0).all()
    by_ends = stepgemm.prefix_sum_gemm(a, b, ends, nans(600, N, device=device), **options)
    assert torch.equal(by_ends[: len(used)], by_rows[: len(used)])
    assert by_ends[len(used) :].isnan().all()


def test_zeros_stop_at_the_edges_of_d(device):
    a, b = operands("fp8", (150, K), (GROUPS, N, K), device)
    room = nans(160, N + 8, device=device, dtype=torch.float32)
    # The second group ends where the first did, and the last one's padding is cut off.
    ends = integers([16, 16, 144], device)
    stepgemm.prefix_sum_gemm(a, b, ends, room[:150, :N], zero_padding=True, expected_rows=16)
    row_groups = contiguous_layout([16, 0, 16], 128, device)[:150]
    assert_contiguous_product(room[:150, :N], a, b, row_groups)
    assert (room[:150, :N][row_groups < 0] == 0).all()
    assert room[150:].isnan().all() and room[:, N:].isnan().all()


@pytest.mark.parametrize(
    ("ends", "group"), [([-1, 0, 0], 0), ([130, 20, 140], 1), ([0, 0, 151], 2)]
)
def test_wrong_ends_are_named(ends, group, device):
    a, b = operands("fp8", (150, K), (GROUPS, N, K), device)
    d = nans(150, N, device=device)
    with pytest.raises(ValueError, match=f"group_ends, for group {group}"):
        stepgemm.prefix_sum_gemm(a, b, integers(ends, device), d, check_values=True)
    assert d.isnan().all()


def test_unchecked_ends_never_lead_outside_the_tensors():
    """The emulator would report that."""
    program = f"""
import stepgemm, torch
from products import *
a, b = operands("fp8", (150, {K}), ({GROUPS}, {N}, {K}), "cpu")
for ends in [-5, 2**31 - 1, 7], [140, 20, -2**31]:
    d = stepgemm.prefix_sum_gemm(a, b, integers(ends, "cpu"), zero_padding=True)
    print(list(d.shape))
"""
    assert python("-c", program, STEPGEMM_CHECK_VALUES="clamp") == f"[150, {N}]\n" * 2
