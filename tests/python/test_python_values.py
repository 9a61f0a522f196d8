"""A wrong table of groups is refused: always on the CPU, and on a card on request."""

import pytest
import stepgemm
from products import BLOCK, GROUPS, K, M, N, integers, nans, operands, with_token_scales
from programs import python


def test_groups_off_their_alignment(device):
    row_groups = integers([0] * 64 + [1] * 64 + [2] * 64, device)
    a, b = operands("fp8", (192, K), (GROUPS, N, K), device)
    out = nans(192, N, device=device)
    with pytest.raises(ValueError, match=r"at row 64: .* alignment, 128 rows, got group 1 after 0"):
        stepgemm.contiguous_gemm(a, b, row_groups, out, sm_count=2, check_values=device == "cuda")
    assert out.isnan().all()


def test_groups_along_k_without_padding(device):
    a, b = (with_token_scales(rows, 2 * BLOCK, device=device) for rows in (M, N))
    ks = integers([100, 156], device)
    with pytest.raises(ValueError, match="the padding of group 0: expected zeros"):
        stepgemm.grouped_weight_gradient(a, b, ks, check_values=device == "cuda")


COUNT_ABOVE_M = """
import sys
from products import *
from stepgemm import deep_gemm

device = sys.argv[1]
a, b = operands("bf16", (GROUPS, M, K), (GROUPS, N, K), device)
d = nans(GROUPS, M, N, device=device)
try:
    deep_gemm.m_grouped_bf16_gemm_nt_masked(a, b, d, integers([7, M + 1, -1], device), M)
    assert_masked_product(d, a, b, integers([7, M, 0], device))
    print("clamped")
except ValueError as error:
    print(error)
"""
REFUSED = f"counts, for group 1: expected 0 to {M}, which is M, got {M + 1}"
MISSPELT = "STEPGEMM_CHECK_VALUES: expected 0, 1 or clamp, got 'yes'"


@pytest.mark.parametrize(
    ("setting", "on_the_cpu", "on_a_card"),
    [
        ("", REFUSED, "clamped"),
        ("1", REFUSED, REFUSED),
        ("clamp", "clamped", "clamped"),
        ("yes", MISSPELT, MISSPELT),
    ],
    ids=["unset", "1", "clamp", "misspelt"],
)
def test_the_variable_reaches_deep_gemm(setting, on_the_cpu, on_a_card, device):
    output = python("-c", COUNT_ABOVE_M, device, STEPGEMM_CHECK_VALUES=setting)
    assert output.strip() == (on_the_cpu if device == "cpu" else on_a_card)
