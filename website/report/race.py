"""The library beside DeepGEMM, both through their public calls and in one run."""

from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from report.errors import ReportError
from report.markdown import Row, brief, figure, table, times
from report.project import Project
from report.results import positive, read_document

OURS = "stepgemm"


@dataclass(frozen=True)
class Heat:
    shape: str
    hint: int
    ours: float
    theirs: float


def read_heat(row: dict[str, Any]) -> Heat:
    groups = ",".join(map(str, row["groups"]))
    shape = f"{row['m']}x{row['n']}x{row['k']}" + (f":{groups}" if groups else "")
    measured = {name: positive(row["microseconds"], name) for name in row["microseconds"]}
    ours = measured.pop(OURS)
    return Heat(shape, row["expected_rows"], ours, min(measured.values()))


def read_heats(project: Project, suite: str) -> list[Heat]:
    document = read_document(project.root / "results/race.json", "stepgemm-race")
    try:
        heats = [read_heat(row) for row in document["rows"] if row["suite"] == suite]
    except (KeyError, TypeError, ValueError) as error:
        raise ReportError(f"results/race.json has bad 'rows': {error!r}") from error
    if not heats:
        raise ReportError(f"results/race.json has no suite {suite}")
    return heats


def ratio(project: Project, _page: Path, suite: str) -> str:
    return times(geometric_mean(heat.theirs / heat.ours for heat in read_heats(project, suite)))


def race(project: Project, page: Path, suite: str) -> str:
    rows: list[Row] = [
        {
            "Shape": brief(heat.shape),
            "Hint": f"{heat.hint:,}" if heat.hint else "",
            "µs": figure(heat.ours),
            "DeepGEMM µs": figure(heat.theirs),
            "vs DeepGEMM": times(heat.theirs / heat.ours),
        }
        for heat in read_heats(project, suite)
    ]
    rows.append({"Shape": "**Geometric mean**", "vs DeepGEMM": ratio(project, page, suite)})
    return table(rows, text_columns=1)
