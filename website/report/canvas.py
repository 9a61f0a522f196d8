"""Boxes, words and arrows, placed in pixels from the top left corner."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import FancyArrowPatch, Patch, Rectangle

from report.style import GREY, INK, MARGIN, MUTED, NORMAL, PAPER, SMALL, WIDTH, new_figure, to_svg

Point = tuple[float, float]

LINE_SPACING = 1.35
# From the middle of a line of text down to its baseline, as a share of its size.
BASELINE = 0.35


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def centre(self) -> float:
        return self.x + self.width / 2

    @property
    def middle(self) -> float:
        return self.y + self.height / 2

    def cell(self, row: float, column: float, rows: float = 1, columns: float = 1) -> "Box":
        """A part of the grid whose first cell this box is."""
        x, y = self.x + column * self.width, self.y + row * self.height
        return Box(x, y, columns * self.width, rows * self.height)

    def split(self, rows: float, columns: float) -> "Box":
        """The first cell of a grid that fills this box."""
        return Box(self.x, self.y, self.width / columns, self.height / rows)


def ink_on(fill: str) -> str:
    red, green, blue = to_rgb(fill)
    return PAPER if fill != "none" and 0.3 * red + 0.6 * green + 0.1 * blue < 0.45 else INK


class Canvas:
    def __init__(self, height: float, title: str, subtitle: str) -> None:
        self.title = title
        self.height = height
        self.figure = new_figure(height, title)
        self.sheet = self.figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(height, 0), zorder=1)
        self.sheet.set_axis_off()
        self.text(MARGIN, 57, subtitle, "left", colour=MUTED)

    def to_svg(self) -> str:
        return to_svg(self.figure, self.title)

    def layer(self) -> int:
        """What is drawn later lies on top."""
        return len(self.sheet.get_children())

    def text(
        self,
        x: float,
        y: float,
        words: str,
        align: str = "center",
        *,
        size: float = NORMAL,
        colour: str = INK,
        bold: bool = False,
        code: bool = False,
    ) -> None:
        """Its lines are centred on y. Each is placed by itself, so that any font aligns them."""
        lines = words.splitlines()
        for i, line in enumerate(lines):
            baseline = y + size * (BASELINE + LINE_SPACING * (i - (len(lines) - 1) / 2))
            font = {"family": "monospace" if code else "sans-serif", "size": size}
            weight = "bold" if bold else "normal"
            self.sheet.text(
                x, baseline, line, font, ha=align, color=colour, weight=weight, zorder=self.layer()
            )

    def label(self, x: float, y: float, words: str, align: str = "center") -> None:
        self.text(x, y, words, align, size=SMALL, colour=MUTED)

    def heading(self, x: float, y: float, words: str, align: str = "center") -> None:
        self.text(x, y, words, align, bold=True)

    def footnote(self, words: str) -> None:
        self.label(MARGIN, self.height - 14 - 7 * len(words.splitlines()), words, "left")

    def add(self, patch: Patch) -> None:
        patch.set(clip_on=False, zorder=self.layer())
        self.sheet.add_artist(patch)

    def box(
        self,
        box: Box,
        fill: str,
        words: str = "",
        *,
        edge: str = PAPER,
        size: float = NORMAL,
        code: bool = False,
    ) -> Box:
        self.add(Rectangle((box.x, box.y), box.width, box.height, fc=fill, ec=edge))
        self.text(box.centre, box.middle, words, size=size, colour=ink_on(fill), code=code)
        return box

    def outline(self, box: Box, colour: str = INK, width: float = 1.5) -> None:
        self.add(Rectangle((box.x, box.y), box.width, box.height, fill=False, ec=colour, lw=width))

    def line(
        self, points: Sequence[Point], colour: str = GREY, width: float = 1, dashed: bool = False
    ) -> None:
        xs, ys = zip(*points, strict=True)
        look = {"color": colour, "lw": width, "ls": "--" if dashed else "-", "clip_on": False}
        self.sheet.plot(xs, ys, zorder=self.layer(), solid_capstyle="butt")[0].set(**look)

    def strokes(self, pairs: Sequence[tuple[Point, Point]], colour: str, width: float = 1) -> None:
        """Many short lines as one path."""
        if pairs:
            self.line([point for pair in pairs for point in (*pair, (nan, nan))], colour, width)

    def grid(self, box: Box, rows: int, columns: int, width: float = 1) -> None:
        """Cuts a filled box into cells."""
        cell = box.split(rows, columns)
        ys = [cell.cell(row, 0).y for row in range(1, rows)]
        xs = [cell.cell(0, column).x for column in range(1, columns)]
        across = [((box.x, y), (box.right, y)) for y in ys]
        self.strokes(across + [((x, box.y), (x, box.bottom)) for x in xs], PAPER, width)

    def arrow(self, start: Point, end: Point, colour: str = MUTED, bend: float = 0) -> None:
        shape = {"arrowstyle": "-|>", "mutation_scale": 12, "connectionstyle": f"arc3,rad={bend}"}
        arrow = FancyArrowPatch(start, end, color=colour, lw=1.4)
        arrow.set(**shape)
        self.add(arrow)

    def span(self, box: Box, words: str, below: bool = False) -> None:
        """A bracket along the top or the bottom of a box."""
        y, away = (box.bottom, 1) if below else (box.y, -1)
        near, far, left, right = y + 4 * away, y + 9 * away, box.x + 1, box.right - 1
        self.line([(left, near), (left, far), (right, far), (right, near)])
        self.label(box.centre, y + 19 * away, words)

    def key(self, x: float, y: float, fill: str, words: str) -> None:
        self.box(Box(x, y - 7, 14, 14), fill)
        self.label(x + 20, y, words, "left")

    def axes(self, box: Box) -> Axes:
        """A plot. It lies below all else, so that the canvas can write on it."""
        bottom = 1 - box.bottom / self.height
        axes = self.figure.add_axes(
            (box.x / WIDTH, bottom, box.width / WIDTH, box.height / self.height), axisbelow=True
        )
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=SMALL)
        axes.grid()
        return axes

    def place(self, axes: Axes, point: Point) -> Point:
        """Where a point of a plot lies on the canvas."""
        x, y = axes.transData.transform(point)
        return float(x), self.height - float(y)
