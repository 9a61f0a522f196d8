"""The regions that show errors."""

from pathlib import Path
from typing import Any

from report.errors import ReportError
from report.markdown import Row, table, times
from report.project import Project


def growth_row(row: dict[str, Any]) -> Row:
    return {
        "Data": row["data"],
        "K": f"{row['k']:,}",
        "Error without promotion": f"{row['unpromoted']:#.3g}",
        "Error with promotion": f"{row['promoted']:#.3g}",
        "Ratio": times(row["unpromoted"] / row["promoted"]),
    }


def outlier_row(row: dict[str, Any]) -> Row:
    return {
        "Outlier magnitude": f"{row['magnitude']:,.10g}",
        "Error with per-tensor scales": f"{row['per_tensor']:#.3g}",
        "Error with block scales": f"{row['block']:#.3g}",
        "Ratio": times(row["per_tensor"] / row["block"]),
    }


def accuracy(project: Project, _page: Path, study: str) -> str:
    formats = {"growth": growth_row, "outliers": outlier_row}
    if study not in formats:
        raise ReportError(f"unknown study '{study}': use {' or '.join(formats)}")
    if not project.accuracy.get(study):
        raise ReportError(f"the accuracy file has no '{study}' rows")
    try:
        return table([formats[study](row) for row in project.accuracy[study]], text_columns=1)
    except (KeyError, TypeError, ValueError, ZeroDivisionError) as error:
        raise ReportError(f"the accuracy file has a bad '{study}' row: {error!r}") from error
