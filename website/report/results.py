"""Reads the result files that `stepgemm` writes."""

import json
import math
from collections.abc import Container
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from report.errors import ReportError
from report.fields import RESULT_FILE, require_types

VERSION = 1
RESULTS_FORMAT = "stepgemm-results"
TUNING_FORMAT = "stepgemm-tuning"
CUBLASLT_NAMES = {
    "cublaslt_tensor": "cuBLASLt, per-tensor scales",
    "cublaslt_block": "cuBLASLt, block scales",
    "cublaslt_gradient": "cuBLASLt, 1x128 scales on both sides",
    "cublaslt_bf16": "cuBLASLt, BF16",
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
    gigabytes_per_second: float | None

    @property
    def is_named(self) -> bool:
        """Whether the contender is `auto` or a plan's label, and not a step's number."""
        return self.step is not None and self.contender.partition(":")[0] != f"{self.step:02}"

    @property
    def pins(self) -> list[str]:
        """The constants that the contender fixes, such as "kStages=2"."""
        _, _, pins = self.contender.partition(":")
        return pins.split(",") if pins and not self.is_named else []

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
    environment: dict[str, Any]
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
    groups: dict[str, Group]

    def group(self, name: str) -> Group:
        if name not in self.groups:
            raise ReportError(f"the results have no group '{name}', only {', '.join(self.groups)}")
        return self.groups[name]

    def ladder(self, name: str) -> Group:
        """The steps in order, and then cuBLASLt, on one shape."""
        group = self.group(name)
        if len(group.shapes) != 1:
            raise ReportError(f"group '{name}' must have one shape, not {', '.join(group.shapes)}")
        rows = [row for row in group.rows if not row.pins and not row.is_named]
        return replace(group, rows=sorted(rows, key=lambda row: row.step or math.inf))

    def ladders(self, name: str = "ladder") -> list[Group]:
        """The ladder, and then the decode step's own, if that was measured."""
        decode = f"{name}-decode"
        return [self.ladder(name), *([self.ladder(decode)] if decode in self.groups else [])]


def canonical(contender: str) -> tuple[str, frozenset[str]]:
    """Makes "5:kB=2,kA=1" equal to "05:kA=1,kB=2"."""
    step, _, pins = contender.partition(":")
    return step.lstrip("0"), frozenset(pins.split(","))


def read_document(path: Path, *formats: str) -> dict[str, Any]:
    try:
        document = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise ReportError(f"cannot read {path}: {error}") from error
    if not isinstance(document, dict) or document.get("format") not in formats:
        raise ReportError(f"{path} is not a {formats[0]} file")
    if document.get("version") != VERSION:
        raise ReportError(f"{path} has version {document.get('version')}; only {VERSION} is known")
    try:
        require_types(document, RESULT_FILE)
    except ValueError as error:
        raise ReportError(f"{path}: {error}") from error
    return document


def positive(row: dict[str, Any], field: str) -> float:
    value = row[field]
    if not isinstance(value, int | float) or value is True or not 0 < value < math.inf:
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
        gigabytes_per_second=positive(row, "gigabytes_per_second")
        if "gigabytes_per_second" in row
        else None,
    )


def read_groups(path: Path, replaced: Container[str]) -> dict[str, Group]:
    document = read_document(path, RESULTS_FORMAT, TUNING_FORMAT)
    groups: dict[str, Group] = {}
    if document["format"] == TUNING_FORMAT:
        return groups
    try:
        for row in document["measurements"]:
            if row["group"] in replaced:
                continue
            name = row["group"]
            group = groups.setdefault(name, Group(name, document["environment"], []))
            new = read_measurement(row)
            if any(
                canonical(old.contender) == canonical(new.contender) for old in group.at(new.shape)
            ):
                raise ValueError(f"group '{name}' has {new.contender} at {new.shape} twice")
            group.rows.append(new)
        return groups
    except KeyError as error:
        raise ReportError(f"{path}: the field {error} is missing") from error
    except (TypeError, ValueError) as error:
        raise ReportError(f"{path}: {error}") from error


def read_results(folder: Path) -> Results:
    """Each group comes whole from one file: the last by name that has it, h100.json being first."""
    paths = sorted(folder.glob("h100*.json"), key=lambda path: path.stem, reverse=True)
    if not paths:
        raise ReportError(f"cannot read {folder}: it has no h100*.json")
    groups: dict[str, Group] = {}
    for path in paths:
        groups |= read_groups(path, replaced=groups)
    for path in folder.glob("h200*.json"):
        groups |= {f"h200-{name}": group for name, group in read_groups(path, ()).items()}
    return Results(groups)
