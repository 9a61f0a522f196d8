"""The three steps from grouped GEMMs to an expert layer."""

from report.canvas import Box, Canvas
from report.project import Project
from report.style import BLUE, GREEN, GREY, ORANGE, PALE, PURPLE, SMALL, tint

COLOURS = (BLUE, PURPLE, GREEN)
# Each token's two experts.
ROUTES = ((0, 2), (0, 1), (1, 2), (2, 0))


def swiglu(_project: Project) -> Canvas:
    canvas = Canvas(
        380,
        "One tile holds a gate and the values that it gates",
        "Its two parts come from rows of the weights that lie far apart. Nothing is repacked.",
    )
    gate, up = tint(ORANGE, 0.35), tint(ORANGE, 0.8)
    weights = Box(40, 116, 130, 52)
    canvas.heading(weights.centre, 96, "w13, as stored")
    blocks = [
        canvas.box(weights.cell(i, 0), fill, words)
        for i, (fill, words) in enumerate(
            [(gate, "gate 0"), (PALE, "gate 1"), (up, "up 0"), (PALE, "up 1")]
        )
    ]
    tile = Box(280, 168, 120, 104)
    canvas.heading(tile.right, 96, "Tile 0, in registers")
    first = canvas.box(tile, gate, "part 0:\ngate")
    second = canvas.box(tile.cell(0, 1), up, "part 1:\nup")
    canvas.arrow((weights.right + 2, blocks[0].middle), (first.centre, first.y - 2), bend=-0.15)
    canvas.arrow((weights.right + 2, blocks[2].middle), (second.centre, tile.bottom + 2), bend=0.4)
    hidden = canvas.box(Box(640, tile.y, 100, tile.height), tint(GREEN, 0.5), "128 columns\nof FP8")
    canvas.box(Box(hidden.right + 6, tile.y, 14, tile.height), GREEN)
    canvas.heading(hidden.centre + 10, 96, "The hidden layer")
    canvas.label(hidden.centre + 10, tile.bottom + 16, "and a scale for each row")
    canvas.arrow((second.right + 2, tile.middle), (hidden.x - 2, tile.middle))
    canvas.label((second.right + hidden.x) / 2, tile.middle - 14, "silu(gate) * up")
    canvas.footnote("The same register of the same thread holds a gate and its value.")
    return canvas


def gather(_project: Project) -> Canvas:
    canvas = Canvas(
        430,
        "The sort moves numbers, and the tokens stay where they are",
        "Four tokens choose two of three experts each. Expert 2's tile fetches its own rows.",
    )
    ids, sources, tokens = Box(90, 116, 40, 32), Box(300, 116, 60, 32), Box(450, 116, 110, 32)
    tile = Box(650, 244, 110, 32)
    for box, words in ((ids.cell(0, 0, 1, 2), "topk_ids"), (sources, "sources"), (tokens, "FP8 x")):
        canvas.heading(box.centre, 96, words)
    for token, experts in enumerate(ROUTES):
        canvas.label(ids.x - 8, ids.cell(token, 0).middle, f"token {token}", "right")
        canvas.box(tokens.cell(token, 0), PALE, f"token {token}")
        for choice, expert in enumerate(experts):
            canvas.box(ids.cell(token, choice), tint(COLOURS[expert], 0.45), str(expert))
    canvas.arrow((ids.x + 90, 180), (sources.x - 70, 180))
    canvas.label(ids.x + 115, 166, "sort")
    rows = sorted((expert, token) for token, experts in enumerate(ROUTES) for expert in experts)
    last = [token for expert, token in rows if expert == len(COLOURS) - 1]
    for row, (expert, token) in enumerate(rows):
        cell = canvas.box(sources.cell(row, 0), tint(COLOURS[expert], 0.45), str(token))
        if row == 0 or rows[row - 1][0] != expert:
            canvas.label(cell.x - 8, cell.middle, f"expert {expert}", "right")
        if expert == len(COLOURS) - 1:
            source = tokens.cell(token, 0)
            target = tile.cell(last.index(token), 0)
            canvas.box(target, tint(COLOURS[expert], 0.45), f"token {token}")
            canvas.line([(cell.right + 2, cell.middle), (source.x - 2, source.middle)], dashed=True)
            canvas.arrow((source.right + 2, source.middle), (target.x - 2, target.middle))
    canvas.heading(tile.centre, 96, "A stage's A")
    canvas.footnote("Each arrow is a few cp.async of 16 bytes, for one K block of one token.")
    return canvas


def launches(_project: Project) -> Canvas:
    canvas = Canvas(
        400,
        "A launch begins early, and does what needs nothing from the one before",
        "Time runs to the right. The lengths are a sketch of a layer with few tokens.",
    )
    unit = Box(120, 104, 26, 34)
    works: list[tuple[str, float]] = [
        ("sort", 2),
        ("quantize", 3),
        ("first GEMM", 7),
        ("second GEMM", 6),
        ("sum", 2),
    ]
    canvas.heading(unit.x - 12, unit.middle, "Step 23", "right")
    start = 0.0
    for words, length in works:
        canvas.box(unit.cell(0, start, 1, length), tint(BLUE, 0.45), words, size=SMALL)
        start += length + 1
    canvas.heading(unit.x - 12, unit.cell(2, 0).middle, "Step 24", "right")
    start = 0
    overlapped: list[tuple[str, str, float]] = [
        ("route", "", 3),
        ("first GEMM", "set up", 6.5),
        ("second GEMM", "load w2", 4.5),
        ("sum", "read tables", 1.5),
    ]
    for row, (words, early, length) in enumerate(overlapped, 2):
        if early:
            canvas.box(unit.cell(row, start - 3, 1, 3), tint(ORANGE, 0.45), early, size=SMALL)
        work = canvas.box(unit.cell(row, start, 1, length), tint(BLUE, 0.45), words, size=SMALL)
        if early:
            canvas.line([(work.x, work.y - unit.height), (work.x, work.bottom)], GREY, 2)
        start += length
    canvas.key(unit.x, 338, tint(ORANGE, 0.45), "before griddepcontrol.wait")
    canvas.key(unit.x + 240, 338, tint(BLUE, 0.45), "after it")
    canvas.footnote("One launch sorts and quantizes, since neither needs the other.")
    return canvas
