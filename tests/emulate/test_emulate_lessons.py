"""The PTX and the host calls that the lessons show are those of the steps."""

import os
import re
import subprocess

import pytest
from conftest import PROGRAM, ROOT

STEPS = sorted(file.parent for file in ROOT.glob("steps/[0-9][0-9]_*/kernel.cu"))
# What a reader who knows basic CUDA cannot be expected to know.
SPECIAL = re.compile(
    r"\b(?:wgmma|mbarrier|cp|fence|bar|barrier|elect|setmaxnreg|stmatrix|mapa|griddepcontrol|shfl"
    r"|prefetch|st\.async|ld\.global\.nc\.L1|cvt\.rn\.(?:bf16x2|satfinite))[.:][\w.:]+"
)


def instructions(ptx):
    """A wgmma's width is left out, since every kernel has its own."""
    return {re.sub(r"m64n\d+", "m64", each) for each in SPECIAL.findall(re.sub("//.*", "", ptx))}


def blocks(step, language):
    """Those that are not generated."""
    text = re.sub(r"(?s)<!-- generated.*?<!-- end -->", "", (step / "README.md").read_text())
    return "".join(re.findall(rf"(?s)```{language}\n(.*?)```", text))


def compiled(step, file):
    flags = ["-std=c++20", f"-I{ROOT}", "-arch=compute_90a", "-ptx", "-o", file]
    subprocess.run(
        [os.environ.get("STEPGEMM_NVCC", "nvcc"), *flags, step / "kernel.cu"], check=True
    )
    return instructions(file.read_text())


def test_a_lesson_shows_exactly_the_instructions_that_are_new_in_its_step(tmp_path):
    known = set()
    for step in STEPS:
        used = compiled(step, tmp_path / "kernel.ptx")
        assert instructions(blocks(step, "ptx")) == used - known, step.name
        known |= used
    assert len(known) > 30


@pytest.mark.parametrize(
    ("number", "settings"), [("04", ""), ("12", ",kClusterBlocks=2"), ("13", "")]
)
def test_the_host_calls_are_those_of_the_exported_step(tmp_path, number, settings):
    (step,) = ROOT.glob(f"steps/{number}_*")
    file = tmp_path / "gemm.cu"
    subprocess.run(
        [PROGRAM, "export", number, "--set", f"kBlockM=128{settings}", "--out", file], check=True
    )
    shown, exported = (
        {line.strip() for line in text.splitlines()}
        for text in [blocks(step, "cpp"), file.read_text()]
    )
    assert shown and shown <= exported
