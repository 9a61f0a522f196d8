"""What the report is made from. Each source is read when a page first needs it."""

import json
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from report.errors import ReportError
from report.results import CUBLASLT_NAMES, Measurement, Results, read_document, read_results

PAGES = ("README.md", "docs/**/*.md", "steps/*/*.md")


@dataclass(frozen=True)
class Step:
    number: int
    name: str
    idea: str

    @property
    def folder(self) -> str:
        return f"steps/{self.number:02}_{self.name}"

    @property
    def title(self) -> str:
        return f"{self.number:02} {self.name.replace('_', ' ')}"


@dataclass(frozen=True)
class Project:
    root: Path
    program: str

    @property
    def pages(self) -> list[Path]:
        return [page for pattern in PAGES for page in sorted(self.root.glob(pattern))]

    @cached_property
    def results(self) -> Results:
        return read_results(self.root / "results")

    @cached_property
    def accuracy(self) -> dict[str, Any]:
        return read_document(self.root / "results/accuracy.json", "stepgemm-accuracy")

    @cached_property
    def steps(self) -> dict[int, Step]:
        command = [self.program, "list", "--json"]
        try:
            listing = json.loads(subprocess.check_output(command))
        except (OSError, subprocess.CalledProcessError, ValueError) as error:
            raise ReportError(f"cannot list the steps with {self.program}: {error}") from error
        return {row["number"]: Step(row["number"], row["name"], row["idea"]) for row in listing}

    def step(self, number: int) -> Step:
        if number not in self.steps:
            raise ReportError(f"the results have step {number}, which the program does not list")
        return self.steps[number]

    def title(self, row: Measurement) -> str:
        """A contender in words, without its pinned constants, or the label that a plan gave it."""
        if row.is_named:
            return row.contender
        if row.step is None:
            return CUBLASLT_NAMES.get(row.contender, row.contender)
        return self.step(row.step).title
