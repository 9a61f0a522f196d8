"""The three ways in which groups lie in memory."""

from report.canvas import Box, Canvas
from report.pictures.sources import facts, k_block
from report.project import Project
from report.style import BLUE, GREEN, GREY, ORANGE, PALE, PURPLE, RULE, SMALL, tint

TILE = 128
ROWS = (200, 0, 70, 128)
COLOURS = (BLUE, PURPLE, ORANGE, GREEN)


def grouped_rows(project: Project, canvas: Canvas, layout: str, table: str) -> None:
    """From left to right: what the kernel is told, A, each group's B, and the tiles of D."""
    room, tiles_across = 256, 3
    request = f"--shape {room}x{tiles_across * TILE}x{TILE} --tile {TILE}x{TILE} --layout {layout}"
    answer = facts(project, f"groups {request} --groups {','.join(map(str, ROWS))}")
    stored = sum(group["room"] for group in answer["groups"])
    top, height = 116, canvas.height - 176
    told, a, b, d = (
        Box(x, top, width, height) for x, width in ((60, 64), (150, 160), (380, 100), (550, 216))
    )
    for box, heading in ((told, table), (a, "A"), (b, "B of each group"), (d, "D, and its tiles")):
        canvas.heading(box.centre, 96, heading)

    def rows(box: Box, first: int, count: int) -> Box:
        return box.split(stored, 1).cell(first, 0, count)

    for box in (told, a, d):
        canvas.box(box, PALE)
    for i, group in enumerate(answer["groups"]):
        first, count, padding = group["first_row"], group["rows"], group["room"] - group["rows"]
        fill = tint(COLOURS[i], 0.45)
        weights = b.split(len(ROWS), 1).cell(i + 0.15, 0, 0.7)
        canvas.box(weights, fill if count else PALE, f"B of {i}" + ("" if count else "\nnot read"))
        if group["room"]:
            canvas.label(told.x - 8, rows(a, first, 1).y, str(first), "right")
        if count:
            source = canvas.box(rows(a, first, count), fill, f"group {i}: {count} rows")
            canvas.box(rows(d, first, count), fill)
            canvas.arrow((a.right + 2, source.middle), (b.x - 2, weights.middle))
            canvas.arrow((b.right + 2, weights.middle), (d.x - 2, source.middle))
        if padding:
            unused = rows(a, first + count, padding)
            canvas.label(a.centre, unused.middle, "unused" if layout == "masked" else "padding")
        if layout == "masked":
            canvas.box(rows(told, first, room), fill if count else PALE, str(count))
            for box in (a, d):
                canvas.outline(rows(box, first, room), RULE, 1)
        elif count:
            canvas.box(rows(told, first, count), fill, str(i))
            canvas.box(rows(told, first + count, padding), PALE, "-1" if padding else "")
    for number, tile in enumerate(answer["tiles"]):
        box = rows(d, tile["row"], TILE).split(1, tiles_across).cell(0, tile["column"] // TILE)
        canvas.outline(box, width=1)
        canvas.text(box.centre, rows(d, tile["row"], tile["rows"]).middle, str(number))


def contiguous(project: Project) -> Canvas:
    canvas = Canvas(
        500,
        "Contiguous groups: one after the other, padded to whole tiles",
        "Every group begins where a tile does, so a tile's first row says which B it needs.",
    )
    grouped_rows(project, canvas, "contiguous", "index")
    canvas.footnote(
        "Each row of A has its group's index, and padding has -1. An empty group takes no room."
    )
    return canvas


def masked(project: Project) -> Canvas:
    canvas = Canvas(
        580,
        "Masked groups: fixed room, and a count that only the GPU knows",
        "Only tiles that hold a row get a number, so the blocks share the work evenly.",
    )
    grouped_rows(project, canvas, "masked", "count")
    canvas.footnote("The launch is the same for any counts, so one CUDA graph serves them all.")
    return canvas


def k_groups(project: Project) -> Canvas:
    lengths, block, side = (304, 0, 128, 208), k_block(project), 2 * TILE
    request = (
        f"--shape {side}x{side}x512 --tile {TILE}x{TILE} --groups {','.join(map(str, lengths))}"
    )
    tiles = facts(project, f"k-groups {request}")["tiles"]
    blocks = max(tile["first_k_block"] + tile["k_blocks"] for tile in tiles)
    canvas = Canvas(
        496,
        "In a weight gradient, the groups lie along K",
        "K counts tokens. "
        f"Each group is padded with zeros to whole blocks of {block}, and has a D of its own.",
    )
    a, b = Box(70, 116, 690, 56), Box(70, 180, 690, 56)
    for box, name in ((a, "A"), (b, "B")):
        canvas.box(box, PALE)
        canvas.heading(box.x - 22, box.middle, name)
    canvas.heading(a.x - 22, 370, "D")
    for group, length in enumerate(lengths):
        fill = tint(COLOURS[group], 0.45)
        own = {number: tile for number, tile in enumerate(tiles) if tile["group"] == group}
        d = Box(a.split(1, len(lengths)).cell(0, group).centre - 50, 320, 100, 100)
        canvas.box(d, fill if own else PALE, "" if own else "no tokens:\nno tiles", size=SMALL)
        canvas.text(d.centre, d.bottom + 18, f"group {group}")
        for number, tile in own.items():
            cell = d.split(side / TILE, side / TILE).cell(tile["row"] / TILE, tile["column"] / TILE)
            canvas.box(cell, fill, str(number))
        if not own:
            continue
        tile = own[min(own)]
        first, count = tile["first_k_block"], tile["k_blocks"]
        for box in (a, b):
            unit = box.split(1, blocks)
            canvas.box(unit.cell(0, first, 1, length / block), fill)
            if length % block:
                zeros = unit.cell(0, first + length / block, 1, count - length / block)
                canvas.label(zeros.centre, zeros.middle, "zeros")
            canvas.outline(unit.cell(0, first, 1, count), GREY, 1)
        canvas.span(a.split(1, blocks).cell(0, first, 1, count), f"group {group}: K = {length}")
        source = b.split(1, blocks).cell(0, first, 1, count)
        canvas.arrow((source.centre, b.bottom + 2), (d.centre, d.y - 2))
    for box in (a, b):
        canvas.grid(box, 1, blocks)
    canvas.footnote(
        "A numbered tile multiplies its group's K blocks, and adds the result to what D holds."
    )
    return canvas
