"""The regions of the planted bugs."""

import json

import pytest

from report.errors import ReportError
from report.project import Project
from report.regions import generate


def case(bug, card, sanitizer, emulator):
    named = {"program": "a.cu", "mistake": "no __syncthreads"}
    return named | {"bug": bug, "card": card, "sanitizer": sanitizer, "emulator": emulator}


def region(root, cases, kind):
    (root / "results").mkdir()
    document = {"format": "stepgemm-scorecard", "version": 1, "cases": cases}
    (root / "results/scorecard.json").write_text(json.dumps(document))
    return generate(Project(root, ""), root / "README.md", kind)


CASES = [
    case(0, "the right result", ["initcheck"], ""),
    case(1, "the right result", [], "missing barrier"),
    case(2, "a hang", [], "deadlock"),
    case(3, "a wrong result", ["memcheck", "racecheck", "initcheck"], ""),
    case(4, "a hang", ["initcheck"], "deadlock"),
]


def test_the_table_has_a_row_for_each_bug_and_shows_misses(tmp_path):
    rows = region(tmp_path, CASES, "scorecard").splitlines()[2:]
    assert len(rows) == 4
    assert rows[0].endswith("no \\_\\_syncthreads | the right result | missed | missing barrier |")
    assert rows[2].endswith("| memcheck, racecheck | **missed** |")
    assert rows[3].endswith("| unclear | deadlock |")


def test_the_totals_keep_false_alarms_apart(tmp_path):
    assert region(tmp_path, CASES, "scorecard-totals") == (
        "Of 4 planted bugs, `emulate` named 3 and compute-sanitizer 1, with 1 more unclear. "
        "The card gave the right result for 1. "
        "Of the 1 correct programs, `emulate` blamed 0 and compute-sanitizer 1."
    )


@pytest.mark.parametrize("cases", [[], [{"bug": 1}], [case("1", "a hang", [], "")]])
def test_a_damaged_file_is_refused(tmp_path, cases):
    with pytest.raises(ReportError, match=r"scorecard\.json"):
        region(tmp_path, cases, "scorecard")
