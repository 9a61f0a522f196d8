"""Runs of step 06's ring on the emulator, whole and with one line removed, for explore/ring.md."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from mkdocs.exceptions import PluginError

KERNEL = "steps/06_warp_specialization/kernel.cu"
RUN = ["facts", "barriers", "--stages", "2", "--shape", "64x64x640", "--kernel", "kernel.cu"]
# For each of the page's choices, a part of the line that is removed.
REMOVED = {
    "nothing": None,
    "release": "ptx::mbarrier_arrive(shared.empty",
    "announcement": "ptx::mbarrier_arrive_expect_tx(",
    "copy": "ptx::tma_load(&shared.b",
    "wait": "ptx::mbarrier_wait(shared.empty",
}


def record(lines: list[str], removed: str | None) -> dict[str, object]:
    gone = [line for line in lines if removed and removed in line]
    if removed and len(gone) != 1:
        raise PluginError(f"{KERNEL} has {len(gone)} lines with '{removed}', and should have one")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.cu").write_text("\n".join("" if x in gone else x for x in lines))
        program = os.path.abspath(os.environ["STEPGEMM"])
        run = subprocess.run([program, *RUN], cwd=folder, capture_output=True, text=True)
    if run.returncode != 0:
        raise PluginError(f"`stepgemm {' '.join(RUN)}` failed: {run.stderr}")
    return {**json.loads(run.stdout), "removed": "".join(gone).strip()}


def ring_script(root: Path) -> str:
    lines = (root / KERNEL).read_text().splitlines()
    recordings = {name: record(lines, removed) for name, removed in REMOVED.items()}
    return f"const RECORDINGS = {json.dumps(recordings)};\n"
