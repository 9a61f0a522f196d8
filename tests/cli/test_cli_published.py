"""What the published figures are measured with must keep working."""

import json
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PATCHES = sorted(ROOT.glob("steps/*/alternatives/*.patch"))
PLANS = sorted(ROOT.glob("bench/plans/*.json"))


def apply(patch, folder):
    kernel = folder / "build/alternatives" / f"{patch.stem}.cu"
    kernel.parent.mkdir(parents=True, exist_ok=True)
    original = patch.parents[1] / "kernel.cu"
    subprocess.run(["patch", "--fuzz=0", f"--output={kernel}", original, patch], check=True)
    return kernel


def planned_steps(patch):
    """The steps and the constants with which the plans time this alternative."""
    steps = {
        contender["step"]
        for plan in PLANS
        for group in json.loads(plan.read_text())["groups"]
        for contender in group.get("contenders", [])
        if isinstance(contender, dict) and contender.get("kernel", "").endswith(f"/{patch.stem}.cu")
    }
    assert steps
    return [step.split(":") for step in steps]


@pytest.mark.parametrize("patch", PATCHES, ids=lambda patch: patch.stem)
def test_an_alternative_applies_and_is_correct(stepgemm, tmp_path, patch):
    # Two and a half waves, so that the last is short.
    options = ["--shape", "250x1280x384", "--sms", 4, "--device", "emulator"]
    options += ["--kernel", apply(patch, tmp_path)]
    for step, constants in planned_steps(patch):
        assert stepgemm.json("run", step, "--set", constants, *options)["passed"]


@pytest.mark.parametrize(
    ("step", "constant"),
    [
        (5, "kStages=0"),
        (11, "kBandTiles=0"),
        (13, "kStages=1"),
        (17, "kBlockM=12"),
        (17, "kBlockN=128"),
        (17, "kSplit=16"),
    ],
)
def test_a_constant_that_cannot_work_is_refused(stepgemm, step, constant):
    result = stepgemm("run", step, "--set", constant, "--device", "emulator", code=2)
    assert "static assertion failed" in result.stderr


def test_a_pinned_staging_tile_narrows_the_selectors_choice(stepgemm):
    assert stepgemm.json("run", 13, "--set", "kStagingColumns=128", "--sms", 132)["passed"]
