"""How D is cut into tiles, and in which order the SMs get them."""

from collections import defaultdict
from itertools import groupby
from math import ceil

from report.canvas import Box, Canvas
from report.pictures.sources import Facts, facts, k_block
from report.project import Project
from report.style import GREY, INK, OF_A, OF_B, OF_D, PALE, PAPER, SMALL, tint

SMS = 132


def tile_choice(project: Project) -> Canvas:
    m, n, k = 256, 4096, 7168
    request = f"--shape {m}x{n}x{k} --sms {SMS}"
    selector = facts(project, f"selector --step 09 {request}")

    def size(candidate: Facts) -> tuple[int, int]:
        return candidate["constants"]["kBlockM"], candidate["constants"]["kBlockN"]

    pick = size(selector["pick"])
    times = {size(one): one["model_microseconds"] for one in selector["candidates"]}
    sizes = sorted({(128, 256), (128, 128), pick, (64, 32)}, key=lambda size: -size[0] * size[1])
    canvas = Canvas(
        170 + 76 * len(sizes),
        "Large tiles leave SMs idle, and small ones load more",
        f"The selector weighs the two for each shape. This is {m}x{n}x{k}, on {SMS} SMs.",
    )
    for x, heading in (
        (24, "Tile"),
        (120, "D"),
        (448, "SMs"),
        (590, "Loaded"),
        (680, "Model's time"),
    ):
        canvas.heading(x, 98, heading, "left")
    for i, (rows, columns) in enumerate(sizes):
        schedule = facts(project, f"tiles {request} --tile {rows}x{columns}")
        count, waves, y = len(schedule["tiles"]), schedule["waves"], 126 + 76 * i
        chosen = (rows, columns) == pick
        if chosen:
            canvas.outline(Box(14, y - 10, 772, 72), OF_D)
        canvas.text(24, y + 18, f"{rows}x{columns}", "left", bold=chosen)
        d = canvas.box(Box(120, y + 8, 304, 304 * m / n), tint(OF_D, 0.7))
        canvas.grid(d, m // rows, n // columns, 0.7)
        canvas.label(d.x, y + 48, f"{count} tiles", "left")

        across, busy = 22, SMS if waves > 1 else count
        card = canvas.box(Box(448, y, 121, 33), tint(GREY, 0.35))
        sm = card.split(SMS // across, across)
        canvas.box(sm.cell(0, 0, busy // across, across), OF_A, edge="none")
        canvas.box(sm.cell(busy // across, 0, 1, busy % across), OF_A, edge="none")
        canvas.grid(card, SMS // across, across)
        canvas.label(card.x, y + 48, f"{busy} busy" if waves == 1 else f"{waves} waves", "left")

        canvas.text(590, y + 18, f"{count * (rows + columns) * k / 1e6:.0f} MB", "left")
        ratio = times[rows, columns] / times[pick]
        canvas.text(680, y + 18, "the least" if chosen else f"{ratio:.1f}x", "left", bold=chosen)
    canvas.footnote(
        "Loaded: the bytes of A and B that all tiles ask L2 for. The times are estimates."
    )
    return canvas


def shared_tiles(project: Project) -> Canvas:
    m, n, k = 640, 512, 7168
    canvas = Canvas(
        470,
        "Half of K for each block, and the tile can be twice as wide",
        f"This is {m}x{n}x{k}. A sheet is D, summed over one range of K. One tile is marked.",
    )
    for x, step in ((100, 13), (440, 21)):
        pick = facts(project, f"selector --step {step} --shape {m}x{n}x{k}")["pick"]["constants"]
        rows, columns, split = pick["kBlockM"], pick["kBlockN"], pick.get("kSplit", 1)
        down, across, k_blocks = ceil(m / rows), ceil(n / columns), k // k_block(project)
        sheet = Box(x, 124, 200, 200)
        for rank in range(split):
            sheet = canvas.box(
                Box(x + 56 * rank, 124 + 40 * rank, 200, 200), tint(OF_D, 0.45 - 0.2 * rank)
            )
            canvas.box(sheet.split(down, across).cell(0, 0), OF_D)
            canvas.grid(sheet, down, across, 0.5)
        centre = (x + sheet.right) / 2
        blocks = down * across * split
        canvas.heading(centre, 98, f"Step {step}: tiles of {rows}x{columns}")
        canvas.text(centre, 388, f"{blocks} blocks, with {k_blocks // split} K blocks each")
        canvas.text(centre, 410, f"A block loads {(rows + columns) * k / split / 1e3:.0f} kB")
    canvas.footnote("The marked blocks on the right are one cluster, and add up their sums.")
    return canvas


def wave_boxes(tiles: list[tuple[int, int]], cell: Box) -> list[Box]:
    """Covers a wave with few boxes. Within a column, its rows of tiles are adjacent."""
    rows = defaultdict(list)
    for row, column in tiles:
        rows[column].append(row)
    boxes = []
    for (*run, _), same in groupby(
        enumerate(sorted(rows)), lambda at: (min(rows[at[1]]), len(rows[at[1]]), at[1] - at[0])
    ):
        columns = [column for _, column in same]
        boxes.append(cell.cell(run[0], columns[0], run[1], len(columns)))
    return boxes


def tile_order(project: Project) -> Canvas:
    side, height, width, band = 6144, 128, 256, 16
    down, across = side // height, side // width
    canvas = Canvas(
        560,
        "A wave that covers a square loads the least",
        f"A wave is the {SMS} tiles that are in work at once. "
        f"D is {side} x {side}, in tiles of {height}x{width}.",
    )
    for x, tiles_in_band, heading in (
        (60, 1, "Row by row"),
        (450, band, f"In bands of {band} rows of tiles"),
    ):
        request = f"--shape {side}x{side}x128 --tile {height}x{width} --sms {SMS}"
        schedule = facts(project, f"tiles {request} --band {tiles_in_band}")
        d = Box(x, 140, 312, 312)
        cell = d.split(down, across)
        waves = defaultdict(list)
        for tile in schedule["tiles"]:
            waves[tile["wave"]].append((tile["row"] // height, tile["column"] // width))
        labels = []
        for wave, tiles in waves.items():
            fill = OF_D if wave == 0 else tint(GREY, 0.2 if wave % 2 else 0.5)
            boxes = [canvas.box(box, fill, edge="none") for box in wave_boxes(tiles, cell)]
            labels.append(max(boxes, key=lambda box: box.width * box.height))
        canvas.grid(d, down, across, 0.25)
        # The way from the first tile to the next ones.
        start = cell.cell(2, 1)
        end = start.cell(0, 5) if tiles_in_band == 1 else start.cell(12, 0)
        canvas.arrow((start.x, start.y), (end.x, end.y), PAPER)
        for wave, box in enumerate(labels):
            centre = d.centre if tiles_in_band == 1 else box.centre
            words, colour = ("wave 0", PAPER) if wave == 0 else (str(wave), INK)
            canvas.text(centre, box.middle, words, colour=colour, bold=True)

        rows, columns = (len(set(indices)) for indices in zip(*waves[0], strict=True))
        a, b = (
            canvas.box(Box(x - 24, d.y, 18, d.height), PALE),
            canvas.box(Box(x, d.y - 24, d.width, 18), PALE),
        )
        canvas.box(a.split(down, 1).cell(0, 0, rows), OF_A, "A", size=SMALL)
        canvas.box(b.split(1, across).cell(0, 0, 1, columns), OF_B, "B", size=SMALL)
        canvas.heading(d.centre, 96, heading)
        canvas.text(
            d.centre, 476, f"Wave 0 loads {rows * height:,} rows of A and {columns * width:,} of B"
        )
        canvas.heading(d.centre, 496, f"{rows * height + columns * width:,} rows")
    waves_in_all, idle = schedule["waves"], schedule["idle_sms"]
    canvas.footnote(
        f"Either way there are {waves_in_all} waves, and {idle} SMs are idle in the last."
    )
    return canvas
