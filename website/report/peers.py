"""The regions that set our speed beside DeepGEMM's, which was measured apart."""

import csv
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from report.errors import ReportError
from report.markdown import Row, figure, table, times
from report.project import Project
from report.results import Group, positive

FILE = "results/deepgemm.csv"
FORMATS = ("stepgemm-peer-times 1", "stepgemm-peer-times 2")
TIMES = ("deepgemm_us", "cublaslt_us", "read_us")


@dataclass(frozen=True)
class Peer:
    name: str
    card: str
    # For each shape, its columns that end in _us and are not empty.
    times: dict[str, dict[str, float]]

    def time(self, shape: str, column: str = "deepgemm_us") -> float:
        if column not in self.times.get(shape, {}):
            raise ReportError(f"{FILE} has no time for {shape}")
        return self.times[shape][column]

    def ratio(self, shapes: list[str]) -> float:
        """Its speed over that of cuBLASLt in its own run."""
        return geometric_mean(self.time(one, "cublaslt_us") / self.time(one) for one in shapes)


def read_peer(path: Path) -> Peer:
    try:
        lines = path.read_text(encoding="utf-8").splitlines()
        notes = dict(line[2:].split(": ", 1) for line in lines if line.startswith("# "))
        if notes.get("format") not in FORMATS:
            raise ValueError(f"only the formats {' and '.join(FORMATS)} are known")
        shapes = {}
        for row in csv.DictReader(line for line in lines if not line.startswith("#")):
            us = {name: float(row[name]) for name in row if name in TIMES and row[name] != ""}
            shape = "{m}x{n}x{k}".format_map(row)
            if groups := row.get("groups"):
                shape += ":" + ",".join(groups.split())
            shapes[shape] = {name: positive(us, name) for name in us}
        return Peer(notes["peer"], notes["card"], shapes)
    except KeyError as error:
        raise ReportError(f"{path}: the field {error} is missing") from error
    except (OSError, TypeError, ValueError) as error:
        raise ReportError(f"cannot read {path}: {error}") from error


def peer_row(group: Group, contender: str, peer: Peer, shapes: list[str]) -> Row:
    rows = [group.find(contender, shape) for shape in shapes]
    ours = geometric_mean(row.microseconds for row in rows)
    theirs = geometric_mean(group.find("cublaslt_block", shape).microseconds for shape in shapes)
    return {
        "stepgemm µs": figure(ours),
        "cuBLASLt µs": figure(theirs),
        "stepgemm vs cuBLASLt": times(theirs / ours),
        "DeepGEMM vs cuBLASLt": times(peer.ratio(shapes)),
    }


def peers(project: Project, _page: Path, name: str, contender: str = "auto") -> str:
    group = project.results.group(name)
    peer = read_peer(project.root / FILE)
    rows = [
        {"Shape": shape, "Step": f"{group.find(contender, shape).step or 0:02}"}
        | peer_row(group, contender, peer, [shape])
        for shape in group.shapes
    ]
    rows.append({"Shape": "**Geometric mean**"} | peer_row(group, contender, peer, group.shapes))
    note = (
        f"The last column is a separate measurement: {peer.name} on {peer.card}, against cuBLASLt"
        " in its own run."
    )
    return f"{table(rows, text_columns=2)}\n\n{note}"


def peer_ratio(project: Project, _page: Path, name: str, shape: str = "") -> str:
    shapes = [shape] if shape else project.results.group(name).shapes
    return times(read_peer(project.root / FILE).ratio(shapes))
