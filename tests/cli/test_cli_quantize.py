"""The commands for step 20."""

import numpy as np
import pytest
from tensor_files import encode, load, quantize, save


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


def test_a_file_of_shapes(stepgemm, tmp_path):
    (tmp_path / "shapes.csv").write_text("m,n,k\n5,24,48\n130,8,144\n")
    run = stepgemm.json("run", 20, "--shapes", "shapes.csv", "--data", "outliers")
    assert (run["passed"], run["relative_error"]) == (True, 0)
    names = [result["checks"][0]["name"] for result in run["results"]]
    assert names == ["per token 5x48", "per token 130x144"]


def test_counters_show_that_each_kernel_reads_its_input_once(stepgemm):
    checks = stepgemm.json("run", 20, "--shape", "128x256x384", "--counters")["checks"]
    loaded = [check["counters"]["loads"]["thread_bytes"] for check in checks[:3]]
    assert loaded == [2 * rows * 384 for rows in (128, 256, 128)]


def test_tensors_become_a_checkpoint_that_a_gemm_reads(stepgemm, tmp_path):
    random = np.random.default_rng(1)
    a, b = (encode(random.normal(size=(rows, 272)), "BF16") for rows in (48, 136))
    save(tmp_path / "in", {"a": a, "b": b})
    stepgemm("run", 20, "--a", "in:a", "--b", "in:b", "--out", "out")
    written = load(tmp_path / "out")
    for name, values, block in [
        ("per_token", a.values(), (1, 128)),
        ("per_block", b.values(), (128, 128)),
        ("per_channel", a.values().T, (1, 128)),
    ]:
        tensor, scales, _ = quantize(values, block)
        assert np.array_equal(written[name].values(), tensor.values())
        assert np.array_equal(written[name + "_scale_inv"].data, scales)
    given = stepgemm.json("run", 7, "--a", "out:per_token", "--b", "out:per_block")
    assert given["digest"] == stepgemm.json("run", 7, "--a", "in:a", "--b", "in:b")["digest"]


def test_a_wrong_kernel_writes_nothing(stepgemm, steps_folder, tmp_path, earlier_output):
    text = (steps_folder / "20_quantize/per_block.cu").read_text()
    (tmp_path / "per_block.cu").write_text(text.replace("other < kScaleWarps", "other < 2"))
    stepgemm("run", 20, "--kernel", "per_block.cu", "--out", earlier_output, code=1)
    assert earlier_output.read_text() == "an earlier result"


def test_trace_follows_the_kernel_that_is_named(stepgemm, steps_folder, tmp_path):
    assert "20_quantize" in stepgemm("trace", 20).stdout
    stepgemm("trace", 20, "--kernel", steps_folder / "20_quantize/per_block.cu")
    assert "barrier" in (tmp_path / "trace.json").read_text()


def test_diff_shows_every_kernel(stepgemm):
    text = stepgemm("diff", 20).stdout
    for name in ("cast.cuh", "kernel.cu", "per_block.cu", "per_channel.cu", "scales.cu"):
        assert f"+++ steps/20_quantize/{name}" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", 20, "--set", "kGranularity=64"), "expected 128 or 32, got 64"),
        (("run", 20, "--set", "kInputBytes=1"), "expected 2 or 4, got 1"),
        (("run", 20, "--activation", "relu"), "no product"),
        (("run", 20, "--shape", "8x8x16:3,4"), "without groups"),
        (("run", 20, "--shape", "2000000000x8x1048576"), "too large"),
        (("bench", "20:kInputBytes=1", 13), "expected 2 or 4, got 1"),
        (("bench", 20, "--sustained"), "does not take --sustained"),
        (("tune", 20, "--shape", "8x8x16"), "no selector"),
    ],
)
def test_bad_input_is_refused(stepgemm, arguments, message):
    assert message in stepgemm.refuses(*arguments)
