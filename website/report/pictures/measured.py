"""Plots of what was measured on the card."""

from dataclasses import dataclass
from itertools import pairwise
from math import log2, prod

from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from report import profiles
from report.canvas import LINE_SPACING, Box, Canvas
from report.errors import ReportError
from report.markdown import times
from report.project import Project
from report.style import BLUE, GREEN, GREY, INK, MUTED, ORANGE, PALE, PAPER, RED, SMALL, tint

# NVIDIA's specification of the H100 SXM, without sparsity.
PEAK_TFLOPS = {"FP8": 1979, "BF16": 989, "FP32": 67}
PEAK_TERABYTES_PER_SECOND = 3.35
QUANTIZE_STEP = 20


def logarithmic(axes: Axes, xs: list[float], ys: list[float]) -> None:
    """With plain numbers at these ticks."""
    axes.set(xscale="log", yscale="log")
    for axis, ticks in ((axes.xaxis, xs), (axes.yaxis, ys)):
        axis.set_ticks(ticks, [f"{tick:,g}" for tick in ticks])
        axis.set_minor_locator(NullLocator())


def error_against_k(project: Project) -> Canvas:
    card = project.accuracy["environment"]["card"]
    canvas = Canvas(
        440,
        "Without promotion, the error grows with K",
        f"Relative error of D, on {card}",
    )
    panels = {
        "normal": "Normally distributed data",
        "positive": "Positive data, where nothing cancels",
    }
    for x, (data, heading) in zip((72, 452), panels.items(), strict=True):
        rows = [row for row in project.accuracy["growth"] if row["data"] == data]
        ks = [row["k"] for row in rows]
        box = Box(x, 116, 310, 240)
        axes = canvas.axes(box)
        logarithmic(axes, ks, [0.001, 0.01, 0.1, 1])
        axes.set(xlim=(ks[0] / 1.4, ks[-1] * 1.4), ylim=(0.0005, 1))
        canvas.heading(box.centre, 96, heading)
        canvas.label(box.centre, box.bottom + 36, "K")
        for field, name, colour, marker, shift in (
            ("unpromoted", "without promotion", RED, "s", -16),
            ("promoted", "with promotion", BLUE, "o", 15),
        ):
            errors = [row[field] for row in rows]
            axes.plot(ks, errors, color=colour, marker=marker, linewidth=2)
            end_x, end_y = canvas.place(axes, (ks[-1], errors[-1]))
            words = f"{name}: {errors[-1]:.2g}"
            canvas.text(end_x + 6, end_y + shift, words, "right", colour=colour)
    canvas.footnote("The floor that remains with promotion is the rounding of D to BF16.")
    return canvas


@dataclass(frozen=True)
class Run:
    step: int
    shape: str
    intensity: float  # FLOP for each byte to or from DRAM
    tflops: float
    timed: bool  # by the benchmark, and not only by the profiler


def flops(shape: str) -> int:
    extents, _, groups = shape.partition(":")
    m, n, k = map(int, extents.split("x"))
    return 2 * prod((sum(map(int, groups.split(","))) if groups else m, n, k))


def first_runs(project: Project) -> list[Run]:
    """Each step at the first shape at which it was profiled."""
    speeds = {
        (row.step, row.shape): row.tflops
        for group in [*project.results.groups.values(), *project.results.ladders()]
        for row in group.rows
        if not row.pins and not row.is_named
    }
    runs: dict[int, Run] = {}
    for (step, shape), counters in profiles.read_profiles(project.root).items():
        if step in runs or step == QUANTIZE_STEP:
            continue
        try:
            read, written, nanoseconds = (
                counters[profiles.METRICS[name].counter]
                for name in ("dram-read", "dram-written", "time")
            )
        except KeyError as error:
            raise ReportError(f"{profiles.FILE} lacks {error} for step {step}") from error
        tflops = speeds.get((step, shape), flops(shape) / nanoseconds / 1e3)
        runs[step] = Run(
            step, shape, flops(shape) / (read + written), tflops, (step, shape) in speeds
        )
    return sorted(runs.values(), key=lambda run: run.step)


def plot_runs(axes: Axes, runs: list[Run], ladder_shape: str, size: float) -> None:
    for run in runs:
        colour, marker = (BLUE, "o") if run.shape == ladder_shape else (RED, "s")
        fill = colour if run.timed else PAPER
        axes.plot(run.intensity, run.tflops, marker, color=colour, mfc=fill, markersize=size)


