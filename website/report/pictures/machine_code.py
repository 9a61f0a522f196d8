"""The control bits of real instructions, before and after step 16's patch."""

from report.canvas import Box, Canvas
from report.pictures.sources import Facts, constant, facts
from report.project import Project
from report.style import BLUE, GREY, ORANGE, PALE, SMALL, tint

WORD_BITS = 64
AS_COMPILED, NEVER_YIELD = -1, 0
FILLS = {"yield": ORANGE, "reuse": BLUE}


def assembly(ffma: Facts) -> str:
    registers = [ffma["destination"], *(source["register"] for source in ffma["sources"])]
    return "FFMA " + ", ".join(f"R{register}" for register in registers)


def control_bits(canvas: Canvas, ffma: Facts, fields: list[Facts], strip: Box) -> None:
    bits = ffma["words"][1] << WORD_BITS | ffma["words"][0]
    lowest, end = fields[0]["first"], fields[-1]["first"] + fields[-1]["bits"]
    cell = strip.split(1, end - lowest)
    for field in fields:
        first, count = field["first"], field["bits"]
        for bit in range(first, first + count):
            fill = FILLS.get(field["name"], PALE)
            canvas.box(cell.cell(0, end - 1 - bit), fill, str(bits >> bit & 1), code=True)
        canvas.span(cell.cell(0, end - first - count, 1, count), field["name"], below=True)

    whole = Box(strip.x, strip.y - 58, strip.width, 26).split(1, 2 * WORD_BITS)
    canvas.box(whole.cell(0, 0, 1, 2 * WORD_BITS), PALE, "opcode and operands", size=SMALL)
    control = whole.cell(0, 2 * WORD_BITS - end, 1, end - lowest)
    canvas.box(control, tint(GREY, 0.6), f"bits {end - 1} to {lowest}", size=SMALL)
    canvas.line([(control.x, control.bottom), (strip.x, strip.y)])
    canvas.line([(control.right, control.bottom), (strip.right, strip.y)])


def ffma_bits(project: Project) -> Canvas:
    answer = facts(project, "ffma")
    patterns = {one["pattern"]: one["ffmas"] for one in answer["patterns"]}
    period = constant(project, f"{project.step(16).folder}/launch.h", "kYieldPeriod")
    canvas = Canvas(
        580,
        "An FFMA yields or reuses, never both",
        "To yield lets another warp issue. To reuse keeps the scale in a cache for the next FFMA.",
    )
    compiled = patterns[AS_COMPILED]
    canvas.heading(
        24, 94, f"The {2 * WORD_BITS} bits of {assembly(compiled[1])}, as compiled", "left"
    )
    control_bits(canvas, compiled[1], answer["control_fields"], Box(24, 172, 752, 30))

    cell = Box(326, 286, 150, 30)
    canvas.heading(24, 266, "The start of a promotion in step 13", "left")
    for row, ffma in enumerate(compiled):
        canvas.text(24, cell.cell(row, 0).middle, assembly(ffma), "left", code=True)
    columns = {
        NEVER_YIELD: "Never yield",
        AS_COMPILED: "As compiled",
        period: f"Step 16: 1 in {period}",
    }
    for column, (pattern, heading) in enumerate(columns.items()):
        canvas.heading(cell.cell(0, column).centre, 266, heading)
        for row, ffma in enumerate(patterns[pattern]):
            reused = [f"R{source['register']}" for source in ffma["sources"] if source["reuse"]]
            words = "yield" if ffma["yields"] else " ".join(["reuse", *reused]) if reused else ""
            fill = ORANGE if ffma["yields"] else tint(BLUE) if reused else PALE
            canvas.box(cell.cell(row, column + 0.06, 0.94, 0.88), fill, words, size=SMALL + 1)
    canvas.footnote(
        "It is a yield bit of 0 that yields. "
        "Each source has a reuse bit, and the middle one is the scale's."
    )
    return canvas
