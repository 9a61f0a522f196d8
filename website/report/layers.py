"""The regions of steps 22 to 24, whose times are those of a whole layer."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from report.errors import ReportError
from report.markdown import Row, figure, table, times
from report.project import Project
from report.results import positive, read_document

FILE = "results/layers.json"


@dataclass(frozen=True)
class LayerTime:
    microseconds: float
    launches: dict[str, float]


# For each shape, the time of each contender.
Layers = dict[str, dict[str, LayerTime]]


def read_time(row: dict[str, Any]) -> LayerTime:
    if row["passed"] is not True:
        raise ValueError(f"{row['contender']} at {row['shape']} did not pass its check")
    each = row.get("launches", {})
    return LayerTime(positive(row, "microseconds"), {name: positive(each, name) for name in each})


def read_layers(project: Project, group: str, only: str = "") -> Layers:
    """`only` is a shape, or a number of tokens."""
    document = read_document(project.root / FILE, "stepgemm-layers")
    found: Layers = {}
    try:
        for row in document["layers"]:
            if row["group"] == group and only in ("", row["shape"], tokens_of(row["shape"])):
                found.setdefault(row["shape"], {})[row["contender"]] = read_time(row)
    except (KeyError, TypeError, ValueError) as error:
        raise ReportError(f"{FILE} has bad 'layers': {error!r}") from error
    if not found:
        raise ReportError(f"{FILE} has no group '{group}'" + (f" with {only}" if only else ""))
    return found


def tokens_of(shape: str) -> str:
    return shape.partition("x")[0]


def gain(measured: Layers, first: str, second: str) -> str:
    try:
        pairs = [(each[first], each[second]) for each in measured.values()]
    except KeyError as error:
        raise ReportError(f"{FILE} has no time of {error} in this group") from error
    return times(geometric_mean(other.microseconds / one.microseconds for one, other in pairs))


def ratio(
    project: Project, _page: Path, group: str, first: str, second: str, only: str = ""
) -> str:
    return gain(read_layers(project, group, only), first, second)


def layers(project: Project, _page: Path, group: str) -> str:
    rows = [
        {"µs": shape} | {name: figure(time.microseconds) for name, time in each.items()}
        for shape, each in read_layers(project, group).items()
    ]
    return table(rows, text_columns=1)


def gains(project: Project, _page: Path, group: str) -> str:
    """Each contender over the one before it, for each number of tokens."""
    whole = read_layers(project, group)
    names = list(next(iter(whole.values())))

    def line(label: str, measured: Layers) -> Row:
        return {"Tokens": label} | {
            f"{new} over {old}": gain(measured, new, old) for old, new in pairwise(names)
        }

    counts = dict.fromkeys(map(tokens_of, whole))
    rows = [line(f"{int(count):,}", read_layers(project, group, count)) for count in counts]
    return table([*rows, line("**All**", whole)], text_columns=1)


def launches(project: Project, _page: Path, group: str, shape: str, *contenders: str) -> str:
    """Each launch timed alone, and the layer as a whole."""
    each = read_layers(project, group, shape).get(shape, {})
    if not contenders or not each.keys() >= set(contenders):
        raise ReportError(f"name contenders of {shape} in '{group}': {', '.join(each)}")
    rows = [
        {f"µs at {shape}": name}
        | {launch: figure(time) for launch, time in each[name].launches.items()}
        | {"The layer": figure(each[name].microseconds)}
        for name in contenders
    ]
    columns = sorted({key: "" for row in rows for key in row}, key=lambda key: key == "The layer")
    return table([dict.fromkeys(columns, "") | row for row in rows], text_columns=1)
