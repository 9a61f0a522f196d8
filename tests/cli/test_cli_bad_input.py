"""Bad input exits 2, names its cause, and touches no file."""

import pytest


@pytest.mark.parametrize("command", [("run", 1), ("bench", 1)])
@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        ("0x8x16", "M must be at least 1"),
        ("1x0x16", "N must be a positive multiple of 8"),
        ("1x12x16", "N must be a positive multiple of 8"),
        ("1x8x0", "K must be a positive multiple of 16"),
        ("1x8x24", "K must be a positive multiple of 16"),
        ("8x16", "MxNxK"),
        ("1x8x16x1", "MxNxK"),
        ("-1x8x16", "MxNxK"),
        ("1.5x8x16", "MxNxK"),
        ("4294967297x8x16", "too large"),
        ("1x8x99999999999999999999999", "too large"),
    ],
)
def test_bad_shapes(stepgemm, earlier_output, command, shape, cause):
    assert cause in stepgemm.refuses(*command, f"--shape={shape}", "--out", earlier_output)


@pytest.mark.parametrize("command", ["run", "bench", "diff"])
@pytest.mark.parametrize("step", ["0", "99", "fastest"])
def test_an_unknown_step_gets_the_list(stepgemm, command, step):
    message = stepgemm.refuses(command, step)
    assert f"unknown step '{step}'" in message
    assert "07_promotion" in message


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--device", "tpu"], "auto|emulator|gpu"),
        (["--device", "gpu", "--schedule", "1"], "--schedule"),
        (["--seed", "-1"], "--seed takes a whole number"),
        (["--seed", "1e3"], "--seed takes a whole number"),
        (["--sms", "0"], "--sms takes a whole number from 1"),
        (["--data", "ones"], "--data takes"),
        (["--shape", ""], "--shape needs a value"),
        (["--groups", "3,0,5"], "needs a grouped step"),
        (["--kernel", "mine.cu"], "mine.cu: No such file"),
        (["--kernel", "."], "Is a directory"),
        (["--set", "kBlockN"], "NAME=VALUE"),
        (["--set", "kNoSuch=1"], "kNoSuch"),
        (["--set", "kStages=2,kStages=3"], "both 2 and 3"),
        (["--a", "x:a"], "--a requires --b"),
        (["--a", "x:a", "--b", "x:b", "--shape", "1x8x16"], "excludes"),
        (["--frobnicate"], "--frobnicate"),
    ],
)
def test_bad_options_of_run(stepgemm, earlier_output, options, cause):
    assert cause in stepgemm.refuses("run", 7, *options, "--out", earlier_output)


@pytest.mark.parametrize("threads", [0, -32])
def test_a_launch_never_divides_by_a_bad_constant(stepgemm, threads):
    assert "must be positive" in stepgemm.refuses("run", 1, "--set", f"kThreads={threads}")


def test_an_unknown_command_and_a_missing_step(stepgemm):
    assert "climb" in stepgemm.refuses("climb")
    assert "STEP is required" in stepgemm.refuses("run")


@pytest.mark.parametrize("command", [("run", 1), ("bench", 1), ("accuracy",)])
@pytest.mark.parametrize(("out", "cause"), [("no/such.out", "no folder"), (".", "names a folder")])
def test_an_output_that_cannot_be_written(stepgemm, command, out, cause):
    assert cause in stepgemm.refuses(*command, "--out", out)


@pytest.mark.parametrize("command", [("run", 12), ("ladder",)])
@pytest.mark.parametrize("shape", ["2049x2048x2048", "1x8x1000000000", "2000000000x2000000000x16"])
def test_the_emulator_states_its_limit(stepgemm, command, shape):
    message = stepgemm.refuses(*command, "--shape", shape)
    assert "too large for the emulator" in message
    assert "2048x2048x2048" in message


@pytest.mark.parametrize(
    "command",
    [("bench",), ("bench", 12, "--shape", "256x256x256"), ("run", 1, "--device", "gpu")],
)
def test_what_needs_a_gpu_says_why_there_is_none(stepgemm, without_cuda, earlier_output, command):
    assert "NVIDIA" in stepgemm.refuses(*command, "--out", earlier_output)
    assert "built without CUDA" in without_cuda.refuses(*command, "--out", earlier_output)


def test_bench_refuses_an_unknown_option(stepgemm):
    assert "--frobnicate" in stepgemm.refuses("bench", "--frobnicate")


@pytest.mark.parametrize("time", ["long", "0,5s", "100ms"])
def test_bench_refuses_a_time_that_it_would_misread(stepgemm, time):
    assert "is no time" in stepgemm.refuses("bench", f"--benchmark_min_time={time}")
