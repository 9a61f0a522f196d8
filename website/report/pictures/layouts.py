"""Where a tile's bytes lie in shared memory, and its sums in registers."""

from collections import Counter
from collections.abc import Container

from report.canvas import Box, Canvas
from report.pictures.sources import facts
from report.project import Project
from report.style import BLUE, MUTED, OF_D, ORANGE, PALE, RULE, SMALL, tint

WARP_THREADS = 32
WARP_ROWS = 16
# A pattern of the 128-byte swizzle has so many rows, and a row so many chunks.
PATTERN = 8


def chunk_places(project: Project, width: int) -> dict[tuple[int, int], int]:
    """For each row and chunk, the place in the row where it is kept."""
    chunks = facts(project, f"swizzle --swizzle {width}")["chunks"]
    return {(one["row"], one["chunk"]): one["banks"][0] // len(one["banks"]) for one in chunks}


def swizzled_tile(
    project: Project, canvas: Canvas, tile: Box, rows: int, colour: str, marked: Container[int]
) -> None:
    canvas.box(tile, tint(colour))
    for (row, chunk), place in chunk_places(project, 128).items():
        for repeat in range(row, rows, PATTERN):
            if chunk in marked:
                canvas.box(tile.split(rows, PATTERN).cell(repeat, place), colour)
    canvas.grid(tile, rows, PATTERN)


def swizzle(project: Project) -> Canvas:
    canvas = Canvas(
        500,
        "The swizzle spreads a column over all the banks",
        "Eight rows of 128 bytes, in numbered chunks of 16. "
        "wgmma reads one chunk of each row at once.",
    )
    for x, width, heading in ((76, 0, "In order"), (456, 128, "Swizzled: chunk ^ (row % 8)")):
        cell = Box(x, 144, 39, 30)
        centre = cell.cell(0, 0, 1, PATTERN).centre
        canvas.heading(centre, 98, heading)
        places = chunk_places(project, width)
        for (row, chunk), place in places.items():
            canvas.box(cell.cell(row, place), BLUE if chunk == 0 else PALE, str(chunk))
        reads = Counter(place for (_, chunk), place in places.items() if chunk == 0)
        for i in range(PATTERN):
            canvas.label(x - 8, cell.cell(i, 0).middle, f"row {i}", "right")
            banks = f"{4 * i}-{4 * i + 3}"
            canvas.text(cell.cell(0, i).centre, 131, banks, size=SMALL - 1, colour=MUTED)
            fill = ORANGE if reads[i] > 1 else tint(BLUE) if reads[i] else PALE
            canvas.box(cell.cell(PATTERN + 0.5, i), fill, str(reads[i] or ""))
        canvas.label(x - 8, 131, "banks", "right")
        canvas.label(x - 8, cell.cell(PATTERN + 0.5, 0).middle, "reads", "right")
        passes = max(reads.values())
        verdict = (
            f"{passes} reads wait for the same banks" if passes > 1 else "No bank is read twice"
        )
        canvas.text(centre, 452, verdict)
        canvas.heading(centre, 472, f"{passes} cycles" if passes > 1 else "1 cycle")
    return canvas


def accumulator(project: Project) -> Canvas:
    rows, columns, shown_columns, thread = 64, 32, 16, 5
    sums = facts(project, f"accumulator --tile {rows}x{columns}")["sums"]
    canvas = Canvas(
        516,
        "Of every 8 columns, a thread holds two pairs of sums",
        f"The result of a {rows} x {columns} wgmma, "
        "and the thread whose registers hold each part of it",
    )
    whole = Box(76, 136, 160, 320)
    canvas.heading(whole.centre, 96, "The warpgroup's tile")
    canvas.span(whole, f"{columns} columns")
    for warp in range(rows // WARP_ROWS):
        band = canvas.box(
            whole.split(rows, 1).cell(warp * WARP_ROWS, 0, WARP_ROWS), tint(OF_D, 0.2)
        )
        canvas.label(band.x - 8, band.middle, f"warp {warp}", "right")

    cell, small = Box(308, 136, 29, 20), whole.split(rows, columns)
    zoom = cell.cell(0, 0, WARP_ROWS, shown_columns)
    canvas.heading(zoom.centre, 96, "Its corner, with the number of each pair's thread")
    for one in sums:
        row, column = one["row"], one["column"]
        if one["thread"] == thread:
            canvas.box(small.cell(row, column), BLUE, edge=BLUE)
        if row >= WARP_ROWS or column >= shown_columns:
            continue
        if one["thread"] == thread:
            canvas.box(cell.cell(row, column), BLUE, f"[{one['register']}]", size=SMALL)
        elif one["register"] % 2 == 0:
            fill = tint(OF_D, 0.2 if (row // 8 + column // 8) % 2 == 0 else 0.35)
            canvas.box(cell.cell(row, column, 1, 2), fill, str(one["thread"]), size=SMALL)
    for row in range(WARP_ROWS):
        canvas.label(zoom.x - 8, cell.cell(row, 0).middle, str(row), "right")
    for column in range(shown_columns):
        canvas.label(cell.cell(0, column).centre, zoom.y - 12, str(column))
    canvas.outline(small.cell(0, 0, WARP_ROWS, shown_columns))
    canvas.outline(zoom)
    canvas.arrow((whole.right + 4, 176), (zoom.x - 24, 176))
    canvas.key(
        whole.x,
        486,
        BLUE,
        f"thread {thread}, with the index of each of its registers. They lie in two rows, 8 apart.",
    )
    return canvas


def staging(project: Project) -> Canvas:
    columns, stored_columns, chunk_columns = 64, 16, 8
    canvas = Canvas(
        380,
        "Sums leave through shared memory, in whole rows",
        f"One warp's {WARP_ROWS} rows, {columns} columns at a time. "
        "Strong colour: what one stmatrix moves.",
    )
    registers, tile, d = (Box(x, 140, 192, 160) for x in (24, 304, 584))
    marked = range(stored_columns // chunk_columns)
    for box in (registers, d):
        canvas.box(box, tint(OF_D))
        canvas.box(box.split(1, columns).cell(0, 0, 1, stored_columns), OF_D)
    canvas.grid(registers, WARP_ROWS, columns // 2)
    canvas.grid(d, WARP_ROWS, 1)
    swizzled_tile(project, canvas, tile, WARP_ROWS, OF_D, marked)
    for box, heading, piece, caption in (
        (
            registers,
            "Registers",
            "pieces of 2 sums",
            "A thread holds only pairs,\n4 bytes each in BF16",
        ),
        (tile, "Staging tile", "pieces of 16 bytes", "Swizzled, so that 8 rows\nshare no bank"),
        (
            d,
            "D, in global memory",
            "pieces of 128 bytes",
            "TMA undoes the swizzle,\nand the warp moves on",
        ),
    ):
        canvas.outline(box, RULE, 1)
        canvas.heading(box.centre, 98, heading)
        canvas.span(box, piece)
        canvas.text(box.centre, 338, caption)
    for source, target, name in ((registers, tile, "stmatrix"), (tile, d, "TMA store")):
        canvas.arrow((source.right + 6, source.middle), (target.x - 6, source.middle))
        canvas.text((source.right + target.x) / 2, source.middle - 18, name)
    return canvas
