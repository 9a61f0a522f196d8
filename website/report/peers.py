"""Another library's times from a run of its own, which someone has kept as results/deepgemm.csv."""

import csv
from pathlib import Path

from report.errors import ReportError
from report.markdown import Row, brief, figure, table
from report.project import Project
from report.results import positive

FILE = "results/deepgemm.csv"
FORMATS = ("stepgemm-peer-times 1", "stepgemm-peer-times 2")
TIMES = {"deepgemm_us": "DeepGEMM µs", "cublaslt_us": "cuBLASLt µs", "read_us": "Reading B µs"}


def read_row(row: dict[str, str]) -> Row:
    groups = ",".join(row.get("groups", "").split())
    shape = "{m}x{n}x{k}".format_map(row) + (f":{groups}" if groups else "")
    us = {name: float(row[name]) for name in TIMES if row.get(name, "") != ""}
    return {"Suite": row["suite"], "Shape": brief(shape)} | {
        title: figure(positive(us, name)) if name in us else "" for name, title in TIMES.items()
    }


def peer_times(project: Project, _page: Path) -> str:
    path = project.root / FILE
    try:
        lines = path.read_text(encoding="utf-8").splitlines()
        notes = dict(line[2:].split(": ", 1) for line in lines if line.startswith("# "))
        if notes.get("format") not in FORMATS:
            raise ValueError(f"only the formats {' and '.join(FORMATS)} are known")
        rows = list(map(read_row, csv.DictReader(line for line in lines if line[:1] != "#")))
        return f"{table(rows, text_columns=2)}\n\n{notes['peer']} on {notes['card']}."
    except KeyError as error:
        raise ReportError(f"{path}: the field {error} is missing") from error
    except (AttributeError, IndexError, OSError, TypeError, ValueError) as error:
        raise ReportError(f"cannot read {path}: {error}") from error
