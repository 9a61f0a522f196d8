"""The calls of the benchmark against DeepGEMM, with our own stand-in as the peer."""

import importlib.util
from dataclasses import replace
from pathlib import Path

import pytest
from stepgemm import deep_gemm

FILE = Path(__file__).parents[2] / "library/benchmarks/peer_calls.py"
spec = importlib.util.spec_from_file_location("peer_calls", FILE)
peer_calls = importlib.util.module_from_spec(spec)
spec.loader.exec_module(peer_calls)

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
