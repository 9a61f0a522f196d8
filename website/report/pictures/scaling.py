"""What FP8 can hold, and how scales make up for the rest."""

from itertools import groupby
from math import log2

from report.canvas import Box, Canvas
from report.pictures.sources import constant, facts, k_block
from report.project import Project
from report.style import BLUE, INK, MUTED, OF_A, OF_B, OF_D, ORANGE, PAPER, SMALL, tint


def fp8_values(project: Project) -> Canvas:
    values = facts(project, "formats")
    e4m3, bf16 = values["e4m3"], values["bf16"]
    canvas = Canvas(
        450,
        f"E4M3 has only {len(e4m3)} positive values",
        "Each stroke is a number that the format can hold.",
    )
    line = Box(80, 0, 680, 26)

    def strokes(y: float, name: str, shares: list[float], colour: str, width: float) -> None:
        xs = [line.x + share * line.width for share in shares]
        canvas.strokes([((x, y), (x, y + line.height)) for x in xs], colour, width)
        canvas.text(line.x - 12, y + line.height / 2, name, "right")

    def axis(y: float, ticks: dict[float, str]) -> None:
        canvas.line([(line.x, y), (line.right, y)])
        for share, words in ticks.items():
            x = line.x + share * line.width
            canvas.line([(x, y), (x, y + 5)])
            canvas.label(x, y + 16, words)

    def logarithmic(value: float) -> float:
        least, most = -12, 12
        return (log2(value) - least) / (most - least)

    canvas.heading(24, 98, "Range, on a logarithmic scale", "left")
    strokes(134, "E4M3", [logarithmic(value) for value in e4m3], ORANGE, 1.4)
    for value, words in ((e4m3[0], f"1/{1 / e4m3[0]:.0f}"), (e4m3[-1], f"{e4m3[-1]:.0f}")):
        canvas.text(line.x + logarithmic(value) * line.width, 123, words, size=SMALL)
    strokes(170, "BF16", [], BLUE, 1)
    bar = canvas.box(
        Box(line.x, 170, line.width, line.height), BLUE, "too dense to draw", size=SMALL
    )
    canvas.text(bar.x + 8, bar.middle, f"← on to {bf16[0]:.0e}", "left", size=SMALL, colour=PAPER)
    canvas.text(
        bar.right - 8, bar.middle, f"on to {bf16[-1]:.0e} →", "right", size=SMALL, colour=PAPER
    )
    axis(206, {logarithmic(10.0**power): f"{10.0**power:g}" for power in range(-3, 4)})

    canvas.heading(24, 272, "Precision, from 1 to 2", "left")
    counts = []
    for y, name, held, colour in ((296, "E4M3", e4m3, ORANGE), (332, "BF16", bf16, BLUE)):
        shares = [value - 1 for value in held if 1 <= value <= 2]
        strokes(y, name, shares, colour, 2.5 if held is e4m3 else 1.4)
        counts.append(len(shares) - 1)
    axis(368, {value - 1: f"{value:g}" for value in e4m3 if 1 <= value <= 2})
    words = f"From one power of two to the next, E4M3 takes {counts[0]} steps and BF16 {counts[1]}."
    canvas.text(line.centre, 418, words)
    return canvas


def scale_recipes(project: Project) -> Canvas:
    block, blocks_down, blocks_across, drawn_rows = k_block(project), 2, 3, 8
    canvas = Canvas(
        474,
        "Which elements share a scale",
        "An outlier raises its scale, and so pushes the small values that share it towards zero.",
    )
    whole, rows = ((1, 1), "one scale"), ((blocks_down * drawn_rows, blocks_across), f"1 x {block}")
    squares = (blocks_down, blocks_across), f"{block} x {block}"
    recipes = [
        ("Per tensor", "steps 01 to 06", whole, whole),
        ("Block", "steps 07 to 17", rows, squares),
        ("Gradient", "step 18", rows, rows),
    ]
    for i, (name, steps, *of_operands) in enumerate(recipes):
        first = Box(70 + 245 * i, 128, 180, 120)
        canvas.heading(first.centre, 94, name)
        canvas.label(first.centre, 112, steps)
        for j, ((down, across), words) in enumerate(of_operands):
            colour, matrix = (OF_A, OF_B)[j], first.cell(1.25 * j, 0)
            canvas.box(matrix, tint(colour, 0.25))
            # The outlier lies in the middle of a drawn row.
            x, y = 0.55, 5.5 / (blocks_down * drawn_rows)
            canvas.box(
                matrix.split(down, across).cell(int(y * down), int(x * across)), tint(colour, 0.7)
            )
            canvas.grid(matrix, down, across, 1.2)
            canvas.text(matrix.x + x * matrix.width, matrix.y + y * matrix.height, "●", size=SMALL)
            canvas.text(matrix.centre, matrix.bottom + 13, words, size=SMALL)
            if i == 0:
                canvas.heading(matrix.x - 22, matrix.middle, "AB"[j])
    canvas.footnote(
        "● an outlier. The stronger colour shares its scale. K runs from left to right."
    )
    return canvas


