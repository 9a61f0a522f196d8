"""`stepgemm export`: its files build, and their PTX gives the recorded bits under `emulate`."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = Path(os.environ.get("STEPGEMM", ROOT / "build-test/cuda/stepgemm")).absolute()
RECORDED = json.loads((ROOT / "results/digests.json").read_text())["steps"]

LONG_K = ("ragged_rows_and_long_k", "--shape 100x72x1424 --sms 2")
PAIRS = "--sms 4 --set kBlockM=128,kBlockN=128,kClusterBlocks=2"
# For each GEMM, the name and the options of one of tests/steps/hard_cases.cpp.
GEMMS = {
    "01_naive": ("smallest", "--shape 1x8x16"),
    "02_shared_tiles": ("one_row", "--shape 1x128x128"),
    "03_wgmma": ("ragged_on_every_side", "--shape 129x136x144"),
    "04_tma": ("ragged_on_every_side", "--shape 129x136x144"),
    "05_pipeline": LONG_K,
    "06_warp_specialization": LONG_K,
    "07_promotion": LONG_K,
    "08_tma_store": LONG_K,
    "09_jit": LONG_K,
    "10_unaligned_blocks": ("partial_scale_block", "--shape 7x256x576 --set kBlockN=112"),
    "11_rasterization": ("ragged_m_and_n", "--shape 200x72x384 --sms 1 --set kBlockM=64"),
    "12_multicast": ("odd_tiles_under_multicast", f"--shape 520x128x256 {PAIRS}"),
    "13_overlap": ("odd_tiles_under_multicast", f"--shape 520x128x256 {PAIRS}"),
    "14_grouped_contiguous": (
        "contiguous_padding_in_pairs",
        f"--shape 256x200x400 --groups 130,0,1,256 {PAIRS}",
    ),
    "15_grouped_masked": (
        "masked_odd_capacity",
        f"--shape 131x200x400 --groups 131,129,67 {PAIRS}",
    ),
    "16_ffma_interleave": LONG_K,
    "17_decode": ("few_rows_and_long_k", "--shape 5x136x2192 --sms 16"),
    "18_weight_gradient": (
        "along_k_boxes_overhang_a_group",
        f"--shape 131x200x256 --groups 256,0,130,1 {PAIRS}",
    ),
    "19_bf16": ("masked_capacity_8", "--shape 8x200x400 --groups 8,3,0,8 --sms 4"),
    "21_stream_k": ("ragged_rows_and_long_k", LONG_K[1] + " --set kSplit=3"),
}
# The casts have no recording, so `stepgemm run` gives their bits.
CAST = "20 --shape 70x136x144 --seed 7"
CASTS = {"token": "", "block": "--set kInputBytes=4,kPowerOfTwo=1", "channel": ""}


def stepgemm(folder, words, code=0):
    result = subprocess.run(
        [PROGRAM, *words.split()],
        cwd=folder,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert result.returncode == code, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("export")


@pytest.fixture(scope="module")
def sources(folder):
    exports = {step: f"{step} {options}" for step, (_, options) in GEMMS.items()}
    exports |= {per: f"{CAST} {options} --per {per}" for per, options in CASTS.items()}
    for name, words in exports.items():
        stepgemm(folder, f"export {words} --out {name}.cu")
    return {name: (folder / f"{name}.cu").read_text() for name in exports}


def planted(source, right, wrong):
    assert source.count(right) == 1
    return source.replace(right, wrong)


@pytest.fixture(scope="module")
def outputs(folder, sources):
    """What each file prints, and the code that its main() returns.

    Most of nvcc's time goes to the standard headers, so one program holds all files, unchanged.
    """
    programs = sources | {
        "timed": planted(sources["01_naive"], '"emulated"', '"no such card"'),
        "sampled": planted(sources["02_shared_tiles"], "int64_t{1} << 28", "int64_t{1} << 12"),
        "wrong_sum": planted(sources["01_naive"], "i < k; ++i", "i < k - 1; ++i"),
        "wrong_scale": planted(sources["token"], "own] = own_scale;", "own] = 2 * own_scale;"),
        "wrong_count": planted(
            sources["19_bf16"],
            "push_back(static_cast<int>(along_k ? group.k : group.rows))",
            "push_back(8)",
        ),
    }
    lines = sorted(set(re.findall(r"^#include <.*", "".join(programs.values()), re.M)))
    calls = []
    for name, source in programs.items():
        lines += [f"#define {entry} {entry}_{name}" for entry in ("gemm", "quantize")]
        lines += [f"namespace of_{name} {{", f'#line 1 "{name}.cu"', source, "}"]
        lines += ["#undef gemm", "#undef quantize"]
        calls += [f'puts("== {name}");', f'printf("code: %d\\n", of_{name}::main());']
    (folder / "all.cu").write_text("\n".join([*lines, "int main() {", *calls, "}\n"]))
    result = stepgemm(folder, "emulate all.cu --nvcc=-Xcompiler=-O0 --nvcc=-Werror=all-warnings")
    assert re.fullmatch("note: the emulator measures no time.*\n", result.stderr)
    return dict(part.split("\n", 1) for part in result.stdout.split("== ")[1:])


def expect_passed(output, digest):
    verdict = r"passed: compared (all \d+ values.*|([1-9]\d*) of \2 elements)"
    assert re.fullmatch(rf"digest: {digest}\n{verdict}\nnot timed: .*\ncode: 0\n", output), output


def test_every_step_that_is_one_kernel_is_exported(folder):
    steps = json.loads(stepgemm(folder, "list --json").stdout)
    layers = ["22_swiglu", "23_gather", "24_experts"]
    assert [step["folder"] for step in steps] == sorted([*GEMMS, "20_quantize", *layers])
    for layer in layers:
        assert "several kernels" in stepgemm(folder, f"export {layer} --out no.cu", code=2).stderr


@pytest.mark.parametrize("step", GEMMS)
def test_a_gemm_gives_the_recorded_bits(outputs, step):
    expect_passed(outputs[step], RECORDED[step][GEMMS[step][0]])


@pytest.mark.parametrize("per", CASTS)
def test_a_cast_gives_the_bits_of_run(folder, outputs, per):
    checks = json.loads(stepgemm(folder, f"run {CAST} {CASTS[per]} --json").stdout)["checks"]
    [digest] = [check["digest"] for check in checks if check["name"].startswith(f"per {per}")]
    expect_passed(outputs[per], digest)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("wrong_sum", r"D\[0, \d\] is .*, and should be within"),
        ("wrong_scale", "scale 0 is .*, and should be"),
        ("wrong_count", "row 11 of D is padding, and was written"),
    ],
)
def test_a_wrong_result_fails_the_check(outputs, name, message):
    assert re.fullmatch(rf"digest: .*\nFAILED: {message}.*\ncode: 1\n", outputs[name])


def test_the_check_samples_a_product_that_is_too_large(outputs):
    [compared] = re.findall(r"passed: compared (\d+) of 128 elements", outputs["sampled"])
    assert 16 <= int(compared) <= 48  # 2^12 products are 32 elements


def test_the_timer_reports_the_time_between_its_events(outputs):
    # The emulator's events are always 1,000 seconds apart, so a burst has one launch.
    assert "\ntime: 1000000000.00 us, 0.0 TFLOPS, 0 GB/s, on NVIDIA H100" in outputs["timed"]


def test_a_file_holds_only_what_it_uses(sources):
    for source in sources.values():
        assert not re.search(r'#include "|^#if|ON_GPU|ON_EMULATOR|TRACE|emulator::', source, re.M)
    assert "wgmma.mma_async" not in sources["02_shared_tiles"]
    assert "cp.async.bulk" not in sources["03_wgmma"]
    assert "multicast::cluster" not in sources["11_rasterization"]
    assert "multicast::cluster" in sources["12_multicast"]
    assert "WGMMA_BF16" not in sources["13_overlap"]
    assert "constexpr int kBlockN = 112;" in sources["10_unaligned_blocks"]


def test_the_first_comment_builds_it_without_a_warning(tmp_path):
    stepgemm(tmp_path, "export grouped_masked:kStages=3 --out mine.cu")
    source = (tmp_path / "mine.cu").read_text()
    assert "constexpr int kStages = 3;" in source
    [command] = re.findall(r"^// +(nvcc .*)", source[: source.index("#include")], re.M)
    result = subprocess.run(command.split(), cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
    assert (tmp_path / "mine").exists()


def test_step_16_says_that_it_lacks_the_patch(tmp_path, sources):
    result = stepgemm(tmp_path, f"export 16 {LONG_K[1]} --out 16.cu")
    for text in result.stderr, sources["16_ffma_interleave"]:
        assert "before the FFMA patch" in text
    assert "FFMA patch" not in sources["13_overlap"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("99 --out old.cu", "unknown step '99'"),
        ("13 --shape 8x8x8 --out old.cu", "multiple of 16"),
        ("13 --groups 1,2 --out old.cu", "--groups needs a grouped step"),
        ("13 --per block --out old.cu", "--per chooses a cast of step 20"),
        ("13:kNothing=1 --out old.cu", "has no line `constexpr int kNothing"),
        ("05:kStages=9 --out old.cu", "bytes of shared memory, and Hopper allows 232448"),
        ("01 --shape 2000000000x2000000000x16 --out old.cu", "blocks, and Hopper allows"),
        ("13", "--out is required"),
        ("13 --out nowhere/new.cu", "there is no folder"),
        ("13 --out .", "it names a folder"),
        ("13 --out new.txt", "a name for nvcc"),
        ("13 --out a;b.cu", "a name for nvcc"),
    ],
)
def test_bad_input_is_refused(tmp_path, words, message):
    (tmp_path / "old.cu").write_text("an earlier file")
    assert message in stepgemm(tmp_path, f"export {words}", code=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["an earlier file"]
