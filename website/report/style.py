"""The look that all drawings share, and their way from a figure to an SVG file."""

import io
import re
from contextlib import AbstractContextManager
from typing import Any
from xml.etree import ElementTree

import matplotlib
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch
from matplotlib.transforms import IdentityTransform

# Okabe and Ito's colours, which stay apart in the common kinds of colour blindness.
BLUE = "#0072b2"
ORANGE = "#e69f00"
GREEN = "#009e73"
PURPLE = "#cc79a7"
SKY = "#56b4e9"
RED = "#d55e00"
YELLOW = "#f0e442"
# Without red-green vision, GREEN and PURPLE are both grey. This differs from them in lightness.
DARK_PURPLE = "#7b2c73"

INK = "#1f2328"
MUTED = "#59636e"
GREY = "#9aa3ad"
RULE = "#d1d7de"
PALE = "#eff2f5"
PAPER = "#ffffff"

# Each matrix has one colour throughout.
OF_A, OF_B, OF_D = BLUE, ORANGE, GREEN

# Lengths are in pixels of a picture of this width. To matplotlib, a pixel is a point.
WIDTH = 800
POINTS_PER_INCH = 72
MARGIN = 24
TITLE_BASELINE = 38
CORNER = 8
SMALL, NORMAL, LARGE = 11, 13, 18

# The layout uses matplotlib's own font. It is the widest of these, so text fits in any of them.
FONTS = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif"
CODE_FONTS = "Menlo, Consolas, 'DejaVu Sans Mono', monospace"
SETTINGS: dict[Any, Any] = {
    # Text stays text, and no random identifier changes the file between runs.
    "svg.fonttype": "none",
    "svg.hashsalt": "stepgemm",
    "font.size": NORMAL,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": MUTED,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "grid.color": PALE,
}
SVG = "{http://www.w3.org/2000/svg}"
NUMBER = re.compile(r"-?\d+\.\d+")


def tint(colour: str, strength: float = 0.3) -> str:
    """The colour, thinned with white."""
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(colour))
    return to_hex((red, green, blue))


def styled() -> AbstractContextManager[None]:
    """The context in which a figure is both made and saved."""
    return matplotlib.rc_context(SETTINGS)


def new_figure(height: float, title: str) -> Figure:
    """It lies on a card of its own, as an <img> cannot know whether its page is light or dark."""
    figure = Figure(figsize=(WIDTH / POINTS_PER_INCH, height / POINTS_PER_INCH), frameon=False)
    figure.set_dpi(POINTS_PER_INCH)
    inset = CORNER + 0.5
    size = WIDTH - 2 * inset, height - 2 * inset
    card = FancyBboxPatch(
        (inset, inset), *size, f"round,pad={CORNER}", fc=PAPER, ec=RULE, zorder=-1
    )
    figure.add_artist(card).set_transform(IdentityTransform())
    card.set_in_layout(False)
    figure.text(MARGIN / WIDTH, 1 - TITLE_BASELINE / height, title, size=LARGE, weight="bold")
    return figure


def compact(svg: str) -> str:
    """The same drawing in about a third of the bytes, with one element on each line."""

    def tag(match: re.Match[str]) -> str:
        short = NUMBER.sub(lambda number: f"{round(float(number[0]), 2):g}", match[0])
        return re.sub(r"\s+", " ", short)

    svg = re.sub(r"<metadata>.*</metadata>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    svg = re.sub(r"<(?:path|text|use|rect) [^>]*>", tag, svg)
    svg = re.sub(r"font-family: [^;\"]*monospace", f"font-family: {CODE_FONTS}", svg)
    svg = re.sub(r"font-family: [^;\"]*sans-serif;? ?| transform=\"rotate\(-?0 [^\"]*\"", "", svg)
    svg = re.sub(r"<g id=\"(?:patch|text|line2d)_\d+\">\s*(<(?!g)[^\n]*)\s*</g>", r"\1", svg)
    svg = re.sub(r"(width|height)=\"([\d.]+)pt\"", r'\1="\2"', svg)
    return re.sub(r"\n\s+", "\n", svg).replace("<svg ", f'<svg font-family="{FONTS}" ', 1)


def to_svg(figure: Figure, title: str) -> str:
    svg = io.StringIO()
    figure.savefig(svg, format="svg", metadata={"Title": title})
    return compact(svg.getvalue())


def look_alike(first: str, second: str) -> bool:
    """Equal but for shifts of under a pixel, which another version of FreeType may cause."""
    try:
        ones, others = (list(ElementTree.fromstring(svg).iter()) for svg in (first, second))
    except ElementTree.ParseError:
        return False

    def alike(one: ElementTree.Element, other: ElementTree.Element) -> bool:
        exact, places = [], []
        for element in (one, other):
            fields = dict(element.attrib)
            geometry = " ".join(fields.pop(name, "") for name in ("x", "y", "d", "transform"))
            exact.append((element.tag, element.text, fields, re.sub(r"[-\d.]", "", geometry)))
            places.append([float(number) for number in re.findall(r"-?[\d.]+", geometry)])
        return exact[0] == exact[1] and all(abs(a - b) < 1 for a, b in zip(*places, strict=False))

    return len(ones) == len(others) and all(map(alike, ones, others))
