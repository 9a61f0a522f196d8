"""Whole CUDA programs print what a card printed, and their planted bugs are named."""

import json
import os
import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
PROGRAMS = HERE / "programs"
SCHEDULES = (0, 1, 2)

# The rule that each breaks, and a part of a line that the report must quote.
BUGS = {
    ("ampere", 1): ("read before the load completed", "cp_async_wait<BUG == 1"),
    ("ampere", 2): ("missing barrier", "ldmatrix(a[i]"),
    ("cooperation", 1): ("block may not have started", "cluster.map_shared_rank(bins"),
    ("cooperation", 2): ("block exits too early", "next[threadIdx.x]"),
    ("cooperation", 3): ("race in global memory", "data[i] = scratch["),
    ("cooperation", 4): ("race in global memory", "totals[blockIdx.x] = before"),
    ("cooperation", 5): ("missing barrier", "BUG == 5) pipeline.consumer_release"),
    ("cooperation", 6): ("global access before griddepcontrol.wait", "early + middle["),
    ("language", 1): ("global access out of bounds", "in[i + (BUG == 1)]"),
    ("language", 2): ("shared access out of bounds", "(BUG == 2) * limit"),
    ("language", 3): ("failed assertion", "BUG != 3"),
    ("language", 4): ("invalid call of the runtime", "cudaMemcpyAsync(in,"),
    ("language", 5): ("device memory touched by the host", "BUG == 5"),
    ("language", 6): ("launch over the card's limits", "BUG == 6"),
    ("reduce", 1): ("race in global memory", "histogram[tid] += bins"),
    ("reduce", 2): ("missing __threadfence", "partial[blockIdx.x] = sum"),
    ("specialized", 1): ("overwritten while a wgmma reads it", "BUG == 1 && lane == 0"),
    ("specialized", 2): ("missing proxy fence", "tma_store(&mapC"),
    ("specialized", 3): ("deadlock: wrong phase", "bar_wait(&s.empty[stage]"),
    ("specialized", 4): ("wrong expect_tx count", "BUG == 4 ? 0"),
    ("tensors", 1): ("overwritten while a load writes it", "tile[i] = 0x55"),
    ("tensors", 2): ("missing barrier", "shown[i] = tile[i]"),
    ("tiled", 1): ("missing barrier", "sum = fmaf(As"),
    ("tiled", 2): ("missing barrier", "As[ty][tx] ="),
}


@pytest.mark.parametrize("name", sorted(path.stem for path in PROGRAMS.glob("*.cu")))
def test_a_correct_program_prints_what_the_card_printed(emulate, name):
    options = []
    if name.startswith("cutlass"):
        headers = Path(os.environ.get("STEPGEMM_TOOLS", ROOT / ".tools")) / "cutlass/include"
        options = ["-I", headers, "-DNDEBUG", "--nvcc=-w"]
    for schedule in SCHEDULES:
        result = emulate(PROGRAMS / f"{name}.cu", *options, "--schedule", schedule)
        assert result.stdout == (HERE / f"recorded/{name}.txt").read_text()
        assert result.stderr == ""


@pytest.mark.parametrize(("name", "bug"), BUGS)
def test_a_planted_bug_is_named_at_a_line_that_matters(emulate, name, bug):
    rule, text = BUGS[name, bug]
    source = PROGRAMS / f"{name}.cu"
    report = emulate(source, f"-DBUG={bug}", code=1).stderr
    assert f"kernel fault: {rule}" in report
    assert "Rule:" in report
    assert "Likely fix:" in report
    lines = source.read_text().splitlines()
    assert any(text in lines[int(n) - 1] for n in re.findall(rf"{name}\.cu:(\d+): ", report))
    emulate(source, f"-DBUG={bug}", "--schedule", SCHEDULES[-1], code=1)


def test_the_scorecard_says_what_the_emulator_finds():
    cases = json.loads((ROOT / "results/scorecard.json").read_text())["cases"]
    found = {(Path(c["program"]).stem, c["bug"]): c["emulator"] for c in cases if c["emulator"]}
    assert found == {bug: rule for bug, (rule, _) in BUGS.items()}
