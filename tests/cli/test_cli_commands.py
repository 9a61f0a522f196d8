"""Each command, given good input."""

import json
import re

import pytest

TINY = ("--shape", "3x8x16")


def step_folders(steps_folder):
    return sorted(launch.parent.name for launch in steps_folder.glob("[0-9]*/launch.cpp"))


def test_help_names_every_command(stepgemm):
    text = stepgemm("--help").stdout
    for command in ("ladder", "list", "run", "bench", "tune", "accuracy", "diff", "doctor"):
        assert re.search(rf"^\s+{command}\s", text, re.MULTILINE)
        assert f"stepgemm {command}" in stepgemm(command, "--help").stdout


def test_version(stepgemm):
    assert re.fullmatch(r"stepgemm \d+\.\d+\.\d+\n", stepgemm("--version").stdout)


def test_list_has_every_folder(stepgemm, steps_folder):
    folders = step_folders(steps_folder)
    assert [line.split()[0] for line in stepgemm("list").stdout.splitlines()] == folders
    steps = stepgemm.json("list")
    assert [f"{step['number']:02}_{step['name']}" for step in steps] == folders
    assert [step["recipe"] for step in steps[5:7]] == ["per_tensor", "block"]


def test_ladder_checks_every_step_and_shows_no_time(either_build, steps_folder):
    text = either_build("ladder").stdout
    assert re.findall(r"^(\S+) +passed", text, re.MULTILINE) == step_folders(steps_folder)
    assert "not timed" in text
    assert "Why no GPU was used" in text
    assert "TFLOPS" not in text


@pytest.mark.parametrize("name", ["7", "07", "promotion", "07_promotion"])
def test_a_step_has_four_names(stepgemm, name):
    assert stepgemm("run", name, *TINY).stdout.startswith("07_promotion 3x8x16 on ")


def test_run_json(either_build):
    result = either_build("run", 7, "--shape", "65x72x144", "--json")
    run = json.loads(result.stdout)
    assert run.items() >= {"format_version": 1, "step": 7, "device": "emulator"}.items()
    assert run.items() >= {"m": 65, "n": 72, "k": 144, "wrong_elements": 0}.items()
    assert run["passed"] is True
    assert run["relative_error"] == pytest.approx(0.00166, abs=0.0002)
    assert "passed" in result.stderr


def test_the_seed_and_the_kind_choose_the_data(stepgemm):
    def digest(*options):
        return stepgemm.json("run", 1, *TINY, *options)["digest"]

    assert digest() == digest("--seed", 0, "--data", "scaled")
    others = [digest("--data", kind) for kind in ("normal", "outliers", "positive")]
    assert len({digest(), digest("--seed", 1), *others}) == 5


def test_a_schedule_leaves_the_bits_as_they_are(stepgemm):
    run = ("run", 7, "--shape", "65x72x656")
    assert stepgemm.json(*run)["digest"] == stepgemm.json(*run, "--schedule", 5)["digest"]


@pytest.mark.parametrize("shape", ["3X8X16", "3\u00d78\u00d716", "3 x 8 x 16", "03x08x016"])
def test_spellings_of_a_shape(stepgemm, shape):
    assert " 3x8x16 " in stepgemm("run", 1, "--shape", shape).stdout


def test_constants_and_sms_can_be_set(stepgemm):
    run = stepgemm.json("run", "10:kBlockM=64", "--set", "kBlockN=112", "--sms", 3, *TINY)
    assert run["constants"] == {"kBlockM": 64, "kBlockN": 112}
    assert run["sms"] == 3


def test_diff_shows_the_kernel_and_the_new_header(stepgemm):
    text = stepgemm("diff", "pipeline").stdout
    assert text.startswith("--- steps/04_tma/kernel.cu\n+++ steps/05_pipeline/kernel.cu\n")
    assert "\n+constexpr int kStages" in text
    assert "+++ steps/05_pipeline/pipeline.cuh" in text


@pytest.mark.parametrize(
    ("step", "base", "files"),
    [
        (13, "steps/12_multicast/kernel.cu", "kernel.cu"),
        (14, "/dev/null", "kernel.cu main_loop.cuh contiguous.cuh tile_queue.cuh"),
        (15, "steps/14_grouped_contiguous/kernel.cu", "kernel.cu masked.cuh"),
        (16, "/dev/null", "interleave.cpp"),
        (17, "/dev/null", "kernel.cu split_k.cuh selector.cpp"),
        (
            18,
            "steps/15_grouped_masked/kernel.cu",
            "kernel.cu k_groups.cuh outbox.cuh token_scales.cuh",
        ),
        (19, "steps/15_grouped_masked/kernel.cu", "kernel.cu bf16.cuh"),
    ],
)
def test_diff_shows_the_idea_alone(stepgemm, step, base, files):
    text = stepgemm("diff", step).stdout
    assert text.startswith(f"--- {base}\n")
    assert re.findall(r"^\+\+\+ .*/(.*)", text, re.M) == files.split()
    assert len(re.findall(r"^-(?!--)", text, re.M)) < 40


def test_diff_of_the_first_step_is_all_new(stepgemm):
    assert stepgemm("diff", 1).stdout.startswith("--- /dev/null\n+++ steps/01_naive/kernel.cu\n")


def test_doctor_tries_the_emulator_and_says_why_there_is_no_gpu(either_build):
    text = either_build("doctor").stdout
    assert re.search(r"^emulator +works", text, re.MULTILINE)
    assert re.search(r"^GPU +not usable: \w+", text, re.MULTILINE)


def test_doctor_says_what_to_do_about_missing_sources(stepgemm, tmp_path):
    stepgemm.environment["STEPGEMM_ROOT"] = str(tmp_path)
    result = stepgemm("doctor", code=2)
    assert "STEPGEMM_ROOT" in result.stdout + result.stderr