def roofline(project: Project) -> Canvas:
    runs, ladder = first_runs(project), project.results.ladder("ladder")
    shape = ladder.shapes[0]
    canvas = Canvas(
        576,
        "The steps under the card's roof",
        "TFLOPS against the work done for each byte of DRAM traffic, "
        f"on {ladder.environment['card']}",
    )
    box, zoom_box = Box(64, 100, 340, 350), Box(462, 100, 160, 350)
    axes, widest = canvas.axes(box), 20_000
    logarithmic(axes, [10, 100, 1000, 10_000], [1, 10, 100, 1000])
    axes.set(xlim=(10, widest), ylim=(min(run.tflops for run in runs) / 2, 4500))
    for name, peak in PEAK_TFLOPS.items():
        ridge, top = peak / PEAK_TERABYTES_PER_SECOND, name == "FP8"
        xs = [1, ridge, widest] if top else [ridge, widest]
        ys = [min(x * PEAK_TERABYTES_PER_SECOND, peak) for x in xs]
        axes.plot(xs, ys, color=INK if top else GREY, lw=1.5 if top else 1, ls="-" if top else "--")
        x, y = canvas.place(axes, (widest, peak))
        canvas.label(x, y + (10 if name == "BF16" else -9), f"{name}: {peak:,}", "right")
    x, y = canvas.place(axes, (90, 90 * PEAK_TERABYTES_PER_SECOND))
    canvas.label(x - 2, y - 22, f"DRAM:\n{PEAK_TERABYTES_PER_SECOND} TB/s", "right")
    plot_runs(axes, runs, shape, 5)

    least_tflops, least_intensity = 450, 400
    near = [run for run in runs if run.tflops > least_tflops and run.intensity > least_intensity]
    for run in runs:
        if run not in near:
            x, y = canvas.place(axes, (run.intensity, run.tflops))
            side = -1 if run.intensity > least_intensity else 1
            title = project.step(run.step).title
            canvas.text(x + 8 * side, y - 1, title, "left" if side > 0 else "right", size=SMALL)

    zoom = canvas.axes(zoom_box)
    xs = [least_intensity, 1.1 * max(run.intensity for run in near)]
    ys = [least_tflops, 1.05 * max(run.tflops for run in near)]
    zoom.set(xlim=xs, ylim=ys, facecolor=tint(ORANGE, 0.08))
    zoom.locator_params(axis="x", nbins=3)
    for axis in (zoom.xaxis, zoom.yaxis):
        axis.set_major_formatter("{x:,.0f}")
    axes.fill_between(xs, ys[0], ys[1], color=tint(ORANGE, 0.25), linewidth=0)
    plot_runs(zoom, near, shape, 6)
    # Many steps lie close together, so their names stand in a column, in the order of their speeds.
    x, y = zoom_box.right + 22, 0.0
    for run in sorted(near, key=lambda run: -run.tflops):
        point = canvas.place(zoom, (run.intensity, run.tflops))
        y = max(point[1], y + SMALL * LINE_SPACING)
        canvas.line([point, (x - 4, y)], GREY, 0.6)
        canvas.text(x, y, project.step(run.step).title, "left", size=SMALL)
    canvas.label(zoom_box.centre, 87, "the shaded corner, enlarged")
    canvas.label(24, 87, "TFLOPS", "left")
    for panel in (box, zoom_box):
        canvas.label(panel.centre, panel.bottom + 34, "FLOP for each byte")
    canvas.text(24, 510, f"● at {shape}", "left", size=SMALL, colour=BLUE)
    canvas.text(190, 510, "■ at a shape of the step's own", "left", size=SMALL, colour=RED)
    if not all(run.timed for run in runs):
        canvas.text(390, 510, "hollow: timed by Nsight Compute", "left", size=SMALL, colour=MUTED)
    dram = profiles.metric(project, project.root, str(QUANTIZE_STEP), "dram")
    absent = sorted(set(project.steps) - {QUANTIZE_STEP, *(run.step for run in runs)})
    lacking = f" These steps have no profile: {', '.join(map(str, absent))}." if absent else ""
    canvas.footnote(
        f"Step {QUANTIZE_STEP} is no GEMM, and has no place here: it keeps DRAM {dram} busy."
        f"{lacking}\n"
        "The bytes are Nsight Compute's. "
        "The roofs are NVIDIA's figures for the H100 SXM, without sparsity."
    )
    return canvas


def where(project: Project) -> Canvas:
    """A grid of steps by shapes, in which each cell is the gain over the step before."""
    group, ladder = project.results.group("where"), project.results.group("ladder")
    columns = [(ladder, ladder.shapes[0]), *((group, shape) for shape in group.shapes)]
    steps = [row for row in group.at(group.shapes[0]) if row.step]
    cell = Box(210, 108, 566 / len(columns), 30)
    canvas = Canvas(
        cell.y + cell.height * (len(steps) - 1) + 48,
        "Where each step pays",
        "One shape hides what some steps are for. Each cell is the gain over the step before.",
    )
    for x, (_, shape) in enumerate(columns):
        canvas.label(cell.cell(0, x).centre, cell.y - 14, shape)
    for y, (before, row) in enumerate(pairwise(steps)):
        canvas.text(cell.x - 10, cell.cell(y, 0).middle, project.title(row), "right")
        for x, (measured, shape) in enumerate(columns):
            gain = measured.ratio(row.contender, before.contender, [shape])
            strength = min(abs(log2(gain)) ** 0.5, 1)
            fill = PALE if 0.97 < gain < 1.03 else tint(GREEN if gain > 1 else RED, 0.7 * strength)
            canvas.box(cell.cell(y, x), fill, times(gain))
    canvas.footnote("Step 07 buys accuracy and not speed. A grey cell is within 3% of no change.")
    return canvas
