"""How warps and blocks share the work, and hand it on."""

from math import ceil, cos, radians, sin

from matplotlib.patches import Wedge

from report.canvas import Box, Canvas, Point, ink_on
from report.pictures.layouts import WARP_THREADS
from report.pictures.sources import constant, facts, k_block, kernel_constants, register_budget
from report.project import Project
from report.style import BLUE, GREY, INK, OF_A, OF_B, OF_D, ORANGE, PALE, PAPER, SMALL, tint

WARPGROUP_WARPS = 4


def ring(project: Project) -> Canvas:
    (stages,) = kernel_constants(project, 5, "kStages")
    shape = f"1x8x{(2 * stages + 2) * k_block(project)}"
    positions = facts(project, f"ring --stages {stages} --shape {shape}")["k_blocks"]
    canvas = Canvas(
        410,
        "K blocks go round a ring of stages",
        "A stage's barrier completes one phase on each lap, "
        "so the parity to wait for flips with the lap.",
    )
    # The moment at which the first lap's last K block is multiplied.
    first = stages - 1
    landed = [("landed", tint(BLUE))] * (stages - 2)
    states = dict(enumerate([("in use", BLUE), *landed, ("loading", ORANGE)], first))

    def at(radius: float, degrees: float) -> Point:
        return 170 + radius * cos(radians(degrees)), 236 + radius * sin(radians(degrees))

    sweep = 360 / stages
    for number, (state, fill) in states.items():
        stage = positions[number]["stage"]
        start = stage * sweep - 90
        canvas.add(Wedge(at(0, 0), 136, start, start + sweep, width=96, fc=fill, ec=PAPER, lw=3))
        words = f"K block {number}\n{state}"
        canvas.text(*at(88, start + sweep / 2), words, colour=ink_on(fill))
        canvas.label(*at(162, start + sweep / 2), f"stage {stage}")
    canvas.arrow(at(25, -170), at(25, -10), bend=-0.8)
    canvas.arrow(at(25, 10), at(25, 170), bend=-0.8)

    cell = Box(426, 160, 350 / len(positions), 40)
    for row, name in enumerate(["K block", "stage", "parity"]):
        canvas.text(cell.x - 10, cell.cell(row, 0).middle, name, "right")
    for number, position in enumerate(positions):
        canvas.box(cell.cell(0, number), states.get(number, ("", PALE))[1], str(number))
        canvas.box(cell.cell(1, number), PALE, str(position["stage"]))
        fill = tint(GREY, 0.6) if position["parity"] else PALE
        canvas.box(cell.cell(2, number), fill, str(position["parity"]))
    for lap, start in enumerate(range(0, len(positions), stages)):
        canvas.span(cell.cell(0, start, 1, min(stages, len(positions) - start)), f"lap {lap}")
    words = (
        f"Stage 0 holds K block 0, then {stages}, then {2 * stages}.\n"
        "The parity tells a K block that has landed\nfrom the one that was there a lap before."
    )
    canvas.text(cell.x, 326, words, "left")
    return canvas


