"""What learners made with the first release still works.

The archive holds that release's `kernels/`, and two folders of exercises that its program wrote: in
`started/` each has had one hint, and in `solved/` each holds its solution and has passed its check.
"""

import json
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

ARCHIVE = Path(__file__).with_name("release_0.1.0.tar.xz")
with tarfile.open(ARCHIVE) as archive:
    KERNELS = [Path(name) for name in archive.getnames() if name.endswith("kernel.cu")]
    EXERCISES = list(json.load(archive.extractfile("solved/progress.json"))["exercises"])

TILE = ["--sms", 2, "--set", "kBlockM=128,kBlockN=256,kClusterBlocks=2"]
GROUPS = ["--groups", "130,0,19"]
OPTIONS = {
    13: TILE,
    14: [*GROUPS, *TILE],
    15: [*GROUPS, *TILE],
    18: ["--groups", "272,0,16", "--sms", 2],
    19: TILE,
}
RUNS = [
    *(
        (kernel, OPTIONS.get(int(kernel.parent.name[:2]), []))
        for kernel in KERNELS
        if kernel.parts[0] == "kernels"
    ),
    *(
        (Path("kernels/19_bf16/kernel.cu"), [*GROUPS, "--layout", layout])
        for layout in ("contiguous", "masked")
    ),
]
NOTE = "earlier edition"


@pytest.fixture(autouse=True)
def released_files(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")


def texts(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


def listed(program, folder):
    rows = program.json("exercise", "list", "--dir", folder)["exercises"]
    return {row["name"]: row for row in rows if row["name"] in EXERCISES}


def test_the_archive_is_whole():
    assert (len(RUNS), len(EXERCISES)) == (21, 40)


@pytest.mark.parametrize(("kernel", "options"), RUNS, ids=[run[0].parent.name for run in RUNS])
def test_a_copy_of_a_kernel_gives_todays_bits(without_cuda, kernel, options):
    run = ["run", kernel.parent.name, "--shape", "130x264x272", *options]
    copy, today = without_cuda.json(*run, "--kernel", kernel), without_cuda.json(*run)
    assert copy["passed"]
    # Step 20 has no digest, because its check is bit for bit.
    assert kernel.parent.name == "20_quantize" or copy["digest"] == today["digest"]


@pytest.mark.parametrize(("status", "hints"), [("started", 1), ("solved", 0)])
def test_progress_is_kept_and_start_changes_no_folder(without_cuda, tmp_path, status, hints):
    for name in EXERCISES:
        before = texts(tmp_path / status / name)
        without_cuda("exercise", "start", name, "--dir", status)
        assert texts(tmp_path / status / name) == before
    rows = listed(without_cuda, status)
    assert {name: (row["status"], row["hints_shown"]) for name, row in rows.items()} == (
        dict.fromkeys(EXERCISES, (status, hints))
    )
    for name, row in rows.items():
        started, solved = texts(tmp_path / "started" / name), texts(tmp_path / "solved" / name)
        assert set(row["edit"]) == {file for file in started if started[file] != solved[file]}


@pytest.mark.parametrize("name", EXERCISES)
def test_an_exercise_fails_until_it_is_solved(without_cuda, tmp_path, name):
    folder = tmp_path / "started" / name
    today = without_cuda.json("exercise", "solution", name)
    without_cuda("exercise", "start", name)
    if all(
        text == (folder / file).read_text()
        for file, text in texts(tmp_path / "exercises" / name).items()
        if file != "TASK.md" and (folder / file).exists()
    ):
        return  # these are today's files, which test_cli_exercise_catalog.py checks

    failed = without_cuda("exercise", "check", name, "--dir", "started", code=1)
    assert today["fails_with"] in failed.stdout + failed.stderr
    shutil.copytree(tmp_path / "solved" / name, folder, dirs_exist_ok=True)
    assert "is solved" in without_cuda("exercise", "check", name, "--dir", "started").stdout


@pytest.mark.parametrize("name", EXERCISES)
def test_the_solution_fits_or_says_that_it_does_not(without_cuda, tmp_path, name):
    said = [
        NOTE in without_cuda("exercise", action, name, "--dir", "started").stdout
        for action in ("start", "hint", "solution")
    ]
    if any(said):
        assert all(said)
        return
    changes = without_cuda.json("exercise", "solution", name)["changes"]
    patch = ["patch", "-p0", "--fuzz=0", "--no-backup-if-mismatch"]
    subprocess.run(patch, input=changes.encode(), cwd=tmp_path / "started" / name, check=True)
    assert texts(tmp_path / "started" / name) == texts(tmp_path / "solved" / name)


def test_the_way_to_start_afresh_keeps_the_work(without_cuda, tmp_path):
    name, folder = "18-column-scales", tmp_path / "my work"
    (tmp_path / "solved").rename(folder)
    (folder / f"{name}.old").mkdir()
    work = texts(folder / name)
    hint = without_cuda("exercise", "hint", name, "--dir", folder.name).stdout
    assert f"{name}/kernel.cu" in hint

    move, start = re.search(r"^  (mv .*)\n  .* (exercise start .*)$", hint, re.M).groups()
    script = f'{move} && "$0" {start}'
    subprocess.run(["sh", "-c", script, without_cuda.path.absolute()], cwd=tmp_path, check=True)
    assert texts(folder / f"{name}.old.old") == work
    assert listed(without_cuda, folder)[name]["status"] == "started"
    hint = without_cuda("exercise", "hint", name, "--dir", folder.name).stdout
    assert NOTE not in hint
    assert f"{name}/token_scales.cuh" in hint
