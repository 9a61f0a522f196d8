"""Writes a notebook for each primer and lesson."""

import argparse
import json
from pathlib import Path

from notebooks import cells
from notebooks.cells import ROOT, Cell

PRIMERS = {"00_hopper": ROOT / "docs/learn/hopper.md", "00_fp8": ROOT / "docs/learn/fp8.md"}


def write(file: Path, all_cells: list[Cell]) -> None:
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 5,
        "metadata": {"kernelspec": kernel},
        "cells": [cell | {"id": f"cell-{number}"} for number, cell in enumerate(all_cells)],
    }
    file.write_text(json.dumps(notebook, indent=1) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/notebooks.sh", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--wheel", default="", metavar="URL", help="{machine} becomes x86_64 or aarch64"
    )
    parser.add_argument("--sources", default="", metavar="URL", help="of the repository, for links")
    given = parser.parse_args()

    lessons = {page.parent.name: page for page in sorted(ROOT.glob("steps/*/README.md"))}
    pages = {given.folder / f"{name}.ipynb": page for name, page in (PRIMERS | lessons).items()}
    if taken := [file for file in pages if file.exists()]:
        parser.error(f"{taken[0]} is there already, and may hold someone's work: name a new folder")
    try:
        given.folder.mkdir(parents=True, exist_ok=True)
        for file, page in pages.items():
            lesson = cells.lesson(page, given.sources.rstrip("/"))
            write(file, [cells.set_up(given.wheel), *lesson, *cells.exercises(int(file.name[:2]))])
    except OSError as error:
        parser.error(str(error))
    print(f"wrote {len(pages)} notebooks to {given.folder}")


if __name__ == "__main__":
    main()
