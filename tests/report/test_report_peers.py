"""Peer times that a released version stored still open whole."""

import pytest

from report.errors import ReportError
from report.peers import FILE

NOTES = "# peer: DeepGEMM 0.1\n# card: Other Card\n"
FIRST = f"""# format: stepgemm-peer-times 1
{NOTES}suite,m,n,k,deepgemm_us,cublaslt_us
large,1,8,16,10,22.5
"""
SECOND = f"""# format: stepgemm-peer-times 2
{NOTES}suite,m,n,k,deepgemm_us,cublaslt_us,groups,read_us
large,1,8,16,90,100,,
masked,5,8,16,80,,3 0 5,30
"""


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (FIRST, ["| large | 1x8x16 | 10.0 | 22.5 |"]),
        (
            SECOND,
            [
                "| large | 1x8x16 | 90.0 | 100 |  |",
                "| masked | 5x8x16, 8 rows in 3 groups | 80.0 |  | 30.0 |",
            ],
        ),
    ],
)
def test_every_time_is_shown(sample, region, text, rows):
    (sample.root / FILE).write_text(text)
    table, note = region("peer-times").split("\n\n")
    assert table.splitlines()[2:] == rows
    assert note == "DeepGEMM 0.1 on Other Card."


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("times 1", "times 3", "only the format"),
        ("22.5", "0", "must be a positive number"),
        (",22.5", "", "cannot read"),
        ("# peer: DeepGEMM 0.1\n", "", "'peer' is missing"),
    ],
)
def test_a_bad_file_is_refused(sample, region, old, new, cause):
    (sample.root / FILE).write_text(FIRST.replace(old, new))
    with pytest.raises(ReportError, match=cause):
        region("peer-times")
