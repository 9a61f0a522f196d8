"""Fills the generated regions of the pages and draws the pictures, from the files in results/."""

import argparse
import difflib
import os
import sys
from pathlib import Path

from report import chart, pictures, regions, style, timeline
from report.errors import ReportError
from report.project import Project

CHART = "docs/progression.svg"


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8") if path.exists() else ""


def stale_files(project: Project) -> dict[Path, str]:
    """Each file that disagrees with the results, and the text that it should have."""
    pages = {page: regions.fill(project, page) for page in project.pages}
    stale = {page: text for page, text in pages.items() if text != read(page)}
    svg = chart.draw(project)
    if not chart.agree(read(project.root / CHART), svg):
        stale[project.root / CHART] = svg
    drawings = timeline.drawings(project) | pictures.drawings(project)
    return stale | {
        path: svg for path, svg in drawings.items() if not style.look_alike(read(path), svg)
    }


def write(path: Path, text: str) -> None:
    """Replaces the file in one step, so that an interruption cannot cut a page short."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


def show_difference(path: Path, text: str) -> None:
    print(f"{path} is out of date: run scripts/report.sh", file=sys.stderr)
    if path.suffix == ".md":
        old, new = read(path).splitlines(keepends=True), text.splitlines(keepends=True)
        sys.stderr.writelines(difflib.unified_diff(old, new, "the page", "the results", n=0))


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/report.sh", description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing; exit 1 if stale")
    parser.add_argument("--root", type=Path, required=True, help="the project's folder")
    options = parser.parse_args(argv)
    project = Project(options.root, os.environ.get("STEPGEMM", "stepgemm"))
    try:
        stale = stale_files(project)
        for path, text in stale.items():
            if options.check:
                show_difference(path, text)
            else:
                write(path, text)
                print(f"wrote {path}")
    except (ReportError, OSError, UnicodeError) as error:
        print(f"report: {error}", file=sys.stderr)
        return 2
    return 1 if options.check and stale else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
