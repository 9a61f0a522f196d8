"""The regions of the grouped suites. DeepGEMM's run of these has no cuBLASLt beside it."""

from pathlib import Path
from statistics import geometric_mean

from report.markdown import Row, brief, figure, table, times
from report.peers import FILE, Peer, read_peer
from report.project import Project
from report.results import Group
from report.speed import tile

# cuBLASLt's time for this shape, in either run, tells how the two cards compare.
REFERENCE_GROUP = "grouped-reference"
REFERENCE_SHAPE = "4096x4096x4096"


def slowness(project: Project, peer: Peer, reference: str) -> float:
    """How many times as long cuBLASLt takes on our card as on the peer's."""
    here = project.results.group(reference).find("cublaslt_block", REFERENCE_SHAPE)
    return here.microseconds / peer.time(REFERENCE_SHAPE, "cublaslt_us")


def over_peer(
    correction: float, peer: Peer, group: Group, contender: str, shapes: list[str]
) -> str:
    ratios = (peer.time(shape) / group.find(contender, shape).microseconds for shape in shapes)
    return times(correction * geometric_mean(ratios))


def grouped(
    project: Project, _page: Path, name: str, contender: str, reference: str = REFERENCE_GROUP
) -> str:
    group = project.results.group(name)
    peer = read_peer(project.root / FILE)
    correction = slowness(project, peer, reference)
    baseline = group.baseline(group.find(contender, group.shapes[0])).contender

    def ratios(shapes: list[str]) -> Row:
        return {
            "vs cuBLASLt": times(group.ratio(contender, baseline, shapes)),
            "vs DeepGEMM": over_peer(correction, peer, group, contender, shapes),
        }

    rows = []
    for shape in group.shapes:
        row = group.find(contender, shape)
        cells = {
            "Shape": brief(shape),
            "Tile": tile(row),
            "µs": figure(row.microseconds),
            "TFLOPS": figure(row.tflops),
            "GB/s": figure(row.gigabytes_per_second),
            "DeepGEMM µs": figure(correction * peer.time(shape)),
            "Reading B µs": figure(peer.times[shape].get("read_us")),
        }
        rows.append(cells | ratios([shape]))
    rows.append({"Shape": "**Geometric mean**"} | ratios(group.shapes))
    has_groups = any(":" in shape for shape in group.shapes)
    has_reads = any("read_us" in peer.times[shape] for shape in group.shapes)
    counted = "TFLOPS and GB/s count valid rows only, and cuBLASLt is a loop of dense calls. "
    timed = ", and a kernel that only reads B, were" if has_reads else " was"
    note = (
        f"{counted if has_groups else ''}{peer.name}{timed} timed apart on {peer.card}."
        f" DeepGEMM's times are multiplied by {correction:.3f}: cuBLASLt's time for"
        f" {REFERENCE_SHAPE} in this run over that in theirs."
    )
    return f"{table(rows, text_columns=2)}\n\n{note}"


def grouped_ratio(
    project: Project, _page: Path, name: str, contender: str, reference: str = REFERENCE_GROUP
) -> str:
    group = project.results.group(name)
    peer = read_peer(project.root / FILE)
    return over_peer(slowness(project, peer, reference), peer, group, contender, group.shapes)
