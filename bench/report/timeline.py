"""Draws the GPU traces in results/traces/, and quotes their summaries."""

import hashlib
import io
import json
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from report.errors import ReportError
from report.markdown import table
from report.project import Project

TRACES = "results/traces"
DRAWINGS = "docs/timelines"
VERSION = 1
IN_FLIGHT = " in flight"
# Work has strong colours and waiting pale ones. "other" is left blank.
COLOURS = {
    "load": "#2a9d6f",
    "wait: mbarrier": "#d5d8dc",
    "issue wgmma": "#1f66a8",
    "wait: wgmma": "#b9d6ee",
    "promote": "#e8871e",
    "store": "#8e4fb0",
    "wait: store": "#dcc6e8",
    "wait: barrier": "#f0dfa8",
    "wait: kernel": "#f2bcbc",
    "wgmma": "#202124",
}


@dataclass(frozen=True)
class Trace:
    title: str
    digest: str
    # For each track and activity, each slice's first cycle and length.
    tracks: dict[str, dict[str, list[tuple[int, int]]]]
    # These two are of the whole run, also in a trace that was cut.
    shares: list[dict[str, float]]
    in_flight: float


def parse(text: str) -> Trace:
    document = json.loads(text)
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
        digest=hashlib.sha256(text.encode()).hexdigest(),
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


def plot(trace: Trace) -> Figure:
    rows = [name for name in trace.tracks if not name.endswith(IN_FLIGHT)]
    chart = Figure(figsize=(9, 1.3 + 0.45 * len(rows)))
    chart.set_layout_engine("constrained", w_pad=0.15, h_pad=0.06)
    axes = chart.subplots()
    shown = set()
    for row, name in enumerate(rows):
        for suffix, band in (("", (row - 0.35, 0.55)), (IN_FLIGHT, (row + 0.25, 0.1))):
            for activity, slices in trace.tracks.get(name + suffix, {}).items():
                if activity in COLOURS:
                    # The thin edge keeps two neighbouring groups of wgmmas apart.
                    style = {"edgecolor": "white", "linewidth": 0.2}
                    axes.broken_barh(slices, band, facecolor=COLOURS[activity], **style)
                    shown.add(activity)
    axes.set_yticks(range(len(rows)), rows)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.margins(x=0)
    axes.set_xlabel("cycles since the block began")
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    legend = [
        Patch(color=colour, label=activity + IN_FLIGHT if activity == "wgmma" else activity)
        for activity, colour in COLOURS.items()
        if activity in shown
    ]
    columns = len(legend) if len(legend) <= 7 else 5
    chart.legend(
        handles=legend, loc="outside lower center", ncols=columns, frameon=False, fontsize="small"
    )
    chart.suptitle(trace.title, fontweight="bold", fontsize="medium")
    return chart


def draw(trace: Trace) -> str:
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "stepgemm"}):
        svg = io.StringIO()
        metadata = {"Date": None, "Identifier": trace.digest}
        plot(trace).savefig(svg, format="svg", facecolor="white", metadata=metadata)
    return svg.getvalue()


def stale_drawings(project: Project) -> dict[Path, str]:
    """A drawing names its trace's digest, because its bytes vary with matplotlib's version."""
    stale = {}
    for source in sorted((project.root / TRACES).glob("*.json")):
        trace = read_trace(project, source.stem)
        path = project.root / DRAWINGS / f"{source.stem}.svg"
        if not path.exists() or trace.digest not in path.read_text(encoding="utf-8"):
            stale[path] = draw(trace)
    return stale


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
