"""The regions of the library beside its peers."""

import pytest

from report.errors import ReportError

PEERS = ["deep_gemm", "deep_gemm_dependent", "cublaslt"]


def row(suite, ours, *theirs, **fields):
    times = {"stepgemm": ours} | dict(zip(PEERS, theirs, strict=False))
    shape = {"m": 64, "n": 8, "k": 16, "groups": [], "expected_rows": 0}
    return {"suite": suite, "microseconds": times} | shape | fields


def test_the_peer_counts_with_its_better_time(sample, region):
    rows = [row("a", 10, 90, 80, groups=[3, 5], expected_rows=4), row("a", 10, 5), row("b", 1, 9)]
    sample.write("race", "race", {"rows": rows})
    assert region("race a").splitlines()[2:] == [
        "| 64x8x16, 8 rows in 2 groups | 4 | 10.0 | 80.0 | 8.00x |",
        "| 64x8x16 |  | 10.0 | 5.00 | 0.50x |",
        "| **Geometric mean** |  |  |  | 2.00x |",
    ]
    assert region("race-ratio b") == "9.00x"


def test_cublaslt_is_a_peer_of_its_own_where_it_ran(sample, region):
    sample.write("race", "race", {"rows": [row("a", 10, 20), row("a", 10, 80, 90, 5)]})
    assert region("race-ratio a") == "4.00x"
    assert region("race a").splitlines()[2:4] == [
        "| 64x8x16 | 10.0 | 20.0 |  | 2.00x |  |",
        "| 64x8x16 | 10.0 | 80.0 | 5.00 | 8.00x | 0.50x |",
    ]
    assert region("race-summary").splitlines()[2] == "| a | 2 | 4.00x | 0.50x | 1.00x | 0.50x |"
    with pytest.raises(ReportError, match="without a time of cublaslt"):
        region("race-ratio a cublaslt")


def test_a_layer_meets_its_fastest_peer_and_reading_is_none(sample, region):
    rows = [
        {"suite": "experts", "shape": shape, "microseconds": {"stepgemm": 10, "read": 1} | peers}
        for shape, peers in [
            ("1x128x128:1of2", {"sglang": 20, "alpha_moe": 30}),
            ("1x256x128:1of2", {"sglang": 90, "alpha_moe": 80}),
        ]
    ]
    sample.write("expert-race", "expert-race", {"rows": rows})
    assert region("expert-race-ratio experts") == "4.00x"
    assert region("expert-race-summary").endswith("| 1 token | 2 | 4.24x | 4.90x | 4.00x | 2.00x |")


def test_a_model_has_a_suite_for_each_kind_of_work(sample, region):
    rows = [
        {"work": "up", "m": 1, "n": 8, "k": 16, "microseconds": {"stepgemm": 2, "scaled_mm": 3}},
        {"work": "decode", "batch": 4, "tokens": 1024, "microseconds": {"stepgemm": 2, "bf16": 4}},
    ]
    sample.write("model", "model", {"rows": rows})
    assert region("model-ratio row_scales") == "1.50x"
    assert "| 4 x 1,024 tokens | 2.00 | 4.00 | 2.00x |" in region("model decode")


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (row("b", 1, 1), "no suite a"),
        (row("a", 0, 1), "positive"),
        (row("a", 1), "bad 'rows'"),
        (row("a", 1, 1, groups="3 5"), "must be a list"),
    ],
)
def test_a_damaged_file_is_refused(sample, region, bad, cause):
    sample.write("race", "race", {"rows": [bad]})
    with pytest.raises(ReportError, match=cause):
        region("race-ratio a")
