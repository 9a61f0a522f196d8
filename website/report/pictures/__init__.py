"""The pictures of the course: docs/pictures/NAME.svg."""

from collections.abc import Callable
from pathlib import Path

from report import style
from report.canvas import Canvas
from report.errors import ReportError
from report.pictures import (
    experts,
    groups,
    layouts,
    loads,
    machine_code,
    measured,
    scaling,
    teams,
    tiles,
)
from report.project import Project

FOLDER = "docs/pictures"
PICTURES: dict[str, Callable[[Project], Canvas]] = {
    "naive-access": loads.naive_access,
    "tile-reuse": loads.tile_reuse,
    "tma-box": loads.tma_box,
    "multicast": loads.multicast,
    "swizzle": layouts.swizzle,
    "accumulator": layouts.accumulator,
    "staging": layouts.staging,
    "ring": teams.ring,
    "roles": teams.roles,
    "split-k": teams.split_k,
    "fp8-values": scaling.fp8_values,
    "scale-recipes": scaling.scale_recipes,
    "promotion": scaling.promotion,
    "scale-blocks": scaling.scale_blocks,
    "tile-choice": tiles.tile_choice,
    "shared-tiles": tiles.shared_tiles,
    "tile-order": tiles.tile_order,
    "contiguous": groups.contiguous,
    "masked": groups.masked,
    "k-groups": groups.k_groups,
    "swiglu": experts.swiglu,
    "gather": experts.gather,
    "launches": experts.launches,
    "ffma-bits": machine_code.ffma_bits,
    "error-against-k": measured.error_against_k,
    "where": measured.where,
    "roofline": measured.roofline,
}


def draw(project: Project, name: str) -> str:
    try:
        with style.styled():
            return PICTURES[name](project).to_svg()
    except (LookupError, TypeError, ValueError, ZeroDivisionError) as error:
        raise ReportError(f"cannot draw {name} from these results and facts: {error!r}") from error


def drawings(project: Project) -> dict[Path, str]:
    return {project.root / FOLDER / f"{name}.svg": draw(project, name) for name in PICTURES}
