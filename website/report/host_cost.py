"""What the library's calls cost the host."""

from pathlib import Path

from report.errors import ReportError
from report.markdown import Row, table
from report.project import Project
from report.results import positive, read_document

COLUMNS = {"first_call_seconds": "First call, s", "microseconds": "Warm call, µs"}


def host_cost(project: Project, _page: Path, name: str) -> str:
    document = read_document(project.root / "results" / f"{name}.json", "stepgemm-host-cost")
    try:
        rows: list[Row] = [
            {"Call": call["name"]}
            | {
                title: f"{positive(call, field):.1f}"
                for field, title in COLUMNS.items()
                if field in call or field == "microseconds"
            }
            for call in document["calls"]
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise ReportError(f"results/{name}.json has bad 'calls': {error!r}") from error
    return table(rows, text_columns=1)
