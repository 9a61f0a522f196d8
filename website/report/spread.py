"""How much the ladder differs from one run to the next."""

from pathlib import Path

from report.errors import ReportError
from report.markdown import figure, percent, table
from report.project import Project
from report.results import read_groups

FOLDER = "results/repeats"


def spread(project: Project, _page: Path) -> str:
    paths = sorted((project.root / FOLDER).glob("*.json"))
    if not paths:
        raise ReportError(f"{FOLDER} has no result file")
    runs = [project.results.groups, *(read_groups(path, replaced=()) for path in paths)]
    rows = []
    for ladder in project.results.ladders():
        if not all(ladder.name in run for run in runs):
            raise ReportError(f"a file of {FOLDER} lacks the group '{ladder.name}'")
        for row in ladder.rows:
            speeds = [run[ladder.name].find(row.contender, row.shape).tflops for run in runs]
            farthest = max(abs(speed / row.tflops - 1) for speed in speeds)
            rows.append(
                {
                    "Shape": row.shape,
                    f"TFLOPS in {len(runs)} runs": project.title(row),
                    "Published": figure(row.tflops),
                    "Slowest": figure(min(speeds)),
                    "Fastest": figure(max(speeds)),
                    "Farthest": percent(farthest),
                }
            )
    return table(rows, text_columns=2)
