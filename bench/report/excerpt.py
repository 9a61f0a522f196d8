"""The region that quotes source code."""

import textwrap
from pathlib import Path

from report.errors import ReportError
from report.project import Project

LANGUAGES = {".cu": "cuda", ".cuh": "cuda", ".h": "cpp", ".cpp": "cpp", ".py": "python"}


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
    code = textwrap.dedent("\n".join(lines[begin : end + 1]))
    return f"```{LANGUAGES.get(file.suffix, '')}\n{code}\n```"
