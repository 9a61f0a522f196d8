"""Reads the result files that `stepgemm` writes."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from report.errors import ReportError

VERSION = 1
CUBLASLT_NAMES = {
    "cublaslt_tensor": "cuBLASLt, per-tensor scales",
    "cublaslt_block": "cuBLASLt, block scales",
    "cublaslt_fast": "cuBLASLt, per-tensor scales, fast accumulation",
}


@dataclass(frozen=True)
class Measurement:
    shape: str
    contender: str
    step: int | None
    baseline: str | None
    constants: dict[str, int]
    blocks: int | None
    microseconds: float
    tflops: float
    sustained_tflops: float | None

    @property
    def pins(self) -> list[str]:
        """The constants that the contender fixes, such as "kStages=2"."""
        _, _, pins = self.contender.partition(":")
        return pins.split(",") if pins else []

    def speed(self, sustained: bool) -> float:
        if not sustained:
            return self.tflops
        if self.sustained_tflops is None:
            raise ReportError(f"{self.contender} has no sustained figure at {self.shape}")
        return self.sustained_tflops


@dataclass(frozen=True)
class Group:
    """Measurements that were timed together, in the file's order."""

    name: str
    rows: list[Measurement]

    @property
    def shapes(self) -> list[str]:
        return list(dict.fromkeys(row.shape for row in self.rows))

    @property
    def has_sustained(self) -> bool:
        return any(row.sustained_tflops is not None for row in self.rows)

    def at(self, shape: str) -> list[Measurement]:
        return [row for row in self.rows if row.shape == shape]

    def find(self, contender: str, shape: str) -> Measurement:
        for row in self.at(shape):
            if canonical(row.contender) == canonical(contender):
                return row
        known = ", ".join(f"{row.contender} at {row.shape}" for row in self.rows)
        raise ReportError(f"group '{self.name}' has no {contender} at {shape}; it has {known}")

    def baseline(self, row: Measurement) -> Measurement:
        """cuBLASLt with the row's recipe, on the row's shape."""
        return self.find(row.baseline or row.contender, row.shape)

    def mean_speed(self, contender: str, shapes: list[str], sustained: bool = False) -> float:
        return geometric_mean(self.find(contender, shape).speed(sustained) for shape in shapes)

    def ratio(self, first: str, second: str, shapes: list[str], sustained: bool = False) -> float:
        speeds = [self.mean_speed(contender, shapes, sustained) for contender in (first, second)]
        return speeds[0] / speeds[1]


@dataclass(frozen=True)
class Results:
    environment: dict[str, Any]
    groups: dict[str, Group]

    def group(self, name: str) -> Group:
        if name not in self.groups:
            raise ReportError(f"the results have no group '{name}', only {', '.join(self.groups)}")
        return self.groups[name]

    def ladder(self) -> Group:
        """The steps in order, and then cuBLASLt, on one shape."""
        group = self.group("ladder")
        if len(group.shapes) != 1:
            raise ReportError(f"group 'ladder' must have one shape, not {', '.join(group.shapes)}")
        rows = [row for row in group.rows if not row.pins]
        return Group(group.name, sorted(rows, key=lambda row: row.step or math.inf))


def canonical(contender: str) -> tuple[str, frozenset[str]]:
    """Makes "5:kB=2,kA=1" equal to "05:kA=1,kB=2"."""
    step, _, pins = contender.partition(":")
    return step.lstrip("0"), frozenset(pins.split(","))


def read_document(path: Path, expected_format: str) -> dict[str, Any]:
    try:
        document = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise ReportError(f"cannot read {path}: {error}") from error
    if not isinstance(document, dict) or document.get("format") != expected_format:
        raise ReportError(f"{path} is not a {expected_format} file")
    if document.get("version") != VERSION:
        raise ReportError(f"{path} has version {document.get('version')}; only {VERSION} is known")
    return document


def positive(row: dict[str, Any], field: str) -> float:
    value = row[field]
    if not isinstance(value, int | float) or not 0 < value < math.inf:
        raise ValueError(f"{field} must be a positive number, not {value!r}")
    return value


def read_measurement(row: dict[str, Any]) -> Measurement:
    if row["passed"] is not True:
        raise ValueError(f"{row['contender']} at {row['shape']} did not pass its check")
    is_sustained = row.get("sustained_tflops") is not None
    return Measurement(
        shape=row["shape"],
        contender=row["contender"],
        step=row.get("step"),
        baseline=row["baseline"] if row.get("step") else None,
        constants=row.get("constants") or {},
        blocks=row.get("blocks"),
        microseconds=positive(row, "microseconds"),
        tflops=positive(row, "tflops"),
        sustained_tflops=positive(row, "sustained_tflops") if is_sustained else None,
    )


def read_results(path: Path) -> Results:
    document = read_document(path, "stepgemm-results")
    groups: dict[str, Group] = {}
    try:
        for row in document["measurements"]:
            group = groups.setdefault(row["group"], Group(row["group"], []))
            new = read_measurement(row)
            if any(
                canonical(old.contender) == canonical(new.contender) for old in group.at(new.shape)
            ):
                raise ValueError(f"group '{group.name}' has {new.contender} at {new.shape} twice")
            group.rows.append(new)
        return Results(document["environment"], groups)
    except KeyError as error:
        raise ReportError(f"{path}: the field {error} is missing") from error
    except (TypeError, ValueError) as error:
        raise ReportError(f"{path}: {error}") from error
