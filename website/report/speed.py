"""The regions that show speed."""

import os
from pathlib import Path
from statistics import geometric_mean

from report.errors import ReportError
from report.markdown import Row, brief, figure, table, times
from report.project import Project
from report.results import Group, Measurement


def against_cublaslt(group: Group, row: Measurement) -> str:
    return times(row.tflops / group.baseline(row).tflops) if row.step else ""


def ladder_table(project: Project, page: Path, group: Group, with_times: bool) -> str:
    rows = []
    before = None
    for row in group.rows:
        title, idea, gain = project.title(row), "", ""
        if row.step:
            step = project.step(row.step)
            title = f"[{title}]({os.path.relpath(project.root / step.folder, page.parent)}/)"
            idea = step.idea
            gain = times(row.tflops / before.tflops) if before else ""
            before = row
        rows.append(
            {
                "Step": title,
                "Idea": idea,
                "µs": figure(row.microseconds) if with_times else "",
                "TFLOPS": figure(row.tflops),
                "Sustained": figure(row.sustained_tflops),
                "Gain": gain,
                "vs cuBLASLt": against_cublaslt(group, row),
            }
        )
    return table(rows, text_columns=2)


def ladder(project: Project, page: Path, name: str = "ladder") -> str:
    main, *others = project.results.ladders(name)
    parts = [ladder_table(project, page, main, with_times=False)]
    for decode in others:
        parts.append(f"Decoding has few rows, so it has a shape of its own, {decode.shapes[0]}:")
        parts.append(ladder_table(project, page, decode, with_times=True))
    return "\n\n".join(parts)


def tile(row: Measurement) -> str:
    sides = [row.constants.get(name) for name in ("kBlockM", "kBlockN")]
    return "x".join(map(str, sides)) if all(sides) else ""


def group(project: Project, _page: Path, name: str) -> str:
    measured = project.results.group(name)
    has_baselines = any(not row.step for row in measured.rows)
    rows = [
        {
            "Shape": brief(shape),
            "Kernel": ", ".join([project.title(row), *(f"`{pin}`" for pin in row.pins)]),
            "Step": f"{row.step:02}" if row.contender == "auto" else "",
            "Tile": tile(row),
            "Stages": str(row.constants.get("kStages", "")),
            "Blocks": f"{row.blocks:,}" if row.blocks else "",
            "µs": figure(row.microseconds),
            "TFLOPS": figure(row.tflops),
            "vs first": times(row.tflops / measured.at(shape)[0].tflops),
            "vs cuBLASLt": against_cublaslt(measured, row) if has_baselines else "",
        }
        for shape in measured.shapes
        for row in measured.at(shape)
    ]
    return table(rows, text_columns=2)


def suite_row(project: Project, measured: Group, shapes: list[str], sustained: bool) -> Row:
    """Each contender's mean speed over the shapes, and for a step its ratio to cuBLASLt."""
    cells = {}
    for row in {row.contender: row for row in measured.rows if not row.pins}.values():
        cell = figure(measured.mean_speed(row.contender, shapes, sustained))
        if row.baseline:
            cell += f" ({times(measured.ratio(row.contender, row.baseline, shapes, sustained))})"
        cells[project.title(row)] = cell
    return cells


def suite(project: Project, _page: Path, name: str) -> str:
    measured = project.results.group(name)
    lines = [(brief(shape), [shape], False) for shape in measured.shapes]
    lines.append(("**Geometric mean**", measured.shapes, False))
    if measured.has_sustained:
        lines.append(("**Geometric mean, sustained**", measured.shapes, True))
    rows = [
        {"TFLOPS (vs cuBLASLt)": label} | suite_row(project, measured, shapes, sustained)
        for label, shapes, sustained in lines
    ]
    return table(rows, text_columns=1)


def tflops(project: Project, _page: Path, name: str, contender: str, shape: str = "") -> str:
    measured = project.results.group(name)
    return figure(measured.mean_speed(contender, [shape] if shape else measured.shapes))


def microseconds(project: Project, _page: Path, name: str, contender: str, shape: str = "") -> str:
    measured = project.results.group(name)
    shapes = [shape] if shape else measured.shapes
    return figure(geometric_mean(measured.find(contender, one).microseconds for one in shapes))


def ratio(
    project: Project,
    _page: Path,
    name: str,
    first: str,
    second: str,
    shape: str = "",
    *,
    sustained: bool,
) -> str:
    measured = project.results.group(name)
    return times(measured.ratio(first, second, [shape] if shape else measured.shapes, sustained))


def environment(project: Project, _page: Path, name: str = "ladder") -> str:
    template = "{card}, driver {driver}, CUDA {cuda}, cuBLASLt {cublaslt}, commit {commit}, {date}"
    try:
        return template.format_map(project.results.group(name).environment)
    except KeyError as error:
        raise ReportError(f"the results' environment has no {error}") from error