def roles(project: Project) -> Canvas:
    rows, stages = kernel_constants(project, 6, "kBlockM", "kStages")
    few, many = register_budget(project, "kTwoConsumers")
    wgmma_rows = constant(project, "steps/03_wgmma/layout.cuh", "kWgmmaM")
    consumers = rows // wgmma_rows
    canvas = Canvas(
        470,
        "One warpgroup loads, and the others multiply",
        "They meet only at the two barriers of each stage. A small square is a thread.",
    )

    def warpgroup(x: float, y: float, heading: str, caption: str, fill: str) -> Box:
        box = canvas.box(Box(x, y, 192, 24), fill)
        canvas.grid(box, WARPGROUP_WARPS, WARP_THREADS)
        canvas.heading(box.centre, y - 16, heading)
        canvas.label(box.centre, y + 38, caption)
        return box

    producer = warpgroup(24, 200, "Producer", "one thread starts the copies", tint(ORANGE))
    canvas.box(producer.split(WARPGROUP_WARPS, WARP_THREADS), ORANGE, edge=INK)
    for i in range(consumers):
        caption = f"rows {i * wgmma_rows} to {(i + 1) * wgmma_rows - 1} of the tile"
        consumer = warpgroup(584, 150 + 100 * i, f"Consumer {i}", caption, BLUE)
    stack = Box(335, 128, 130, 168)
    canvas.heading(stack.centre, 108, "Shared memory")
    for stage in range(stages):
        canvas.box(stack.split(stages, 1).cell(stage, 0, 0.9), PALE, f"stage {stage}", edge=GREY)
    for left, right, forth, back in (
        (producer.right, stack.x, "TMA fills it", "waits until\nit is empty"),
        (stack.right, consumer.x, "read when full", "say when they\nare done"),
    ):
        canvas.arrow((left + 8, 196), (right - 8, 196), INK)
        canvas.text((left + right) / 2, 180, forth)
        canvas.arrow((right - 8, 228), (left + 8, 228))
        canvas.label((left + right) / 2, 252, back)

    canvas.heading(24, 342, "Registers for each thread", "left")
    total = few + consumers * many
    equal = [total // (consumers + 1)] * (consumers + 1)
    for y, name, shares in (
        (362, "at launch", equal),
        (404, "after setmaxnreg", [few] + [many] * consumers),
    ):
        canvas.text(148, y + 17, name, "right")
        unit = Box(160, y, 616 / total, 34)
        for i, share in enumerate(shares):
            canvas.box(unit.cell(0, sum(shares[:i]), 1, share), BLUE if i else ORANGE, str(share))
    return canvas


def split_k(project: Project) -> Canvas:
    m, n, k = 16, 4096, 7168
    pick = facts(project, f"selector --step 17 --shape {m}x{n}x{k}")["pick"]["constants"]
    split, rows = pick["kSplit"], constant(project, "steps/03_wgmma/layout.cuh", "kWgmmaM")
    m_rows, k_blocks = pick["kBlockM"], k // k_block(project)
    tiles = ceil(m / m_rows) * (n // rows)
    canvas = Canvas(
        440,
        "With few tiles, a cluster splits K",
        f"At {m}x{n}x{k} there are only {tiles} tiles. With {split} blocks for each, "
        f"{split * tiles} blocks read B.",
    )
    a, b = Box(150, 116, 600, 16), Box(150, 138, 600, 64)
    canvas.text(a.x - 10, a.middle, f"{m_rows} rows of A", "right")
    canvas.text(b.x - 10, b.middle, f"{rows} rows of B", "right")
    canvas.text(b.x - 10, 264, "each rank's sums", "right")
    total = canvas.box(
        Box(b.centre - 110, 346, 220, 40), tint(OF_D, 0.6), f"the tile of D, {m_rows} x {rows}"
    )
    for rank in range(split):
        strength = 0.75 if rank % 2 == 0 else 0.4
        first, end = (edge * k_blocks // split for edge in (rank, rank + 1))
        of_a, part = (box.split(1, k_blocks).cell(0, first, 1, end - first) for box in (a, b))
        canvas.span(canvas.box(of_a, tint(OF_A, strength)), f"K blocks {first} to {end - 1}")
        canvas.box(part, tint(OF_B, strength), f"rank {rank}")
        width = min(part.width - 12, 140)
        partial = Box(part.centre - width / 2, 244, width, 40)
        canvas.box(partial, tint(OF_D), f"{m_rows} x {rows}, FP32", size=SMALL)
        canvas.arrow((part.centre, part.bottom), (part.centre, partial.y))
        target = total.split(1, split).cell(0, rank)
        canvas.arrow((part.centre, partial.bottom), (target.centre, total.y))
    canvas.text(b.x - 10, total.middle, "their total", "right")
    canvas.footnote(
        "They meet in shared memory, and are added in the order of the ranks: "
        "every run gives the same bits."
    )
    return canvas
