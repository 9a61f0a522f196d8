"""The regions that quote DeepGEMM."""

import csv
from pathlib import Path

import pytest

from report.errors import ReportError
from report.peers import FILE, read_peer

ROOT = Path(__file__).parents[2]
TIMES = """# format: stepgemm-peer-times 1
# peer: DeepGEMM 0.1
# card: Other Card
suite,m,n,k,deepgemm_us,cublaslt_us
large,1,8,16,10,10
large,2,8,16,10,22.5
large,3,8,16,1,1000
"""


def test_each_ratio_is_to_the_cublaslt_of_its_own_run(sample, region):
    (sample.root / FILE).write_text(TIMES)
    table, note = region("peers large 07").split("\n\n")
    assert table.splitlines()[2:] == [
        "| 1x8x16 | 07 | 80.0 | 40.0 | 0.50x | 1.00x |",
        "| 2x8x16 | 07 | 20.0 | 160 | 8.00x | 2.25x |",
        "| **Geometric mean** |  | 40.0 | 80.0 | 2.00x | 1.50x |",
    ]
    assert "separate measurement: DeepGEMM 0.1 on Other Card" in note
    assert region("peer-ratio large") == "1.50x"
    assert region("peer-ratio large 2x8x16") == "2.25x"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("times 1", "times 3", "only the format"),
        ("large,2,", "large,4,", "no time for 2x8x16"),
        ("22.5", "0", "must be a positive number"),
        (",22.5", "", "cannot read"),
        ("# peer: DeepGEMM 0.1\n", "", "'peer' is missing"),
    ],
)
def test_a_bad_file_is_refused(sample, region, old, new, cause):
    (sample.root / FILE).write_text(TIMES.replace(old, new))
    with pytest.raises(ReportError, match=cause):
        region("peers large 07")


@pytest.mark.parametrize(("suite", "mean"), [("large", 1.124), ("medium", 1.03), ("decode", 1.23)])
def test_the_committed_times_cover_each_suite(suite, mean):
    rows = (ROOT / f"bench/shapes/{suite}.csv").read_text().splitlines()[1:]
    shapes = [row.replace(",", "x") for row in rows]
    assert read_peer(ROOT / FILE).ratio(shapes) == pytest.approx(mean, abs=0.005)


def test_grouped_times_are_corrected_for_the_card(sample, region):
    (sample.root / FILE).write_text(
        TIMES.partition("suite,")[0].replace("times 1", "times 2")
        + "suite,m,n,k,deepgemm_us,cublaslt_us,groups,read_us\n"
        + "large,4096,4096,4096,90,100,,\n"
        + "masked,5,8,16,80,,3 0 5,30\n"
        + "masked,5,8,16,10,,4,\n"
    )
    rows = [
        ("grouped-reference", "4096x4096x4096", "cublaslt_block", 40),
        ("masked", "5x8x16:3,0,5", "07", 200, {"gigabytes_per_second": 2500}),
        ("masked", "5x8x16:3,0,5", "cublaslt_block", 100),
        ("masked", "5x8x16:4", "07", 400, {"gigabytes_per_second": 10}),
        ("masked", "5x8x16:4", "cublaslt_block", 50),
    ]
    sample.add_results("h100-grouped", rows)
    table, note = region("grouped masked 07").split("\n\n")
    assert table.splitlines()[2:] == [
        "| 5x8x16, 8 rows in 3 groups | 40.0 | 200 | 2,500 | 160 | 30.0 | 2.00x | 4.00x |",
        "| 5x8x16, 4 rows in 1 group | 20.0 | 400 | 10.0 | 20.0 |  | 8.00x | 1.00x |",
        "| **Geometric mean** |  |  |  |  |  | 4.00x | 2.00x |",
    ]
    assert "multiplied by 2.000" in note
    assert region("grouped-ratio masked 07") == "2.00x"


def test_a_suite_may_have_its_own_reference_and_baseline(sample, region):
    (sample.root / FILE).write_text(
        TIMES.partition("suite,")[0].replace("times 1", "times 2")
        + "suite,m,n,k,deepgemm_us,cublaslt_us,groups,read_us\n"
        + "large,4096,4096,4096,90,100,,\n"
        + "wgrad,5,8,16,60,,,\n"
    )
    rows = [
        ("own-reference", "4096x4096x4096", "cublaslt_block", 40),
        ("wgrad", "5x8x16", "07", 200, {"baseline": "cublaslt_gradient"}),
        ("wgrad", "5x8x16", "cublaslt_gradient", 100),
    ]
    sample.add_results("h100-gradient", rows)
    table, note = region("grouped wgrad 07 own-reference").split("\n\n")
    assert table.splitlines()[2] == "| 5x8x16 | 40.0 | 200 | 120 | 2.00x | 3.00x |"
    assert "each group" not in note
    assert "reads B" not in note


@pytest.mark.parametrize("suite", ["contiguous", "masked", "k_grouped"])
def test_the_committed_times_cover_each_grouped_suite(suite):
    peer = read_peer(ROOT / FILE)
    lines = (ROOT / f"bench/shapes/{suite}.csv").read_text().splitlines()
    rows = list(csv.DictReader(line for line in lines if not line.startswith("#")))
    assert rows
    for row in rows:
        assert peer.time("{m}x{n}x{k}:{groups}".format_map(row).replace(" ", ",")) > 0
