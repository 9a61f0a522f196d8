"""Draws the progression, and reads a drawn one back."""

import re
from dataclasses import replace
from xml.etree import ElementTree

from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure

from report import style
from report.markdown import figure
from report.project import Project
from report.race import read_heats
from report.results import Group

STEP_COLOURS = {"cublaslt_tensor": style.SKY, "cublaslt_block": style.BLUE}
TITLE_HEIGHT = 44
RECIPE_NAMES = {"cublaslt_tensor": "per-tensor scales", "cublaslt_block": "block scales"}


def plot_bars(project: Project, axes: Axes, ladder: Group) -> dict[str, BarContainer]:
    """Returns one bar for each recipe, for the legend."""
    legend = {}
    for i, row in enumerate(ladder.rows):
        recipe = row.baseline or ""
        colour = STEP_COLOURS.get(recipe, style.GREY)
        bar = axes.barh(i, row.tflops, height=0.72, color=colour, gid=f"bar-{i}-{ladder.name}")
        axes.bar_label(bar, [figure(row.tflops)], padding=4)
        if recipe in RECIPE_NAMES:
            legend[RECIPE_NAMES[recipe]] = bar
    titles = [project.title(row).replace(" scales, ", ", ") for row in ladder.rows]
    axes.set_yticks(range(len(titles)), titles)
    axes.set_ylim(len(titles) - 0.4, -0.6)
    axes.set_xlim(0, 1.09 * max(row.tflops for row in ladder.rows))
    axes.set_xticks([])
    axes.tick_params(length=0, pad=7, labelcolor=style.INK)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    return legend


def with_deep_gemm(project: Project, ladder: Group) -> Group:
    """It gets a bar if the race has the ladder's shape."""
    if not (project.root / "results/race.json").exists():
        return ladder
    last = ladder.rows[-1]
    heats = [heat for heat in read_heats(project, "race") if heat.shape == last.shape]
    bars = [
        replace(
            last,
            contender="DeepGEMM, block scales",
            step=None,
            baseline=None,
            tflops=last.tflops * last.microseconds / heat.theirs["deep_gemm"],
        )
        for heat in heats
        if heat.suite in ("large", "decode")
    ]
    return replace(ladder, rows=ladder.rows + bars)


def plot(project: Project, title: str) -> Figure:
    ladders = [with_deep_gemm(project, ladder) for ladder in project.results.ladders()]
    bars = [len(ladder.rows) for ladder in ladders]
    height = TITLE_HEIGHT + 40 * len(bars) + 24 * sum(bars)
    chart = style.new_figure(height, title)
    chart.set_layout_engine(
        "constrained", w_pad=0.3, h_pad=0.2, rect=(0, 0, 1, 1 - TITLE_HEIGHT / height)
    )
    panels = chart.subplots(len(bars), squeeze=False, height_ratios=bars)[:, 0]
    legend = plot_bars(project, panels[0], ladders[0])
    panels[0].legend(legend.values(), legend.keys(), loc="upper right", frameon=False)
    for panel, decode in zip(panels[1:], ladders[1:], strict=True):
        plot_bars(project, panel, decode)
        panel.set_title(
            f"Decoding, on a scale of its own: TFLOPS at {decode.shapes[0]}",
            loc="left",
            size="medium",
            weight="bold",
        )
    return chart


def draw(project: Project) -> str:
    ladder = project.results.ladder("ladder")
    title = f"TFLOPS at {ladder.shapes[0]} on {ladder.environment.get('card', 'an unknown card')}"
    with style.styled():
        return style.to_svg(plot(project, title), title)


def read(svg: str) -> tuple[list[str], list[float]]:
    """What a reader sees: the words and figures, and each bar's share of the longest."""
    document = ElementTree.fromstring(svg)
    texts = ["".join(text.itertext()) for text in document.iter(f"{style.SVG}text")]
    lengths = []
    for group in document.iter(f"{style.SVG}g"):
        if group.get("id", "").startswith("bar-"):
            for path in group.iter(f"{style.SVG}path"):
                xs = [float(x) for x in re.findall(r"[ML]\s*(-?[\d.]+)", path.get("d", ""))]
                lengths.append(max(xs) - min(xs))
    return texts, [length / max(lengths) for length in lengths]


def agree(first: str, second: str) -> bool:
    """Whether two charts say the same. Their bytes differ between versions of matplotlib."""
    try:
        (first_texts, first_bars), (second_texts, second_bars) = read(first), read(second)
    except (ElementTree.ParseError, ValueError, ZeroDivisionError):
        return False
    return (
        first_texts == second_texts
        and len(first_bars) == len(second_bars)
        and all(abs(a - b) < 1e-4 for a, b in zip(first_bars, second_bars, strict=True))
    )
