"""The regions that show what `stepgemm tune` found."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from report.errors import ReportError
from report.markdown import brief, figure, percent, table, times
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


def read_sweep(sweep: dict[str, Any]) -> Sweep:
    if failures := sweep.get("failures"):
        raise ValueError(f"{', '.join(failures)} at {sweep['shape']} did not pass its check")
    configurations = [read_configuration(values) for values in sweep["configurations"]]
    finalists = {row.contender: row for row in configurations if row.final}
    if sweep["pick"] not in finalists:
        raise ValueError(f"the pick at {sweep['shape']} has no final time")
    best = min(finalists.values(), key=lambda row: row.microseconds)
    return Sweep(configurations, finalists[sweep["pick"]], best)


def read_sweeps(project: Project, name: str) -> dict[str, Sweep]:
    path = project.root / f"results/{name}.json"
    document = read_document(path, TUNING_FORMAT)
    try:
        if not document["sweeps"]:
            raise ValueError("it has no sweeps")
        return {sweep["shape"]: read_sweep(sweep) for sweep in document["sweeps"]}
    except KeyError as error:
        raise ReportError(f"{path}: the field {error} is missing") from error
    except (TypeError, ValueError) as error:
        raise ReportError(f"{path}: {error}") from error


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


def tuning(project: Project, _page: Path, name: str) -> str:
    sweeps = read_sweeps(project, name)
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


def mean_gap(project: Project, _page: Path, name: str) -> str:
    return percent(fmean(swept.gap for swept in read_sweeps(project, name).values()))


def sweep(project: Project, _page: Path, name: str, shape: str, count: str = "") -> str:
    sweeps = read_sweeps(project, name)
    if shape not in sweeps:
        raise ReportError(f"results/{name}.json has no {shape}, only {', '.join(sweeps)}")
    if count and not (count.isdecimal() and int(count) > 0):
        raise ReportError(f"the number of rows must be 1 or more, not '{count}'")
    swept = sweeps[shape]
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
