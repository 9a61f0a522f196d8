"""Every exercise fails as it is handed out, for its own reason, and passes with its solution."""

import json
import re
import subprocess
from pathlib import Path

import pytest

STEPS = Path(__file__).parents[2] / "steps"
EXERCISES = [
    (file.parent.name[:2], exercise)
    for file in sorted(STEPS.glob("*/exercises.json"))
    for exercise in json.loads(file.read_text())["exercises"]
]
CAPSTONES = [f"capstone-{each['name']}" for _, each in EXERCISES if each["kind"] == "capstone"]
NAMES = [f"{step}-{each['name']}" for step, each in EXERCISES if each["kind"] != "capstone"]
NAMES += CAPSTONES


def write_answer(stepgemm, tmp_path, name, *changes):
    """The solution, with some changes: an old text, a new one, and so on."""
    stepgemm("exercise", "start", name)
    files = stepgemm.json("exercise", "solution", name)["files"]
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert sum(text.count(old) for text in files.values()) == 1, old
        files = {file: text.replace(old, new) for file, text in files.items()}
    for file, text in files.items():
        (tmp_path / "exercises" / name / file).write_text(text)


def test_every_step_has_an_exercise_with_hints(stepgemm):
    exercises = stepgemm.json("exercise")["exercises"]
    assert [exercise["name"] for exercise in exercises] == NAMES
    assert len(set(NAMES)) == len(NAMES)
    assert {exercise["step"] for exercise in exercises} == {
        step["number"] for step in stepgemm.json("list")
    }
    assert {exercise["kind"] for exercise in exercises} == {"fill", "bug", "capstone"}
    assert {exercise["hints"] for exercise in exercises} == {2, 3}


@pytest.mark.parametrize("name", NAMES)
def test_an_exercise_fails_until_it_is_solved(without_cuda, tmp_path, name):
    folder = tmp_path / "exercises" / name
    solution = without_cuda.json("exercise", "solution", name)
    without_cuda("exercise", "start", name)
    failed = without_cuda("exercise", "check", name, code=2 if name in CAPSTONES else 1)
    assert solution["fails_with"]
    assert solution["fails_with"] in failed.stdout + failed.stderr

    # What is shown as the solution is what gets checked. GIT_DIR keeps git out of any repository.
    subprocess.run(
        ["git", "apply", "-p0"],
        input=solution["changes"].encode(),
        cwd=folder,
        env=without_cuda.environment | {"GIT_DIR": str(tmp_path / "none")},
        check=True,
    )
    assert {file: (folder / file).read_text() for file in solution["files"]} == solution["files"]
    assert f"{name} is solved" in without_cuda("exercise", "check", name).stdout


@pytest.mark.parametrize(
    ("name", "right", "half_right", "says"),
    [
        (
            "01-decode",
            "if (exponent == 0) magnitude",
            "if (false) magnitude",
            "FAILED .*--data outliers",
        ),
        ("05-ring", "parity ^= 1;", "parity = 1;", "FAILED  --shape 24x40x1296"),
        ("12-release", "kClusterBlocks * kConsumerWarps", "kConsumerWarps", "arrival count"),
        (
            "15-walk",
            "min(max(counts_[group_], 0), m_)",
            "max(counts_[group_], 0)",
            "FAILED .*counts",
        ),
        (
            "15-walk",
            "min(max(counts_[group_], 0), m_)",
            "min(counts_[group_], m_)",
            "FAILED .*counts",
        ),
        ("16-reuse", "next[kWaitMask] == 0", "true", "waits for a barrier"),
        ("16-reuse", "source != kZeroRegister", "true", "RZ.reuse"),
        ("16-reuse", "source != ffma[kDestination]", "true", "R24.reuse"),
        ("16-yield", "!yield && (", "(", "yield = true"),
        ("capstone-epilogue", "row, column + 1)", "row, column)", "Wrong elements: at row"),
        ("capstone-epilogue", "column <= row ? kCap * tanhf(sum / kCap) : 0", "sum", "changes no"),
        ("capstone-epilogue", "column <= row ? kCap * tanhf(sum / kCap) : 0", "1", "one value"),
    ],
)
def test_a_half_right_answer_fails(without_cuda, tmp_path, name, right, half_right, says):
    write_answer(without_cuda, tmp_path, name, right, half_right)
    failed = without_cuda("exercise", "check", name, code=1)
    assert re.search(says, failed.stdout + failed.stderr)


