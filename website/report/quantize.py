"""The regions of step 20, whose speeds are in GB/s."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from report.errors import ReportError
from report.markdown import Row, figure, percent, table
from report.project import Project
from report.results import positive, read_document

FILE = "results/quantize.json"
KIB = 1024
BYTES_PER_MICROSECOND = 1000  # at 1 GB/s
HINT_NAMES = ("Plain", "`.nc.L1::no_allocate`", "And `L2::256B`")

Record = dict[str, Any]


def render(project: Project, field: str, make: Callable[[list[Record]], list[Row]]) -> list[Row]:
    document = read_document(project.root / FILE, "stepgemm-quantize")
    try:
        if any(record["passed"] is not True for record in document[field]):
            raise ValueError("a kernel did not pass its check")
        rows = make(document[field])
    except (KeyError, TypeError, ValueError) as error:
        raise ReportError(f"{FILE} has bad '{field}': {error!r}") from error
    if not rows:
        raise ReportError(f"{FILE} has no such '{field}'")
    return rows


def cast_row(record: Record) -> Row:
    own, memcpy, kernel = (
        positive(record, f"{prefix}microseconds") for prefix in ("", "memcpy_", "copy_kernel_")
    )
    size = positive(record, "bytes") / BYTES_PER_MICROSECOND
    return {
        "Matrix": record["matrix"],
        "Scale per": record["scaling"],
        "Constants": f"`{record['settings']}`" if record["settings"] else "",
        "µs": figure(own),
        "GB/s": figure(size / own),
        "memcpy GB/s": figure(size / memcpy),
        "Copy kernel GB/s": figure(size / kernel),
        "Of the faster copy": percent(min(memcpy, kernel) / own),
    }


def casts(project: Project, _page: Path, *constants: str) -> str:
    """The rows that pin one of these constants. Without any, those that pin none."""

    def make(records: list[Record]) -> list[Row]:
        wanted = constants or ("",)
        return [cast_row(row) for row in records if row["settings"].partition("=")[0] in wanted]

    return table(render(project, "casts", make), text_columns=3 if constants else 2)


def hot_table(project: Project, _page: Path) -> str:
    def make(records: list[Record]) -> list[Row]:
        sizes: dict[int, dict[int, float]] = {}
        for row in records:
            sizes.setdefault(row["table_bytes"], {})[row["hints"]] = positive(row, "microseconds")
        return [
            {"Table": f"{size // KIB} KiB"}
            | {f"{name}, µs": figure(times[hints]) for hints, name in enumerate(HINT_NAMES)}
            | {"Gain of all hints": percent(times[0] / times[len(HINT_NAMES) - 1] - 1)}
            for size, times in sizes.items()
        ]

    return table(render(project, "hot_table", make), text_columns=1)
