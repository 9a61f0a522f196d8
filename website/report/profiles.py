"""Nsight Compute's figures for every step."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from report.errors import ReportError
from report.markdown import brief, figure, table
from report.project import Project

FILE = "results/profiles.csv"
FIRST_LINE = "# stepgemm-ncu version 1"
OF_PEAK = "avg.pct_of_peak_sustained_elapsed"
CONFLICTS = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op"

# By step and shape, and then by Nsight Compute's name.
Profiles = dict[tuple[int, str], dict[str, float]]


def share(value: float) -> str:
    return f"{value:.0f}%"


def size(value: float) -> str:
    return f"{figure(value / 1e9)} GB" if value >= 1e9 else f"{figure(value / 1e6)} MB"


def count(value: float) -> str:
    return f"{figure(value / 1e6)} million" if value >= 1e6 else f"{value:,.0f}"


@dataclass(frozen=True)
class Metric:
    title: str
    counter: str
    show: Callable[[float], str]


METRICS = {
    "time": Metric("Time, profiled", "gpu__time_duration.sum", lambda ns: f"{figure(ns / 1e3)} µs"),
    "tensor": Metric("Tensor cores busy", f"sm__pipe_tensor_cycles_active.{OF_PEAK}", share),
    "sms-active": Metric("SMs with a block", f"sm__cycles_active.{OF_PEAK}", share),
    "dram": Metric("DRAM busy", f"dram__throughput.{OF_PEAK}", share),
    "dram-read": Metric("Read from DRAM", "dram__bytes_read.sum", size),
    "dram-written": Metric("Written to DRAM", "dram__bytes_write.sum", size),
    "l2": Metric("L2 busy", f"lts__throughput.{OF_PEAK}", share),
    "l2-to-sms": Metric("Delivered to the SMs", "l1tex__m_xbar2l1tex_read_bytes.sum", size),
    "l2-hits": Metric("L2 hit rate", "lts__t_sector_hit_rate.pct", share),
    "l1": Metric("L1 and shared memory busy", f"l1tex__throughput.{OF_PEAK}", share),
    "sectors": Metric(
        "Sectors for each warp's load",
        "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio",
        lambda sectors: f"{sectors:.1f}",
    ),
    "load-conflicts": Metric("Bank conflicts, loads", f"{CONFLICTS}_ld.sum", count),
    "store-conflicts": Metric("Bank conflicts, stores", f"{CONFLICTS}_st.sum", count),
    "instructions": Metric("Warp instructions", "smsp__inst_executed.sum", count),
    "registers": Metric("Registers at launch", "launch__registers_per_thread", count),
}


def read_profiles(root: Path) -> Profiles:
    profiles: Profiles = {}
    try:
        first, *lines = (root / FILE).read_text(encoding="utf-8").splitlines()
        if first != FIRST_LINE:
            raise ValueError(f"its first line must be '{FIRST_LINE}'")
        for row in csv.DictReader(lines):
            run = int(row["step"]), row["shape"].replace(" ", ",")
            profiles.setdefault(run, {})[row["metric"]] = float(row["value"])
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise ReportError(f"cannot read {FILE}: {error}") from error
    return profiles


def find_run(profiles: Profiles, run: str) -> tuple[int, str]:
    number, _, wanted = run.partition("@")
    for step, shape in profiles:
        if number == f"{step:02}" and wanted in ("", shape):
            return step, shape
    raise ReportError(f"{FILE} has no profile of '{run}'")


def show(counters: dict[str, float], name: str) -> str:
    if name not in METRICS:
        raise ReportError(f"unknown metric '{name}': use one of {', '.join(METRICS)}")
    if METRICS[name].counter not in counters:
        raise ReportError(f"{FILE} lacks {METRICS[name].counter}")
    return METRICS[name].show(counters[METRICS[name].counter])


def metric(project: Project, _page: Path, run: str, name: str) -> str:
    profiles = read_profiles(project.root)
    return show(profiles[find_run(profiles, run)], name)


def profile(project: Project, _page: Path, *words: str) -> str:
    """Each word is a run, or the name of a metric. Without names, it shows all."""
    profiles = read_profiles(project.root)
    runs = [find_run(profiles, word) for word in words if word not in METRICS]
    if not runs:
        raise ReportError("a profile needs a step")
    shapes = {shape for _, shape in runs}
    heading = f"Nsight Compute, {brief(runs[0][1])}" if len(shapes) == 1 else "Nsight Compute"
    titles = {
        (step, shape): f"Step {step:02}" + (f", {brief(shape)}" if len(shapes) > 1 else "")
        for step, shape in runs
    }
    rows = []
    for name in [word for word in words if word in METRICS] or METRICS:
        figures = {titles[run]: show(profiles[run], name) for run in runs}
        rows.append({heading: METRICS[name].title} | figures)
    return table(rows, text_columns=1)
