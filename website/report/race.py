"""The library beside other libraries, all through their public calls and in one run."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from report.errors import ReportError
from report.markdown import Row, brief, figure, table, times
from report.project import Project
from report.results import positive, read_document

OURS = "stepgemm"
CUBLASLT = "cublaslt"
READING = "read"
NAMES = {
    "deep_gemm": "DeepGEMM",
    CUBLASLT: "cuBLASLt",
    "alpha_moe": "Alpha-MoE",
    "sglang": "SGLang",
    "scaled_mm": "`_scaled_mm`",
    "bf16": "BF16",
    READING: "Reading",
}


@dataclass(frozen=True)
class Heat:
    suite: str
    shape: str
    ours: float
    theirs: dict[str, float]
    hint: int = 0

    def ratio(self, peer: str = "") -> float:
        """Our speed over that peer's, or else over the fastest one's."""
        others = [time for name, time in self.theirs.items() if name != READING]
        return (self.theirs[peer] if peer else min(others)) / self.ours


def read_heat(row: dict[str, Any], suite: str, shape: str) -> Heat:
    measured = {name: positive(row["microseconds"], name) for name in row["microseconds"]}
    ours = measured.pop(OURS)
    if "deep_gemm_dependent" in measured:
        measured["deep_gemm"] = min(measured["deep_gemm"], measured.pop("deep_gemm_dependent"))
    if not measured.keys() - {READING}:
        raise ValueError(f"{shape} has no peer")
    return Heat(suite, shape, ours, measured, row.get("expected_rows", 0))


def gemm_heat(row: dict[str, Any]) -> Heat:
    groups = ",".join(map(str, row["groups"]))
    shape = "{m}x{n}x{k}".format_map(row) + (f":{groups}" if groups else "")
    return read_heat(row, row["suite"], brief(shape))


def model_heat(row: dict[str, Any]) -> Heat:
    if "batch" in row:
        return read_heat(row, row["work"], "{batch:,} x {tokens:,} tokens".format_map(row))
    return read_heat(row, "row_scales", "{m}x{n}x{k}".format_map(row))


# Each file of results/, and how its rows are read.
RACES: dict[str, Callable[[dict[str, Any]], Heat]] = {
    "race": gemm_heat,
    "expert-race": lambda row: read_heat(row, row["suite"], row["shape"]),
    "model": model_heat,
}


def read_heats(project: Project, name: str, suite: str = "") -> list[Heat]:
    document = read_document(project.root / f"results/{name}.json", f"stepgemm-{name}")
    try:
        heats = [heat for heat in map(RACES[name], document["rows"]) if suite in ("", heat.suite)]
    except (KeyError, TypeError, ValueError) as error:
        raise ReportError(f"results/{name}.json has bad 'rows': {error!r}") from error
    if not heats:
        raise ReportError(f"results/{name}.json has no suite {suite}")
    return heats


def mean(heats: list[Heat], peer: str = "") -> str:
    if peer and any(peer not in heat.theirs for heat in heats):
        raise ReportError(f"the suite {heats[0].suite} has a shape without a time of {peer}")
    return times(geometric_mean(heat.ratio(peer) for heat in heats))


def peers_of(heats: list[Heat]) -> list[str]:
    return list(dict.fromkeys(peer for heat in heats for peer in heat.theirs))


def means(heats: list[Heat]) -> Row:
    """Against each peer, on the shapes that it ran."""
    return {
        f"vs {NAMES.get(peer, peer)}": mean([heat for heat in heats if peer in heat.theirs], peer)
        for peer in peers_of(heats)
        if peer != READING
    }


def ratio(name: str, project: Project, _page: Path, suite: str, peer: str = "") -> str:
    default = "deep_gemm" if name == "race" else ""
    return mean(read_heats(project, name, suite), peer or default)


def race(name: str, project: Project, _page: Path, suite: str) -> str:
    def ratios(heats: list[Heat]) -> Row:
        return {"vs the fastest": mean(heats)} if name == "expert-race" else means(heats)

    heats = read_heats(project, name, suite)
    rows = [
        {
            "Shape": heat.shape,
            "Hint": f"{heat.hint:,}" if heat.hint else "",
            "µs": figure(heat.ours),
        }
        | {f"{NAMES.get(peer, peer)} µs": figure(heat.theirs.get(peer)) for peer in peers_of(heats)}
        | dict.fromkeys(ratios(heats), "")
        | ratios([heat])
        for heat in heats
    ]
    return table([*rows, {"Shape": "**Geometric mean**"} | ratios(heats)], text_columns=1)


def summary(name: str, project: Project, _page: Path) -> str:
    """A line for each suite, and in the expert layer's own suite for each number of tokens."""
    lines: dict[str, list[Heat]] = {}
    for heat in read_heats(project, name):
        if heat.suite == "experts":
            tokens = int(heat.shape.partition("x")[0])
            lines.setdefault(f"{tokens:,} token{'s' * (tokens > 1)}", []).append(heat)
        else:
            lines.setdefault(heat.suite, []).append(heat)
    rows = [
        {"Suite": line, "Shapes": str(len(heats))}
        | means(heats)
        | {
            "vs the fastest of each": mean(heats),
            "At worst": times(min(heat.ratio() for heat in heats)),
        }
        for line, heats in lines.items()
    ]
    return table(rows, text_columns=1)
