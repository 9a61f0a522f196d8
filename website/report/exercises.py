"""The regions that list the exercises and their answers."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from report.errors import ReportError
from report.markdown import table
from report.project import Project

KINDS = {"fill": "Fill in", "bug": "Find the bug", "capstone": "Capstone"}


def ask(project: Project, *words: str) -> Any:
    # In a folder without progress, so that the writer's own does not matter.
    with tempfile.TemporaryDirectory() as folder:
        command = [project.program, "exercise", *words, "--json", "--dir", folder]
        try:
            return json.loads(subprocess.check_output(command))
        except (OSError, subprocess.CalledProcessError, ValueError) as error:
            raise ReportError(f"cannot run 'exercise {' '.join(words)}': {error}") from error


def lesson_link(project: Project, page: Path, number: int) -> str:
    step = project.step(number)
    lesson = os.path.relpath(project.root / step.folder / "README.md", page.parent)
    return f"[{step.title}]({lesson})"


def exercises(project: Project, page: Path) -> str:
    rows = [
        {
            "Exercise": f"`{exercise['name']}`",
            "Lesson": lesson_link(project, page, exercise["step"]),
            "Kind": KINDS[exercise["kind"]],
            "Task": exercise["title"],
        }
        for exercise in ask(project, "list")["exercises"]
    ]
    return table(rows, text_columns=len(rows[0]))


def answer(project: Project, page: Path, name: str) -> str:
    exercise = ask(project, "solution", name)
    lesson = lesson_link(project, page, exercise["step"])
    solution = f"```diff\n{exercise['changes']}```"
    if exercise["kind"] == "capstone":
        solution = f"`exercise solution {name}` prints a whole kernel, made from that lesson's."
    paragraphs = [
        f"## {name}",
        f"**{exercise['title']}.** {exercise['task']}",
        f"Lesson: {lesson}. As handed out, the check says `{exercise['fails_with']}`.",
        "\n".join(f"{number}. {hint}" for number, hint in enumerate(exercise["hints"], start=1)),
        solution,
        exercise["explanation"],
    ]
    return "\n\n".join(paragraphs)


def answers(project: Project, page: Path) -> str:
    names = [exercise["name"] for exercise in ask(project, "list")["exercises"]]
    return "\n\n".join(answer(project, page, name) for name in names)
