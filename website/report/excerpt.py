"""The region that quotes source code."""

from itertools import takewhile
from pathlib import Path

from report.errors import ReportError
from report.project import Project

LANGUAGES = {".cu": "cuda", ".cuh": "cuda", ".h": "cpp", ".cpp": "cpp", ".py": "python"}


def close_braces(quoted: list[str], following: list[str]) -> list[str]:
    """Adds the lines that do nothing but close what the quoted ones opened."""
    unclosed = sum(line.count("{") - line.count("}") for line in quoted)
    closing = takewhile(lambda line: line.strip() in ("}", "};"), following[: max(unclosed, 0)])
    return [*quoted, *closing]


def dedent(lines: list[str]) -> list[str]:
    """A directive such as #pragma starts its line at any depth, so it does not count."""
    code = [line for line in lines if line.strip() and not line.startswith("#")]
    margin = " " * min((len(line) - len(line.lstrip(" ")) for line in code), default=0)
    return [line.removeprefix(margin) for line in lines]


def excerpt(_project: Project, page: Path, path: str, first: str, last: str) -> str:
    """From the first line that holds `first` through the next that holds `last`.

    If the two are equal, that is the one line.
    """
    file = page.parent / path
    try:
        lines = file.read_text(encoding="utf-8").splitlines()
    except (OSError, ValueError) as error:
        raise ReportError(f"cannot read {path}: {error}") from error

    def find(text: str, start: int) -> int:
        for i in range(start, len(lines)):
            if text in lines[i]:
                return i
        raise ReportError(f"{path} has no '{text}' from line {start + 1} on")

    begin = find(first, 0)
    end = begin if first == last else find(last, begin + 1)
    code = "\n".join(dedent(close_braces(lines[begin : end + 1], lines[end + 1 :])))
    return f"```{LANGUAGES.get(file.suffix, '')}\n{code}\n```"
