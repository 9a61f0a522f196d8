"""The cells of a notebook, from a page of the course and from its exercises."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

Cell = dict[str, Any]
ROOT = Path(__file__).parents[2]

# Where a page is cut: at a block of commands, at a picture, and before a heading.
_CUT = re.compile(
    r"^```sh\n(?P<commands>.*?)^```$|^```.*?^```$"
    r"|^!\[[^]]*\]\((?P<picture>[^)]+)\)$|^(?P<heading>)(?=## )",
    re.M | re.S,
)
_LINK = re.compile(r"(?<!!)\[([^]]+)\]\((?!https?:)([^)\s]+)\)")
# These need no card and no toolkit, and read no file of the learner's.
_RUNNABLE = re.compile(r"\./run\.sh (diff|run) (?!.*(\.cu|\.safetensors|--device gpu))")


class Links(NamedTuple):
    """A notebook lies apart from the repository, so a link leads to its URL, or is dropped."""

    page: Path
    sources: str

    def moved(self, link: re.Match[str]) -> str:
        if not self.sources:
            return link[1]
        path, mark, anchor = link[2].partition("#")
        target = (self.page.parent / path).resolve() if path else self.page
        return f"[{link[1]}]({self.sources}/{target.relative_to(ROOT)}{mark}{anchor})"


def prose(text: str) -> Cell:
    return {"cell_type": "markdown", "metadata": {}, "source": text.strip()}


def code(text: str, *outputs: dict[str, Any]) -> Cell:
    cell = {"cell_type": "code", "metadata": {}, "source": text.strip()}
    return cell | {"execution_count": None, "outputs": list(outputs)}


def set_up(wheel: str) -> Cell:
    text = Path(__file__).with_name("set_up.py").read_text(encoding="utf-8")
    return code(text.replace('WHEEL = ""', f"WHEEL = {json.dumps(wheel)}"))


def picture(file: Path) -> Cell:
    """It is stored as the cell's output, so that it shows before anything has run."""
    shown = {"image/svg+xml": file.read_text(encoding="utf-8")}
    path = file.resolve().relative_to(ROOT)
    return code(
        f'from IPython.display import SVG; SVG(filename=SOURCES / "{path}")',
        {"output_type": "display_data", "metadata": {}, "data": shown},
    )


def _commands(block: str) -> Iterator[Cell]:
    lines = [line for line in block.splitlines() if not line.startswith("./run.sh exercise")]
    if lines and all(map(_RUNNABLE.match, lines)):
        yield from (code(line.replace("./run.sh", "!stepgemm")) for line in lines)
    elif lines:
        yield prose("\n".join(["```sh", *lines, "```"]).replace("./run.sh", "stepgemm"))


def lesson(page: Path, sources: str) -> Iterator[Cell]:
    text = re.sub(r"(?s)<!--.*?-->", "", page.read_text(encoding="utf-8"))
    done = 0

    def prose_until(end: int) -> Iterator[Cell]:
        if part := text[done:end].strip():
            yield prose(_LINK.sub(Links(page, sources).moved, part).replace("./run.sh", "stepgemm"))

    for cut in _CUT.finditer(text):
        if cut.lastgroup is None:
            continue  # any other block of code stays in its text
        yield from prose_until(cut.start())
        done = cut.end()
        if cut["commands"]:
            yield from _commands(cut["commands"])
        elif cut["picture"]:
            yield picture(page.parent / cut["picture"])
    yield from prose_until(len(text))


def _ask(*words: str) -> str:
    return subprocess.check_output([os.environ["STEPGEMM"], "exercise", *words], text=True)


def exercises(step: int) -> Iterator[Cell]:
    """Each file that the learner must change is a cell, which writes it."""
    with tempfile.TemporaryDirectory() as folder:
        for exercise in json.loads(_ask("list", "--json", "--dir", folder))["exercises"]:
            if exercise["step"] != step:
                continue
            name = exercise["name"]
            _ask("start", name, "--dir", folder)
            yield prose(f"## Exercise {name}: {exercise['title']}")
            yield code(f"!stepgemm exercise start {name}")
            yield prose(
                "Edit the code below, and run it to save it. Then run the check. A line's number "
                "in a message is one less than in the cell."
            )
            for file in exercise["edit"]:
                text = Path(folder, name, file).read_text(encoding="utf-8")
                yield code(f"%%writefile exercises/{name}/{file}\n{text}")
            yield code(f"!stepgemm exercise check {name}")
            yield code(
                "# Stuck? Take the # away, for one more hint each time.\n"
                f"# !stepgemm exercise hint {name}"
            )
