"""The commands for step 20."""

import pytest


def test_run_checks_each_kernel(either_build):
    lines = either_build("run", 20, "--shape", "5x24x48", "--set", "kGranularity=32").stdout
    assert [line.partition(" on ")[0] for line in lines.splitlines()] == [
        "20_quantize per token:kGranularity=32 5x48",
        "20_quantize per block:kGranularity=32 24x48",
        "20_quantize per channel:kGranularity=32 5x48",
        "20_quantize scale layouts 5x2",
    ]
    assert lines.count("passed, bit for bit") == 4


def test_a_wrong_kernel_fails(stepgemm, steps_folder, tmp_path):
    text = (steps_folder / "20_quantize/per_block.cu").read_text()
    (tmp_path / "per_block.cu").write_text(text.replace("other < kScaleWarps", "other < 2"))
    result = stepgemm("run", "quantize", "--kernel", "per_block.cu", code=1)
    assert result.stdout.startswith("20_quantize per block 392x656")
    assert "The first wrong scale" in result.stderr


def test_json(stepgemm):
    run = stepgemm.json("run", "20:kGranularity=32", "--shape", "5x24x48")
    assert (run["step"], run["name"], run["constants"]) == (20, "quantize", {"kGranularity": 32})
    assert (run["m"], run["n"], run["k"], run["relative_error"]) == (5, 24, 48, 0)
    assert [one["passed"] for one in [run, *run["checks"]]] == [True] * 5


@pytest.mark.parametrize(
    ("wrong", "failure"), [("other < 2", "The first wrong"), ("other < 99999", "Kernel fault")]
)
def test_json_of_a_wrong_kernel(stepgemm, steps_folder, tmp_path, wrong, failure):
    text = (steps_folder / "20_quantize/per_block.cu").read_text()
    (tmp_path / "per_block.cu").write_text(text.replace("other < kScaleWarps", wrong))
    run = stepgemm.json("run", 20, "--kernel", "per_block.cu", code=1)
    assert (run["passed"], run["relative_error"]) == (False, None)
    assert run["checks"][0] == {"name": "per block 392x656", "passed": False}
    assert run["failure"].startswith(failure)


def test_diff_shows_every_kernel(stepgemm):
    text = stepgemm("diff", 20).stdout
    for name in ("cast.cuh", "kernel.cu", "per_block.cu", "per_channel.cu", "scales.cu"):
        assert f"+++ steps/20_quantize/{name}" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", 20, "--set", "kGranularity=64"), "expected 128 or 32, got 64"),
        (("run", 20, "--set", "kInputBytes=1"), "expected 2 or 4, got 1"),
        (("run", 20, "--out", "d.safetensors"), "does not take --out"),
        (("run", 20, "--shape", "8x8x16:3,4"), "without groups"),
        (("run", 20, "--shape", "2000000000x8x1048576"), "too large"),
        (("bench", 20, 13), "apart from the GEMMs"),
        (("bench", 20, "--sustained"), "does not take --sustained"),
        (("trace", 20), "is no GEMM"),
    ],
)
def test_bad_input_is_refused(stepgemm, arguments, message):
    assert message in stepgemm.refuses(*arguments)
