"""How operands get from global memory into an SM."""

from report.canvas import Box, Canvas
from report.pictures.layouts import PATTERN, WARP_THREADS, swizzled_tile
from report.pictures.sources import constant, k_block, kernel_constants
from report.project import Project
from report.style import GREY, OF_A, OF_B, OF_D, PALE, PAPER, RULE, SMALL, tint

KIB = 1024


def naive_access(project: Project) -> Canvas:
    sector = constant(project, "common/emulator/warp_requests.cpp", "kSectorBytes")
    canvas = Canvas(
        470,
        f"One load of B touches {WARP_THREADS} sectors, for one byte of each",
        f"What the {WARP_THREADS} threads of a warp read in one turn of the loop over K",
    )
    sectors_across, pitch = 3, 8
    for x, name, colour, rows, caption in (
        (60, "A", OF_A, [5], "All threads read the same byte"),
        (440, "B", OF_B, range(WARP_THREADS), "Each thread reads a row of its own"),
    ):
        matrix = canvas.box(Box(x, 135, 270, WARP_THREADS * pitch), PALE)
        cell = matrix.split(WARP_THREADS, sectors_across)
        canvas.heading(matrix.centre, 94, f"{name}: {caption.lower()}")
        canvas.span(cell.cell(0, 1), f"a sector of {sector} bytes")
        fetched = canvas.box(cell.cell(rows[0], 1, len(rows)), tint(colour))
        canvas.box(fetched.split(1, sector).cell(0, 12), colour, edge=colour)
        canvas.grid(matrix, WARP_THREADS, sectors_across)
        canvas.label(matrix.right, 123, "K →", "right")
        used = f"{len(rows) * sector:,} bytes fetched, {len(rows)} used"
        canvas.heading(matrix.centre, matrix.bottom + 20, used)
        if len(rows) == 1:
            canvas.label(matrix.right + 6, fetched.middle, "all threads", "left")
        else:
            for thread in (0, WARP_THREADS // 2, WARP_THREADS - 1):
                canvas.label(
                    matrix.right + 6, cell.cell(thread, 0).middle, f"thread {thread}", "left"
                )
    canvas.footnote(
        "Memory is read in whole sectors. Pale colour is fetched, and strong colour is used."
    )
    return canvas


def outer_product(canvas: Canvas, sums: Box, depth: float) -> tuple[Box, Box]:
    """A's rows to the left of the sums, and B's above them."""
    canvas.box(sums, tint(OF_D))
    a = canvas.box(Box(sums.x - depth - 8, sums.y, depth, sums.height), tint(OF_A))
    b = canvas.box(Box(sums.x, sums.y - depth - 8, sums.width, depth), tint(OF_B))
    return a, b


def tile_reuse(project: Project) -> Canvas:
    names = "kBlockM", "kBlockN", "kBlockK", "kThreadM", "kThreadN"
    m, n, k, thread_m, thread_n = kernel_constants(project, 2, *names)
    canvas = Canvas(
        450,
        "Load a value once, and use it many times",
        "A tile of D needs only a thin slice of A and of B at a time. The same holds for a thread.",
    )
    block, thread = Box(130, 175, 192, 192), Box(520, 175, 192, 192)

    canvas.heading(block.centre - 28, 96, "A block shares its slices")
    a, b = outer_product(canvas, block, block.width * k / n)
    canvas.text(a.centre, a.middle, f"A\n{m}\nx {k}", size=SMALL)
    canvas.text(b.centre, b.middle, f"B: {n} x {k}", size=SMALL)
    canvas.text(block.centre, block.middle + 20, f"tile of D\n{m} x {n}")
    # A thread's rows are adjacent, and its columns are spread evenly.
    for column in range(thread_n):
        cell = block.split(m // thread_m, n).cell(2, 5 + column * n // thread_n)
        canvas.box(cell, OF_D, edge=OF_D)
    canvas.label(block.centre, cell.bottom + 12, "one thread's sums")
    canvas.arrow((block.right + 4, cell.middle), (thread.x - 44, cell.middle))

    canvas.heading(thread.centre - 16, 96, "A thread keeps its own in registers")
    cell = thread.split(thread_m, thread_n)
    a, b = outer_product(canvas, thread, cell.width)
    canvas.box(cell.cell(2, 0, 1, thread_n), tint(OF_D, 0.7))
    canvas.box(a.split(thread_m, 1).cell(2, 0), OF_A)
    for box, rows, columns in ((thread, thread_m, thread_n), (a, thread_m, 1), (b, 1, thread_n)):
        canvas.grid(box, rows, columns)
    canvas.label(b.centre, b.y - 12, f"{thread_n} values of B")
    canvas.label(a.x - 8, a.middle + 20, f"{thread_m} values\nof A", "right")

    for x, loaded, products, memory in (
        (block.centre - 28, (m + n) * k, m * n * k, "global"),
        (thread.centre - 16, thread_m + thread_n, thread_m * thread_n, "shared"),
    ):
        words = f"{loaded:,} values from {memory} memory\nfeed {products:,} multiplications"
        canvas.text(x, 404, words)
    return canvas


def tma_box(project: Project) -> Canvas:
    (rows,), k = kernel_constants(project, 4, "kBlockM"), k_block(project)
    canvas = Canvas(
        440,
        "One instruction copies a whole box",
        "A thread gives two coordinates. TMA finds the addresses, swizzles, and pads with zeros.",
    )
    inside = 0.75  # of the box's rows
    matrix = canvas.box(Box(70, 140, 280, 70 * (2 + inside)), PALE, edge=RULE)
    cell = Box(matrix.x, matrix.y, 70, 70)
    canvas.grid(cell.cell(0, 0, 3, 4), 3, 4, 1.5)
    canvas.heading(matrix.centre, 96, "A, in global memory")
    canvas.span(cell.cell(0, 2), f"{k} of K")
    canvas.label(matrix.x - 8, cell.middle, f"{rows}\nrows", "right")
    copied = canvas.box(cell.cell(2, 2, inside), tint(OF_A), "box")
    canvas.box(copied.split(1, PATTERN), OF_A)
    box = cell.cell(2, 2)
    canvas.outline(box)
    canvas.label(box.centre, box.bottom + 24, "the last box overhangs\nthe end of the matrix")
    canvas.text(box.x - 8, box.y + 16, "(k, row)", "right", size=SMALL, code=True)

    tile, drawn_rows = Box(540, 140, 192, 192), 16
    canvas.heading(tile.centre, 96, "Its tile, in shared memory")
    canvas.span(tile, f"{k} bytes, swizzled")
    swizzled_tile(project, canvas, tile, drawn_rows, OF_A, {0})
    zeros = tile.split(1, 1).cell(inside, 0, 1 - inside)
    canvas.box(zeros, PAPER, "zeros", edge=RULE)
    canvas.outline(tile)

    engine = canvas.box(Box(405, 276, 80, 60), PALE, "TMA", edge=GREY)
    canvas.arrow((box.right, engine.middle), (engine.x, engine.middle), OF_A)
    canvas.arrow((engine.right, engine.y + 12), (tile.x - 2, tile.middle + 10), OF_A)
    words = f"mbarrier: counts\n{rows * k:,} bytes, zeros too"
    barrier = canvas.box(Box(tile.x, 366, tile.width, 48), PALE, words, edge=GREY)
    canvas.arrow((engine.centre, engine.bottom), (barrier.x, barrier.middle), bend=0.3)
    canvas.key(matrix.x, 408, OF_A, "the first 16 bytes of each row")
    return canvas


def multicast(project: Project) -> Canvas:
    m, n, blocks = kernel_constants(project, 12, "kBlockM", "kBlockN", "kClusterBlocks")
    a_kib, b_kib = (rows * k_block(project) // KIB for rows in (m, n))
    canvas = Canvas(
        430,
        "One load of B feeds both SMs of a cluster",
        "Their tiles lie one above the other in D, so they need other rows of A but the same B.",
    )
    canvas.box(Box(60, 280, 680, 84), PALE, edge=RULE)
    canvas.heading(72, 296, "L2", "left")
    sources = [Box(290 + 115 * rank, 300, 105, 48) for rank in range(blocks)]
    slice_fills = [OF_B, tint(OF_B, 0.45)]
    for rank, sm in enumerate([Box(60, 90, 320, 100), Box(420, 90, 320, 100)]):
        canvas.box(sm, PALE, edge=RULE)
        canvas.heading(sm.centre, sm.y + 18, f"Shared memory of block {rank}")
        slot = Box(sm.x + 10, sm.y + 40, 100, 48)
        # A lies on the outer side, so that its arrow crosses no other.
        a = canvas.box(slot.cell(0, 2 * rank), OF_A, f"A of\nblock {rank}")
        source = canvas.box(Box(110 + 480 * rank, 300, 100, 48), OF_A, f"A: {a_kib} KiB")
        canvas.arrow((source.centre, source.y), (a.centre, a.bottom), OF_A)
        for part, fill in enumerate(slice_fills):
            b = canvas.box(slot.cell(0, 1 - rank + part), fill, f"B, slice {part}")
            canvas.arrow((sources[part].centre, sources[part].y), (b.centre, b.bottom), OF_B)
    for part, source in enumerate(sources):
        words = f"B: {b_kib // blocks} KiB\nblock {part} asks"
        canvas.box(source, slice_fills[part], words)
    shared, apart = blocks * a_kib + b_kib, blocks * (a_kib + b_kib)
    words = f"For each K block of two {m}x{n} tiles, L2 is read for {shared} KiB, not {apart} KiB"
    canvas.heading(400, 396, words)
    return canvas
