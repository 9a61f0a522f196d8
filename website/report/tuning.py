"""The regions that set the selector's picks beside the times that `stepgemm tune` found."""

import csv
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from report.errors import ReportError
from report.markdown import brief, figure, percent, table, times
from report.pictures.sources import facts
from report.project import Project
from report.results import TUNING_FORMAT, positive, read_document

COLUMNS = ("contender", "blocks", "spilled_bytes", "screened", "final")


@dataclass(frozen=True)
class Configuration:
    contender: str
    blocks: int
    screened: float
    final: float | None

    @property
    def step(self) -> str:
        return self.contender.partition(":")[0]

    @property
    def constants(self) -> dict[str, str]:
        pins = self.contender.partition(":")[2].split(",")
        return {name: value for name, _, value in (pin.partition("=") for pin in pins if pin)}

    @property
    def microseconds(self) -> float:
        return self.final or self.screened


@dataclass(frozen=True)
class Sweep:
    configurations: list[Configuration]
    pick: Configuration
    best: Configuration

    @property
    def gap(self) -> float:
        return self.pick.microseconds / self.best.microseconds - 1


def read_configuration(values: list[Any]) -> Configuration:
    row = dict(zip(COLUMNS, values, strict=True))
    final = None if row["final"] is None else positive(row, "final")
    return Configuration(row["contender"], row["blocks"], positive(row, "screened"), final)


def read_configurations(sweep: dict[str, Any]) -> list[Configuration]:
    if failures := sweep.get("failures"):
        raise ValueError(f"{', '.join(failures)} at {sweep['shape']} did not pass its check")
    configurations = [read_configuration(values) for values in sweep["configurations"]]
    if not any(row.final for row in configurations):
        raise ValueError(f"nothing at {sweep['shape']} has a final time")
    return configurations


def read_file(project: Project, name: str) -> dict[str, list[Configuration]]:
    path = project.root / f"results/{name}.json"
    document = read_document(path, TUNING_FORMAT)
    try:
        if not document["sweeps"]:
            raise ValueError("it has no sweeps")
        return {sweep["shape"]: read_configurations(sweep) for sweep in document["sweeps"]}
    except KeyError as error:
        raise ReportError(f"{path}: the field {error} is missing") from error
    except (TypeError, ValueError) as error:
        raise ReportError(f"{path}: {error}") from error


def selectors_pick(project: Project, shape: str) -> str:
    """The selector is asked afresh, so that a refitted one is judged on the times that we have."""
    answer = facts(project, f"selector --step auto --shape {shape}")
    constants = sorted(answer["pick"]["constants"].items())
    return f"{answer['step']:02}:" + ",".join(f"{name}={value}" for name, value in constants)


def read_sweeps(project: Project, name: str, shapes: list[str]) -> dict[str, Sweep]:
    """Of these shapes, or else of all."""
    file = read_file(project, name)
    sweeps = {}
    for shape in shapes or file:
        if shape not in file:
            raise ReportError(f"results/{name}.json has no {shape}, only {', '.join(file)}")
        rows = {row.contender: row for row in file[shape]}
        if (pick := selectors_pick(project, shape)) not in rows:
            raise ReportError(f"results/{name}.json has no time for {pick}, the pick at {shape}")
        best = min((row for row in file[shape] if row.final), key=lambda row: row.microseconds)
        sweeps[shape] = Sweep(file[shape], rows[pick], best)
    return sweeps


def shapes_of(project: Project, suite: str) -> list[str]:
    if not suite:
        return []
    try:
        lines = (project.root / f"bench/shapes/{suite}.csv").read_text("utf-8").splitlines()
    except OSError as error:
        raise ReportError(f"cannot read the suite {suite}: {error}") from error
    rows = csv.DictReader(line for line in lines if not line.startswith("#"))
    return ["{m}x{n}x{k}".format_map(row) for row in rows]


def describe(row: Configuration, sweep: Sweep) -> str:
    """The step, the tile, and the other constants that the sweep varies within one tile."""

    def tile(other: Configuration) -> str:
        return "x".join(filter(None, map(other.constants.get, ("kBlockM", "kBlockN"))))

    alike = [c for c in sweep.configurations if (c.step, tile(c)) == (row.step, tile(row))]
    varied = [
        f"`{name}={value}`"
        for name, value in row.constants.items()
        if any(other.constants.get(name) != value for other in alike)
    ]
    return ", ".join(filter(None, [f"step {row.step}", tile(row), *varied]))


def tuning(project: Project, _page: Path, name: str, suite: str = "") -> str:
    sweeps = read_sweeps(project, name, shapes_of(project, suite))
    rows = [
        {
            "Shape": brief(shape),
            "Pick": describe(swept.pick, swept),
            "Best": "the pick" if swept.best is swept.pick else describe(swept.best, swept),
            "Pick µs": figure(swept.pick.microseconds),
            "Best µs": figure(swept.best.microseconds),
            "Gap": percent(swept.gap),
        }
        for shape, swept in sweeps.items()
    ]
    rows.append({"Shape": "**Mean**", "Gap": percent(fmean(s.gap for s in sweeps.values()))})
    return table(rows, text_columns=3)


def mean_gap(project: Project, _page: Path, name: str, suite: str = "") -> str:
    sweeps = read_sweeps(project, name, shapes_of(project, suite))
    return percent(fmean(swept.gap for swept in sweeps.values()))


def sweep(project: Project, _page: Path, name: str, shape: str, count: str = "") -> str:
    swept = read_sweeps(project, name, [shape])[shape]
    if count and not (count.isdecimal() and int(count) > 0):
        raise ReportError(f"the number of rows must be 1 or more, not '{count}'")
    ranked = sorted(swept.configurations, key=lambda row: (not row.final, row.microseconds))
    limit = int(count) if count else len(ranked)
    shown = [row for rank, row in enumerate(ranked) if rank < limit or row is swept.pick]
    names = sorted({name for row in shown for name in row.constants})
    rows = [
        {"Step": row.step + (" **(pick)**" if row is swept.pick else "")}
        | {f"`{name}`": row.constants.get(name, "") for name in names}
        | {
            "Blocks": f"{row.blocks:,}",
            "Screening µs": figure(row.screened),
            "Final µs": figure(row.final),
            "vs best": times(swept.best.microseconds / row.microseconds),
        }
        for row in shown
    ]
    return table(rows, text_columns=1)
