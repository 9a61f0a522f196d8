"""Where the pictures get their facts, other than from results/."""

import json
import re
import subprocess
from typing import Any

from report.errors import ReportError
from report.project import Project

FACTS_VERSION = 1
Facts = dict[str, Any]


def facts(project: Project, request: str) -> Facts:
    """The answer of `stepgemm facts`."""
    command = [project.program, "facts", *request.split()]
    try:
        answer: Facts = json.loads(subprocess.check_output(command))
        if answer["format_version"] != FACTS_VERSION:
            raise ValueError(f"only version {FACTS_VERSION} is known")
    except (OSError, subprocess.CalledProcessError, ValueError, KeyError, TypeError) as error:
        raise ReportError(f"cannot get the facts '{request}': {error}") from error
    return answer


def constant(project: Project, path: str, name: str) -> int:
    """The number in a source file's line `constexpr int NAME = NUMBER;`."""
    text = (project.root / path).read_text(encoding="utf-8")
    line = re.search(rf"constexpr int {name} = (\d+);", text)
    if line is None:
        raise ReportError(f"a picture needs the number {name}, which {path} does not define")
    return int(line[1])


def kernel_constants(project: Project, step: int, *names: str) -> list[int]:
    return [constant(project, f"{project.step(step).folder}/kernel.cu", name) for name in names]


def register_budget(project: Project, name: str) -> tuple[int, int]:
    """The registers of a producer's thread, and those of a consumer's."""
    path = f"{project.step(6).folder}/registers.h"
    text = (project.root / path).read_text(encoding="utf-8")
    line = re.search(rf"RegisterBudget {name} = \{{(\d+), (\d+)\}};", text)
    if line is None:
        raise ReportError(f"a picture needs the budget {name}, which {path} does not define")
    return int(line[1]), int(line[2])


def k_block(project: Project) -> int:
    """The elements of K in a stage, and under one scale."""
    return constant(project, "steps/07_promotion/promotion.cuh", "kScaleBlock")
