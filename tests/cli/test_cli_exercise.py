"""`stepgemm exercise`, as a learner uses it."""

import json
import os
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

# The quickest to check.
NAME = "01-transposed"
BUG, FIX = "b[i * n + column]", "b[column * k + i]"


def row(stepgemm, name=NAME, *options):
    (exercise,) = stepgemm.json("exercise", "list", name, *options)["exercises"]
    return exercise


def solve(kernel):
    kernel.write_text(kernel.read_text().replace(BUG, FIX))


@pytest.fixture
def kernel(stepgemm, tmp_path):
    stepgemm("exercise", "start", NAME)
    return tmp_path / "exercises" / NAME / "kernel.cu"


@pytest.fixture
def progress(kernel):
    return kernel.parents[1] / "progress.json"


@pytest.fixture
def own_sources(stepgemm, steps_folder, tmp_path):
    """The steps of a copy of the sources, which the program then reads."""
    for part in ("steps", "common"):
        shutil.copytree(steps_folder.parent / part, tmp_path / "copy" / part)
    stepgemm.environment["STEPGEMM_ROOT"] = str(tmp_path / "copy")
    return tmp_path / "copy/steps"


def test_the_list_creates_nothing_and_says_where_to_begin(either_build, tmp_path):
    listing = either_build("exercise").stdout
    assert listing == either_build("exercise", "list").stdout
    assert listing.endswith("exercise start 01-decode\n")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "step", ["7", "07", "promotion", "07_promotion", "7-promote", "07-promote/"]
)
def test_a_step_names_its_first_exercise(stepgemm, step):
    assert stepgemm("exercise", "start", step).stdout.startswith("07-promote: ")


def test_start_names_each_gap_and_the_steps_other_exercise(stepgemm, tmp_path):
    started = stepgemm("exercise", "start", "05").stdout
    gaps = re.findall(r"(\S+) \(TODO in line (\d+)\)", started)
    assert len(gaps) == 2
    for file, line in gaps:
        assert "TODO" in (tmp_path / file).read_text().splitlines()[int(line) - 1]
    assert started.endswith("exercise start 05-first-lap\n")


def test_a_step_means_the_exercise_that_was_started_last(stepgemm):
    for name in ("05-ring", "05-first-lap", "05-ring"):
        stepgemm("exercise", "start", name)
        assert stepgemm.json("exercise", "solution", "5")["name"] == name
        assert stepgemm.json("exercise", "solution")["name"] == name


def test_solved_holds_only_for_the_files_that_were_checked(stepgemm, kernel):
    assert row(stepgemm)["status"] == "started"
    solve(kernel)
    assert stepgemm("exercise", "check", "1").stdout.endswith("exercise start 01-decode\n")
    assert row(stepgemm)["status"] == "solved"

    header = kernel.with_name("e4m3.cuh")
    header.write_text(header.read_text().replace("127 - 7", "127 - 8"))
    assert row(stepgemm)["status"] == "changed"
    stepgemm("exercise", "check", code=1)
    assert row(stepgemm)["status"] == "started"


def test_a_step_moves_on_once_an_exercise_is_solved(stepgemm, kernel):
    solve(kernel)
    stepgemm("exercise", "check")
    assert stepgemm("exercise", "start", "01").stdout.startswith("01-decode: ")


def test_hints_come_one_at_a_time_and_then_the_solution(stepgemm, kernel):
    before = kernel.read_bytes()
    assert "Hint 2" not in stepgemm("exercise", "hint").stdout
    second = stepgemm("exercise", "hint").stdout
    assert "Hint 2 of 2" in second
    assert FIX not in second
    assert (row(stepgemm)["hints_shown"], row(stepgemm)["solution_shown"]) == (2, False)
    assert FIX in stepgemm("exercise", "hint").stdout
    assert FIX in stepgemm("exercise", "solution").stdout
    assert row(stepgemm)["solution_shown"]
    assert kernel.read_bytes() == before


def test_a_second_start_hands_out_only_what_is_missing(stepgemm, kernel):
    kernel.write_text("my work")
    kernel.with_name("e4m3.cuh").unlink()
    assert "handed out again: e4m3.cuh" in stepgemm("exercise", "start", NAME).stdout
    assert kernel.read_text() == "my work"
    assert "decode_e4m3" in kernel.with_name("e4m3.cuh").read_text()


def test_nothing_is_written_through_a_link(stepgemm, tmp_path):
    folder = tmp_path / "exercises" / NAME
    folder.mkdir(parents=True)
    work = tmp_path / "work.cu"
    work.write_text("my work")
    (folder / "kernel.cu").symlink_to(work)
    (folder / "e4m3.cuh").symlink_to(tmp_path / "nowhere")
    (folder.parent / "progress.json").symlink_to(work)
    stepgemm("exercise", "start", NAME)
    assert work.read_text() == "my work"
    assert not (tmp_path / "nowhere").exists()


def test_commands_at_the_same_time_lose_nothing(stepgemm):
    names = [exercise["name"] for exercise in stepgemm.json("exercise")["exercises"]][:8]
    with ThreadPoolExecutor(len(names)) as pool:
        starts = list(pool.map(lambda _: stepgemm("exercise", "start", NAME), names))
        list(pool.map(lambda name: stepgemm("exercise", "hint", name), names))
    assert not any(start.stderr for start in starts)
    assert [row(stepgemm, name)["hints_shown"] for name in names] == [1] * len(names)


