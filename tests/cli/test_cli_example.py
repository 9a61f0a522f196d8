"""The ReLU of the example step works with every layout, and the check notices its absence."""

import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "steps/example_relu"
SHAPE = ["--shape", "130x264x272", "--sms", 2]
# The recipe then hands a tile over in two pieces, the second under the next job's wgmmas.
WIDE = ["--set", "kBlockM=128,kBlockN=256"]
GROUPS = ["--groups", "130,0,19"]
RELU = ["--activation", "relu"]


def with_relu(kernel):
    """The two edits that the page describes."""
    text, edits = re.subn(r"(using Epilogue = )(.*);", r"\1WithRelu<\2>;", kernel.read_text())
    assert edits == 1
    return f'#include "relu.cuh"\n{text}'


def code_of(text):
    return [line for line in text.splitlines() if not line.startswith("//")]


def test_the_example_is_one_header_and_step_19_with_two_edits():
    assert {file.name for file in EXAMPLE.iterdir()} == {"kernel.cu", "relu.cuh"}
    text = (EXAMPLE / "kernel.cu").read_text()
    assert len(text.splitlines()) < 60
    assert code_of(text) == code_of(with_relu(ROOT / "steps/19_bf16/kernel.cu"))


@pytest.mark.parametrize(
    "layout",
    [[], [*GROUPS, "--layout", "contiguous"], [*GROUPS, "--layout", "masked"]],
    ids=["dense", "contiguous", "masked"],
)
def test_the_example_passes(without_cuda, layout):
    without_cuda("run", 19, "--kernel", EXAMPLE / "kernel.cu", *RELU, *SHAPE, *WIDE, *layout)


@pytest.mark.parametrize(
    ("step", "options"),
    [
        ("14_grouped_contiguous", [*GROUPS, *WIDE]),
        ("15_grouped_masked", [*GROUPS, *WIDE]),
        ("18_weight_gradient", ["--groups", "272,0,16"]),
        ("19_bf16", WIDE),
    ],
)
def test_kernel_and_check_must_both_have_it(without_cuda, tmp_path, step, options):
    shutil.copy(EXAMPLE / "relu.cuh", tmp_path)
    (tmp_path / "mine.cu").write_text(with_relu(ROOT / "steps" / step / "kernel.cu"))
    run = ["run", step, *SHAPE, *options]
    without_cuda(*run, "--kernel", "mine.cu", *RELU)
    assert "Wrong elements" in without_cuda(*run, "--kernel", "mine.cu", code=1).stderr
    assert "Wrong elements" in without_cuda(*run, *RELU, code=1).stderr


def test_an_unknown_activation_is_refused(without_cuda):
    assert "relu" in without_cuda.refuses("run", 19, "--activation", "gelu")