def promotion(project: Project) -> Canvas:
    block, k_blocks = k_block(project), 3
    wgmmas = block // constant(project, "steps/03_wgmma/layout.cuh", "kWgmmaK")
    canvas = Canvas(
        470,
        "Promotion keeps the tensor cores' sums short",
        "FP8 wgmmas add with fewer bits than FP32 has, so a long sum loses its small terms.",
    )
    column = Box(130, 0, 200, 0)

    def multiply(y: float, k: int) -> Box:
        group = Box(column.cell(0, k).x, y, column.width - 12, 30)
        for i in range(wgmmas):
            canvas.box(group.split(1, wgmmas).cell(0, i), BLUE, "wgmma", size=SMALL - 1)
        return group

    canvas.heading(24, 96, "Without: one sum for all of K", "left")
    for k in range(k_blocks):
        last = multiply(114, k)
    long = Box(column.x, 148, last.right - column.x, 30)
    canvas.box(long, tint(BLUE), "the sum grows, and ever more of each new product is cut off")
    canvas.label(column.x - 12, 146, "tensor cores", "right")
    canvas.arrow((long.right, long.middle), (long.right + 34, long.middle))
    canvas.heading(long.right + 44, long.middle, "D")

    canvas.heading(24, 224, f"With: a new sum for every {block} of K", "left")
    total = Box(column.x, 408, long.width, 34)
    for k in range(k_blocks):
        group = multiply(242, k)
        partial = canvas.box(Box(group.x, 276, group.width, 30), tint(BLUE), "partial, from zero")
        words = "times both scales"
        scaled = canvas.box(Box(group.x, 342, group.width, 30), tint(ORANGE, 0.5), words)
        canvas.arrow((group.centre, partial.bottom), (group.centre, scaled.y))
        canvas.arrow((group.centre, scaled.bottom), (group.centre, total.y))
        canvas.text(group.centre + 14, 389, "+")
    canvas.box(total, tint(OF_D, 0.5), "sum, in FP32 registers")
    canvas.label(column.x - 12, 274, "tensor cores", "right")
    canvas.label(column.x - 12, 390, "CUDA cores:\none FFMA for\neach register", "right")
    canvas.arrow((total.right, total.middle), (total.right + 34, total.middle))
    canvas.heading(total.right + 44, total.middle, "D")
    return canvas


def scale_blocks(project: Project) -> Canvas:
    width, tiles, block = 112, 3, k_block(project)
    n = width * tiles
    runs = facts(project, f"scales --shape 64x{n}x{block} --tile 64x{width}")["runs"]
    canvas = Canvas(
        340,
        f"A tile of {width} columns may straddle two scales",
        f"So it is cut into runs of {runs[0]['columns']} columns. "
        "No run straddles, and each has one scale of B.",
    )

    def columns(y: float, first: int, count: int) -> Box:
        return Box(116, y, 660 / n, 44).cell(0, first, 1, count)

    def fill(scale: int) -> str:
        return tint(OF_B, 0.8 if scale % 2 else 0.3)

    for scale, first in enumerate(range(0, n, block)):
        box = canvas.box(columns(110, first, min(block, n - first)), fill(scale), f"scale {scale}")
        canvas.label(box.x, 96, str(first))
    for run in runs:
        scale = run["scale_block"]
        canvas.box(columns(246, run["column"], run["columns"]), fill(scale), str(scale))
    for number, (first, of_tile) in enumerate(groupby(runs, lambda run: run["tile_column"])):
        tile = canvas.box(columns(178, first, width), tint(OF_D), f"tile {number}")
        canvas.outline(tile, MUTED, 1)
        canvas.outline(columns(246, first, width), MUTED, 1)
        scales = len({run["scale_block"] for run in of_tile})
        canvas.span(columns(246, first, width), "one scale" if scales == 1 else "two scales", True)
    for first in range(block, n, block):
        x = columns(0, first, 1).x
        canvas.line([(x, 106), (x, 290)], INK, 1.2, dashed=True)
    canvas.label(100, 96, "column", "right")
    for y, name in ((132, "scales of B"), (200, "tiles of D"), (268, "runs")):
        canvas.text(106, y, name, "right")
    return canvas
