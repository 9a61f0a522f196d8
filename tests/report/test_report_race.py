"""The regions of the library beside DeepGEMM."""

import pytest

from report.errors import ReportError


def row(suite, ours, *theirs, **fields):
    times = {"stepgemm": ours} | {f"peer{i}": time for i, time in enumerate(theirs)}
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
