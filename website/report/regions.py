"""Finds the generated regions of a page, and fills them."""

import inspect
import re
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path

from report import (
    host_cost,
    layers,
    peers,
    profiles,
    quantize,
    race,
    scorecard,
    speed,
    spread,
    timeline,
    tuning,
)
from report.accuracy import accuracy
from report.errors import ReportError
from report.excerpt import excerpt
from report.exercises import answers, exercises
from report.project import Project

# Each takes the project, the page, and the words that follow the kind in the marker.
KINDS: dict[str, Callable[..., str]] = {
    "ladder": speed.ladder,
    "group": speed.group,
    "suite": speed.suite,
    "tflops": speed.tflops,
    "ratio": partial(speed.ratio, sustained=False),
    "sustained-ratio": partial(speed.ratio, sustained=True),
    "microseconds": speed.microseconds,
    "peer-times": peers.peer_times,
    **{name: partial(race.race, name) for name in race.RACES},
    **{f"{name}-ratio": partial(race.ratio, name) for name in race.RACES},
    **{f"{name}-summary": partial(race.summary, name) for name in race.RACES},
    "layers": layers.layers,
    "layer-ratio": layers.ratio,
    "layer-gains": layers.gains,
    "launches": layers.launches,
    "tuning": tuning.tuning,
    "tuning-gap": tuning.mean_gap,
    "sweep": tuning.sweep,
    "environment": speed.environment,
    "accuracy": accuracy,
    "casts": quantize.casts,
    "hot-table": quantize.hot_table,
    "host-cost": host_cost.host_cost,
    "scorecard": scorecard.scorecard,
    "scorecard-totals": scorecard.totals,
    "profile": profiles.profile,
    "metric": profiles.metric,
    "spread": spread.spread,
    "excerpt": excerpt,
    "exercises": exercises,
    "answers": answers,
    "timeline": timeline.image,
    "time-shares": timeline.shares,
    "in-flight": timeline.in_flight,
}

# Code is matched too, so that a marker that is merely shown in it is passed over.
TOKEN = re.compile(
    r"""
      ^[ ]*```[^\n]*\n .*? ^[ ]*```[ ]*$
    | `[^`\n]+`
    | <!--\s*generated:(?P<request>[^\n]*?)-->
      (?: (?P<body> (?:(?!<!--\s*generated:).)*? ) <!--\s*end\s*--> )?
    | (?P<stray> <!--\s*(?:generated\b|end\s*-->) )
    """,
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)


def generate(project: Project, page: Path, request: str) -> str:
    try:
        kind, *words = shlex.split(request) or [""]
    except ValueError as error:
        raise ReportError(f"cannot split '{request}': {error}") from error
    if kind not in KINDS:
        raise ReportError(f"unknown kind '{kind}': use one of {', '.join(KINDS)}")
    try:
        inspect.signature(KINDS[kind]).bind(project, page, *words)
    except TypeError as error:
        raise ReportError(f"'{request}': {error}") from error
    return KINDS[kind](project, page, *words)


def fill_region(project: Project, page: Path, match: re.Match[str]) -> str:
    if match["stray"]:
        raise ReportError("a marker is malformed, or ends no region")
    if match["request"] is None:
        return match[0]
    if match["body"] is None:
        raise ReportError("the region has no <!-- end -->")
    request = match["request"].strip()
    text = generate(project, page, request)
    starts_line = not match.string[: match.start()].rpartition("\n")[2].strip()
    if "\n" in text:
        if not starts_line:
            raise ReportError(f"'{request}' needs lines of its own")
        # Without the blank line, the closing marker would become a row of the table.
        text = f"\n\n{text}\n\n"
    elif starts_line and "\n" in match["body"]:
        text = f"\n{text}\n"
    elif starts_line and match.string[match.end() :].partition("\n")[0].strip():
        raise ReportError("put a word before the marker: Markdown takes this line for raw HTML")
    return f"<!-- generated: {request} -->{text}<!-- end -->"


def fill(project: Project, page: Path) -> str:
    """The page's text with every region up to date."""

    def replace(match: re.Match[str]) -> str:
        try:
            return fill_region(project, page, match)
        except ReportError as error:
            line = match.string.count("\n", 0, match.start()) + 1
            raise ReportError(f"{page.relative_to(project.root)}:{line}: {error}") from error

    return TOKEN.sub(replace, page.read_text(encoding="utf-8"))
