"""The regions that show the tuner's result file."""

import pytest

from report.errors import ReportError

WIDE = "12:kBlockM=128,kBlockN=256,kClusterBlocks=2,kStages=4"
ALONE = "12:kBlockM=128,kBlockN=256,kClusterBlocks=1,kStages=4"
NARROW = "12:kBlockM=128,kBlockN=112,kClusterBlocks=1,kStages=6"
SPLIT = "17:kSplits=4"


def sweeps():
    # The last row of the first screens below the best final time, and is still not the best.
    first = [[ALONE, 132, 0, 11, 11], [NARROW, 128, 0, 9, 10], [WIDE, 132, 0, 9.5, None]]
    second = [[SPLIT, 1024, 0, 5, 5], [WIDE, 2, 0, 20, 20]]
    return [
        {"shape": "256x8x16", "pick": ALONE, "configurations": first},
        {"shape": "1x8x16", "pick": SPLIT, "configurations": second},
    ]


@pytest.fixture(autouse=True)
def picks(sample, monkeypatch):
    sample.write("tuned", "tuning", {"sweeps": sweeps()})
    picks = {"256x8x16": ALONE, "1x8x16": SPLIT}
    monkeypatch.setattr("report.tuning.selectors_pick", lambda _, shape: picks[shape])
    return picks


def test_the_pick_is_that_of_the_present_selector(region, picks):
    picks["1x8x16"] = WIDE
    assert region("tuning-gap tuned") == "155.0%"
    picks["1x8x16"] = NARROW
    with pytest.raises(ReportError, match="has no time for 12:"):
        region("tuning-gap tuned")


def test_a_suite_keeps_only_its_shapes(sample, region):
    (sample.root / "bench/shapes").mkdir(parents=True)
    (sample.root / "bench/shapes/tall.csv").write_text("# a comment\nm,n,k\n256,8,16\n")
    assert region("tuning-gap tuned tall") == "10.0%"


def test_summary_sets_the_pick_beside_the_best_finalist(region):
    assert region("tuning tuned").splitlines()[2:] == [
        "| 256x8x16 | step 12, 128x256, `kClusterBlocks=1` | step 12, 128x112"
        " | 11.0 | 10.0 | 10.0% |",
        "| 1x8x16 | step 17 | the pick | 5.00 | 5.00 | 0.0% |",
        "| **Mean** |  |  |  |  | 5.0% |",
    ]
    assert region("tuning-gap tuned") == "5.0%"


def test_sweep_has_a_column_for_each_constant(region):
    header, _, *rows = region("sweep tuned 1x8x16").splitlines()
    assert header.startswith("| Step | `kBlockM` | `kBlockN` | `kClusterBlocks` | `kSplits` |")
    assert rows == [
        "| 17 **(pick)** |  |  |  | 4 |  | 1,024 | 5.00 | 5.00 | 1.00x |",
        "| 12 | 128 | 256 | 2 |  | 4 | 2 | 20.0 | 20.0 | 0.25x |",
    ]


def test_a_shortened_sweep_keeps_the_pick(region):
    rows = region("sweep tuned 256x8x16 1").splitlines()[2:]
    assert [row.split(" | ")[:3] for row in rows] == [
        ["| 12", "128", "112"],
        ["| 12 **(pick)**", "128", "256"],
    ]


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ("tuning absent", "cannot read"),
        ("tuning tuned absent", "cannot read the suite"),
        ("tuning h100", "is not a stepgemm-tuning file"),
        ("sweep tuned 2x8x16", "has no 2x8x16"),
        ("sweep tuned 1x8x16 0", "1 or more"),
    ],
)
def test_bad_requests(region, request_, cause):
    with pytest.raises(ReportError, match=cause):
        region(request_)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda file: file.clear(), "no sweeps"),
        (lambda file: file[0].update(failures={WIDE: "wrong"}), "did not pass"),
        (lambda file: file[0].update(configurations=[[WIDE, 1, 0, 9, None]]), "a final time"),
        (lambda file: file[0].pop("shape"), "'shape' is missing"),
        (lambda file: file[0]["configurations"].append([SPLIT, 1, 0, 0, None]), "positive"),
    ],
)
def test_bad_files(sample, region, edit, cause):
    file = sweeps()
    edit(file)
    sample.write("tuned", "tuning", {"sweeps": file})
    with pytest.raises(ReportError, match=cause):
        region("tuning-gap tuned")
