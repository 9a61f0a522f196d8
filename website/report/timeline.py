"""Draws the GPU traces in results/traces/, and quotes their summaries."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil
from pathlib import Path

from report import style
from report.canvas import Box, Canvas
from report.errors import ReportError
from report.fields import TRACE_FILE, require_types
from report.markdown import table
from report.project import Project

TRACES = "results/traces"
DRAWINGS = "docs/timelines"
VERSION = 1
IN_FLIGHT = " in flight"
# The two of a pair are drawn on the same axis, so that what is shorter looks it.
BEFORE_AND_AFTER = [["04", "05"], ["07", "08"], ["12", "13"], ["13-decode", "17"]]
ROW_HEIGHT = 50
KEY_COLUMNS = 5
# Work has strong colours and waiting pale ones. "other" is left blank.
COLOURS = {
    "load": style.GREEN,
    "wait: mbarrier": style.RULE,
    "issue wgmma": style.BLUE,
    "wait: wgmma": style.tint(style.SKY, 0.45),
    "promote": style.ORANGE,
    "store": style.DARK_PURPLE,
    "wait: store": style.tint(style.PURPLE, 0.65),
    "wait: barrier": style.tint(style.YELLOW, 0.5),
    "wait: kernel": style.tint(style.RED),
    "wgmma": style.INK,
}


@dataclass(frozen=True)
class Trace:
    title: str
    # For each track and activity, each slice's first cycle and length.
    tracks: dict[str, dict[str, list[tuple[int, int]]]]
    # These two are of the whole run, also in a trace that was cut.
    shares: list[dict[str, float]]
    in_flight: float


def parse(text: str) -> Trace:
    document = json.loads(text)
    require_types(document, TRACE_FILE)
    about = document["otherData"]
    if (about["format"], about["format_version"]) != ("stepgemm-trace", VERSION):
        raise ValueError(f"only version {VERSION} is known")
    if about["device"] != "gpu":
        raise ValueError("the emulator has no clock")
    names = {}
    tracks: dict[str, dict[str, list[tuple[int, int]]]] = {}
    for event in document["traceEvents"]:
        if event["name"] == "thread_name":
            names[event["tid"]] = event["args"]["name"]
        elif event["ph"] == "X":
            track = tracks.setdefault(names[event["tid"]], defaultdict(list))
            track[event["name"]].append((event["args"]["cycle"], event["args"]["cycles"]))
    if not tracks:
        raise ValueError("it has no slices")
    return Trace(
        title=f"{about['contender']} at {about['shape']} on {about['device_name']}",
        tracks=tracks,
        shares=[
            {name: total["share"] for name, total in warpgroup["activities"].items()}
            for warpgroup in about["summary"]["warpgroups"]
        ],
        in_flight=float(about["summary"]["wgmma_in_flight"]),
    )


def read_trace(project: Project, name: str) -> Trace:
    path = project.root / TRACES / f"{name}.json"
    try:
        return parse(path.read_text(encoding="utf-8"))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ReportError(f"cannot read {path} as a GPU trace: {error}") from error


def roles(trace: Trace) -> dict[str, str]:
    """Of each track. There are none before step 06, where every warpgroup multiplies."""
    producers = [
        name for name, did in trace.tracks.items() if "load" in did and "issue wgmma" not in did
    ]
    return {
        name: "producer" if name in producers else "consumer" for name in trace.tracks if producers
    }


def plot(trace: Trace, window: tuple[int, int]) -> Canvas:
    rows = [name for name in trace.tracks if not name.endswith(IN_FLIGHT)]
    shown = [name for name in COLOURS if any(name in track for track in trace.tracks.values())]
    box = Box(120, 80, 640, ROW_HEIGHT * len(rows))
    key = Box(box.x, box.bottom + 62, box.width / KEY_COLUMNS, 20)
    canvas = Canvas(
        key.cell(ceil(len(shown) / KEY_COLUMNS), 0).y + 8,
        trace.title,
        "The warpgroups of one block. Strong colours are work, and pale ones are waits.",
    )
    axes = canvas.axes(box)
    axes.set(xlim=window, ylim=(len(rows), 0), yticks=[])
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines["left"].set_visible(False)
    canvas.label(box.centre, box.bottom + 34, "cycles since the block began")
    for row, name in enumerate(rows):
        y = box.split(len(rows), 1).cell(row, 0).y
        canvas.text(box.x - 10, y + 14, name, "right")
        canvas.label(box.x - 10, y + 30, roles(trace).get(name, ""), "right")
        for suffix, band in (("", (row + 0.1, 0.58)), (IN_FLIGHT, (row + 0.73, 0.1))):
            for activity, slices in trace.tracks.get(name + suffix, {}).items():
                if activity in COLOURS:
                    # The thin edge keeps two neighbouring groups of wgmmas apart.
                    axes.broken_barh(slices, band, fc=COLOURS[activity], ec=style.PAPER, lw=0.2)
    for i, activity in enumerate(shown):
        cell = key.cell(*divmod(i, KEY_COLUMNS))
        words = activity + IN_FLIGHT if activity == "wgmma" else activity
        canvas.key(cell.x, cell.y, COLOURS[activity], words)
    return canvas


def common_window(traces: Iterable[Trace]) -> tuple[int, int]:
    slices = [
        one
        for trace in traces
        for track in trace.tracks.values()
        for of in track.values()
        for one in of
    ]
    return min(first for first, _ in slices), max(first + length for first, length in slices)


def drawings(project: Project) -> dict[Path, str]:
    sources = sorted((project.root / TRACES).glob("*.json"))
    traces = {source.stem: read_trace(project, source.stem) for source in sources}
    svgs = {}
    for name, trace in traces.items():
        pair = next((pair for pair in BEFORE_AND_AFTER if name in pair), [name])
        window = common_window(traces[one] for one in pair if one in traces)
        with style.styled():
            svgs[project.root / DRAWINGS / f"{name}.svg"] = plot(trace, window).to_svg()
    return svgs


def image(project: Project, page: Path, name: str) -> str:
    link = os.path.relpath(project.root / DRAWINGS / f"{name}.svg", page.parent)
    return f"![Timeline of {read_trace(project, name).title}]({link})"


def shares(project: Project, page: Path, name: str) -> str:
    warpgroups = read_trace(project, name).shares
    rows = [
        {"Share of time": activity}
        | {f"Warpgroup {i}": f"{of.get(activity, 0):.1%}" for i, of in enumerate(warpgroups)}
        for activity in [*COLOURS, "other"]
        if any(activity in of for of in warpgroups)
    ]
    return table(rows, text_columns=1)


def in_flight(project: Project, page: Path, name: str) -> str:
    return f"{read_trace(project, name).in_flight:.0%}"