@pytest.mark.parametrize(
    ("name", "usual", "other"),
    [
        ("05-ring", "if (lane == 0)", "if (ptx::elect_one())"),
        ("09-tile-size", "128;\nconstexpr int kBlockN = 64", "64;\nconstexpr int kBlockN = 128"),
        ("11-bands", "(in_band / height)", "(tiles_across - 1 - in_band / height)"),
        ("capstone-epilogue", "kCap * tanhf(sum / kCap) : 0", "sum * sum : row - column"),
    ],
)
def test_another_right_answer_passes(without_cuda, tmp_path, name, usual, other):
    write_answer(without_cuda, tmp_path, name, usual, other)
    assert f"{name} is solved" in without_cuda("exercise", "check", name).stdout


ONE_STAGE = "loads that run ahead", "kStages = 4", "kStages = 1"
NO_MULTICAST = (
    "bytes loaded by TMA",
    "if constexpr (kClusterBlocks == 1) {\n    ptx::tma_load(",
    "if constexpr (true) {\n    ptx::tma_load(&shared.b[stage].bytes[kSliceRows * kBlockK], b_map,"
    " k_block * kBlockK, tile.column + kSliceRows, full);\n    ptx::tma_load(",
    "(shared.empty[read.stage], lane)",
    "(shared.empty[read.stage], ptx::cluster_ctarank())",
)
LATE_STORES = (
    "    if (kLast && part > 0) store(sum, shared, d_map, tile, warp, part - 1);\n",
    "",
    "if (kFirst && previous.row != kNoRow) store(sum, shared, d_map, previous, warp, part);",
    "",
    "  store(sum, shared, d_map, previous, warp, kParts - 1);\n",
    "",
    "    ptx::pin_registers(sum[part]);",
    "    if (kLast) store(sum, shared, d_map, tile, warp, part);",
)
# For each exercise that has a point beyond D: the counter that shows it, and changes to the
# solution that keep D right and miss the point.
POINTLESS = {
    "02-banks": ("bank conflicts of loads",),  # as it is handed out
    "02-main-loop": (
        "bytes loaded by threads",
        "    load(shared.a, a,",
        "    for (int again = 0; again < 2; ++again) load(shared.a, a,",
    ),
    "03-alignment": ("bytes loaded by threads", "sum, shared.scale,", "sum, *a_scale * *b_scale,"),
    "05-ring": ONE_STAGE,
    "05-first-lap": ONE_STAGE,
    "06-producer": (
        "loads that run ahead",
        "write.advance();",
        "ptx::mbarrier_wait(shared.empty[write.stage], write.parity); write.advance();",
    ),
    "06-arrivals": ONE_STAGE,
    "07-promote": (
        "wgmma groups",
        "k > 0);\n",
        "k > 0);\nptx::wgmma_commit_group();\nptx::wgmma_wait_group<0>(partial);\n"
        "ptx::wgmma_fence(partial);\n",
    ),
    "09-tile-size": ("waves", "kBlockN = 64", "kBlockN = 32"),
    "10-fill-the-wave": ("waves", "kBlockN = 112", "kBlockN = 96"),
    "11-bands": (
        "distinct bytes of a wave",
        "(band * kBandTiles + in_band % height)",
        "(number / tiles_across)",
        "(in_band / height)",
        "(number % tiles_across)",
    ),
    "12-multicast": NO_MULTICAST,
    "12-release": NO_MULTICAST,
    "13-late-store": ("bytes stored under wgmmas", *LATE_STORES),
    "13-early-start": (
        "barriers set up late",
        "  Scheduler scheduler(m, kN);",
        "  Scheduler scheduler(m, kN);\n  ptx::griddepcontrol_wait();",
    ),
    "14-find-group": ("multiplications", "group == tile.group && ", ""),
    "14-peer": ("bytes loaded by TMA", "job.b_row == job.peer_b_row", "false"),
    "15-walk": (
        "bytes loaded by threads",
        "    while (number >= first_",
        "    group_ = -1, rows_ = first_ = 0;\n    while (number >= first_",
    ),
    "15-last-rows": (
        "bytes stored by threads",
        "store_if(rows >= kWarpRows,",
        "store_if(false,",
        "rows > 0 && rows < kWarpRows",
        "rows > 0",
    ),
    "17-split-k": ("most wgmmas in one block",),
    "19-in-flight": ("queued wgmma groups", "wgmma_wait_group<1>", "wgmma_wait_group<0>"),
    "20-amax": (
        "shuffles",
        "for (int bit = kFirst; bit < kEnd; bit *= 2)",
        "for (int bit = kFirst; bit < kEnd; bit += kFirst)",
    ),
    "24-early": ("loads before the grid wait", "kIsNarrow && kLoadsEarly != 0", "false"),
    "capstone-pipeline": ONE_STAGE,
    "capstone-block-scales": ONE_STAGE,
    "capstone-epilogue": (
        "bytes stored by threads",
        "  store(sum, d, m, n, tile, thread);",
        "  store(sum, d, m, n, tile, thread);\n  __syncwarp();\n"
        "  store(sum, d, m, n, tile, thread);",
    ),
}
# Their point is the right result, or a rule that the emulator enforces. Any right answer has it.
ONLY_RESULTS = """
    01-decode 01-transposed 03-descriptor 04-load 04-phase 07-row-scales 08-store 08-lifetime
    09-registers 10-straddle 11-persistent 16-reuse 16-yield 17-swapped 18-column-scales 18-overlap
    19-bytes 20-power-of-two 21-slices 21-inbox 22-rows 22-scale 23-chunks 23-arrival 24-scales
"""


