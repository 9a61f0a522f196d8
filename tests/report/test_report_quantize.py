"""The regions of step 20."""

import json

import pytest

from report.errors import ReportError
from report.project import Project
from report.regions import generate


def cast(settings, microseconds):
    return {
        "matrix": "8x16",
        "scaling": "token",
        "settings": settings,
        "passed": True,
        "bytes": 300_000,
        "microseconds": microseconds,
        "memcpy_microseconds": 0.12,
        "copy_kernel_microseconds": 0.1,
    }


def last_line(root, request, **fields):
    (root / "results").mkdir(exist_ok=True)
    document = {"format": "stepgemm-quantize", "version": 1} | fields
    (root / "results/quantize.json").write_text(json.dumps(document))
    return generate(Project(root, ""), root / "README.md", request).splitlines()[-1]


def test_a_cast_is_compared_with_the_faster_copy(tmp_path):
    casts = [cast("", 0.2), cast("kHints=0", 0.25), cast("kThreads=64", 1)]
    assert last_line(tmp_path, "casts", casts=casts) == (
        "| 8x16 | token | 0.20 | 1,500 | 2,500 | 3,000 | 50.0% |"
    )
    assert last_line(tmp_path, "casts kHints", casts=casts) == (
        "| 8x16 | token | `kHints=0` | 0.25 | 1,200 | 2,500 | 3,000 | 40.0% |"
    )


def test_the_hot_table_has_a_column_for_each_hint(tmp_path):
    rows = [
        {"table_bytes": 65536, "hints": hints, "passed": True, "microseconds": time}
        for hints, time in enumerate([110, 105, 100])
    ]
    line = last_line(tmp_path, "hot-table", hot_table=rows)
    assert line == "| 64 KiB | 110 | 105 | 100 | 10.0% |"


@pytest.mark.parametrize("casts", [[], [cast("", 0)], [cast("", 1) | {"passed": False}], [{}]])
def test_bad_rows_stop_the_report(tmp_path, casts):
    with pytest.raises(ReportError, match=r"quantize\.json"):
        last_line(tmp_path, "casts", casts=casts)
