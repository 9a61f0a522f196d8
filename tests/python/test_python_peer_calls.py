"""The calls that the benchmarks time. Our own stand-in takes DeepGEMM's place."""

from dataclasses import replace

import model_calls
import peer_calls
import pytest
import torch
from stepgemm import deep_gemm

GROUPS = {"masked": (3, 64), "contiguous": (3, 130), "k_grouped": (128, 256)}
FORMS = ["medium", "masked", "contiguous", "wgrad", "k_grouped", "bf16"]


def calls_of(suite):
    case = peer_calls.Case(suite, 128, 128, 256, GROUPS.get(suite, ()), 32)
    return peer_calls.SUITES[suite](case, deep_gemm)


@pytest.mark.parametrize("suite", FORMS)
def test_both_calls_compute_the_same(suite):
    assert peer_calls.difference(calls_of(suite)) < 1e-3


def test_a_call_that_does_nothing_is_noticed():
    assert peer_calls.difference(replace(calls_of("medium"), ours=lambda _: None)) == 1


def test_every_suite_can_be_read_and_masked_has_hints():
    suites = {name: list(peer_calls.read_suite(name)) for name in peer_calls.SUITES}
    assert all(suites.values())
    assert suites["masked"][0] == peer_calls.Case("masked", 1408, 4096, 7168, (1031,), 1024)


@pytest.mark.parametrize("decodes", [False, True])
def test_the_converted_transformer_follows_the_plain_one(decodes, device):
    sizes = model_calls.Sizes(hidden=128, inner=128, head=32, kv_heads=2, layers=2)
    with torch.device(device):
        assert 0 < model_calls.difference(model_calls.transformer(sizes, 2, 8, decodes)) < 0.05


def test_row_scales_mean_what_pytorch_s_do(cuda):
    with torch.device(cuda):
        assert model_calls.difference(model_calls.row_scales(16, 128, 256)) < 0.005