def test_a_folder_with_spaces_and_a_file_from_windows(stepgemm, tmp_path):
    folder = "Ada's own work"
    started = stepgemm("exercise", "start", NAME, "--dir", folder).stdout
    kernel = tmp_path / folder / NAME / "kernel.cu"
    solve(kernel)
    for file in (kernel, kernel.with_name("e4m3.cuh")):
        file.write_text(file.read_text(), encoding="utf-8-sig", newline="\r\n")
    _, *advised = shlex.split(started.partition("Then check:")[2].splitlines()[0])
    stepgemm(*advised)
    assert row(stepgemm, NAME, "--dir", folder)["status"] == "solved"
    assert not (tmp_path / "exercises").exists()


def test_the_default_folder_is_found_from_inside(stepgemm, kernel):
    for stepgemm.folder in kernel.parents[:2]:
        assert row(stepgemm)["status"] == "started"


def test_git_ignores_the_default_folder(kernel, tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    assert subprocess.check_output(["git", "-C", tmp_path, "status", "--porcelain"]) == b""


@pytest.mark.parametrize(
    "damage",
    [
        b"",
        b"\xff{",
        b"[]",
        b'{"my": "notes"}',
        b'{"format": "stepgemm-progress", "format_version": 1, "exercises": {"x": 3}}',
    ],
)
def test_unreadable_progress_is_kept_and_begun_again(stepgemm, progress, damage):
    progress.write_bytes(damage)
    assert "cannot read the progress" in stepgemm("exercise").stderr
    assert NAME in stepgemm("exercise", "hint", "01").stdout
    assert progress.with_name("progress.json.1.bak").read_bytes() == damage
    assert row(stepgemm)["hints_shown"] == 1


def test_progress_with_a_field_of_the_wrong_type_names_it(stepgemm, progress):
    progress.write_text(progress.read_text().replace('"hints": 0', '"hints": "none"'))
    assert ".hints must be a whole number" in stepgemm("exercise").stderr


def test_without_progress_the_files_still_count(stepgemm, progress):
    progress.unlink()
    assert row(stepgemm)["status"] == "started"
    assert stepgemm.json("exercise", "solution", "01")["name"] == NAME


def test_progress_of_a_later_version_is_left_alone(stepgemm, progress):
    progress.write_text(json.dumps(json.loads(progress.read_text()) | {"format_version": 2}))
    assert "later stepgemm" in stepgemm.refuses("exercise", "hint")


def test_a_read_only_folder_can_be_checked_but_not_started(stepgemm, kernel, tmp_path):
    if os.geteuid() == 0:
        # Root may write anywhere, unless it gives that right up.
        drop = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
        if not shutil.which(drop[0]) or subprocess.run([*drop, "true"]).returncode != 0:
            pytest.skip("root cannot give up its right to write")
        command = shlex.join([*drop, str(stepgemm.path.absolute())])
        stepgemm.path = tmp_path / "unprivileged"
        stepgemm.path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        stepgemm.path.chmod(0o755)
    solve(kernel)
    kernel.parents[1].chmod(0o555)
    assert "progress was not saved" in stepgemm("exercise", "check").stderr
    assert "Permission denied" in stepgemm.refuses("exercise", "start", "05")
    kernel.parents[1].chmod(0o755)


def test_a_file_that_does_not_compile_is_bad_input(stepgemm, kernel):
    kernel.write_text(kernel.read_text().replace(BUG, "b[oops]"))
    assert "oops" in stepgemm("exercise", "check", code=2).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["start", "99"], "unknown exercise '99'"),
        (["start", "../05-ring"], "unknown exercise"),
        (["begin", "05"], "check|hint|list|solution|start"),
        (["check", "05"], "exercise start 05-ring"),
        (["start", "05", "--json"], "--json goes with"),
        (["start", "05", "--dir", ""], "--dir needs a value"),
        (["start", "05", "--dir", "earlier.out"], "is not a folder"),
        (["start", "05", "--dir", "earlier.out/below"], "cannot create"),
    ],
)
def test_bad_input_is_named(stepgemm, earlier_output, arguments, message):
    assert message in stepgemm.refuses("exercise", *arguments)


@pytest.mark.parametrize(
    ("new", "cause"), [("b[0]", "lacks"), (f"{FIX} + {FIX}", "more than once")]
)
def test_a_stale_edit_names_its_file_and_text(stepgemm, own_sources, new, cause):
    source = own_sources / "01_naive/kernel.cu"
    source.write_text(source.read_text().replace(FIX, new))
    message = stepgemm.refuses("exercise", "start", NAME)
    assert all(part in message for part in (str(source), FIX, cause, "exercises.json"))
    stepgemm("exercise", "start", "01-decode")


def test_a_misspelt_field_is_refused(stepgemm, own_sources):
    file = own_sources / "02_shared_tiles/exercises.json"
    file.write_text(file.read_text().replace('"at_most"', '"atmost"'))
    assert (
        f"{file}: exercises[0].runs[0].goals[0] has the unknown field 'atmost'"
        in stepgemm.refuses("exercise")
    )


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        ({"hints": "one"}, 'exercises[0].hints must be a list, but is "one"'),
        ({"runs": [{"shape": "1x8x16", "sms": 2.5}]}, "runs[0].sms must be a whole number from 1"),
    ],
)
def test_a_bad_field_of_an_exercise_is_named(stepgemm, own_sources, field, cause):
    file = own_sources / "01_naive/exercises.json"
    document = json.loads(file.read_text())
    document["exercises"][0] |= field
    file.write_text(json.dumps(document))
    assert cause in stepgemm.refuses("exercise")