def test_every_exercise_has_a_pointless_answer_or_is_about_its_result():
    assert sorted([*POINTLESS, *ONLY_RESULTS.split()]) == sorted(NAMES)


@pytest.mark.parametrize("name", POINTLESS)
def test_a_right_but_pointless_answer_misses_a_goal(without_cuda, tmp_path, name):
    counter, *changes = POINTLESS[name]
    without_cuda("exercise", "start", name)
    if changes:
        write_answer(without_cuda, tmp_path, name, *changes)
    failed = without_cuda("exercise", "check", name, code=1)
    assert f"MISSED  {counter}" in failed.stdout and "the result is right" in failed.stdout


def test_a_capstone_takes_a_kernel_of_another_design_and_grades_it_in_stages(
    without_cuda, tmp_path
):
    name, answer = CAPSTONES[0], Path(__file__).with_name("double_buffer.cu").read_text()
    without_cuda("exercise", "start", "capstone")
    kernel = tmp_path / "exercises" / name / "kernel.cu"
    assert all(line.startswith("//") for line in kernel.read_text().splitlines())

    def last_stage(text, code):
        kernel.write_text(text)
        return re.findall(r"Stage (\d)", without_cuda("exercise", "check", code=code).stdout)[-1]

    assert last_stage(answer.replace("block / 2 % 2", "0"), 1) == "2"
    assert last_stage(answer.replace("row < m && ", ""), 1) == "3"
    serial = answer.replace("load(block + 1);", "").replace("// late", "load(block + 1);")
    assert last_stage(serial, 1) == last_stage(answer, 0) == "5"
