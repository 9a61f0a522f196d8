"""The listings, demos and timetables of the course's pages are true."""

import re
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CUT = "..."
GUIDE = (ROOT / "docs/teach/instructor.md").read_text()


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    found = re.findall(rf"^```{language}\n(.*?)^```$", text, re.M | re.S)
    assert found, f"{page} has no {language} block"
    return found


def squeeze(text):
    return " ".join(text.split())


def assert_shown_in_order(listing, output):
    """Each of the listing's lines is part of a line of the output. `...` stands for anything."""
    remaining = iter(map(squeeze, output.splitlines()))
    for line in map(squeeze, listing.splitlines()):
        pattern = ".*".join(map(re.escape, line.split(CUT)))
        if line != CUT:
            assert any(re.search(pattern, real) for real in remaining), f"{line!r} in:\n{output}"


@pytest.fixture
def step_07(stepgemm):
    if not re.search(r"NVRTC +13\.0\b", stepgemm("doctor").stdout):
        pytest.skip("the listings are those of CUDA 13.0")
    *_, ptx, sass = stepgemm("sass", "07").stdout.split("\n== ")
    return {"ptx": ptx, "sass": sass}


def test_the_ptx_listing_is_real(step_07):
    def without_numbers(text):
        """Any edit of the kernel renumbers PTX's registers."""
        return re.sub(r"(%[a-z]+)\d+", r"\1", text)

    (listing,) = blocks("learn/cuda-to-sass.md", "ptx")
    assert_shown_in_order(without_numbers(listing), without_numbers(step_07["ptx"]))


def test_the_sass_listing_is_real(step_07):
    (listing,) = blocks("learn/cuda-to-sass.md", "sass")
    stall_yield_and_instruction = r"^ +\w+ +(\d+ +[Y.]) .{29}(.*)$"
    rows = re.findall(stall_yield_and_instruction, step_07["sass"], re.M)
    assert_shown_in_order(listing, "\n".join(map(" ".join, rows)))


@pytest.mark.parametrize(
    "demo",
    blocks("teach/instructor.md", "console") + blocks("contribute/adding-a-step.md", "console"),
    ids=lambda demo: demo[:24],
)
def test_a_demo_prints_what_its_page_shows(stepgemm, tmp_path, demo):
    (tmp_path / "run.sh").symlink_to(stepgemm.path.absolute())
    (tmp_path / "steps").symlink_to(ROOT / "steps")
    for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", demo, re.M):
        result = subprocess.run(
            ["bash", "-c", f"exec 2>&1; {command}"],
            cwd=tmp_path,
            env=stepgemm.environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert result.returncode == (1 if "Kernel fault" in shown else 0), result.stdout
        assert_shown_in_order(shown, result.stdout)


def test_the_exercises_that_the_guide_names_exist(stepgemm):
    exercises = stepgemm.json("exercise", "list")["exercises"]
    named = set(re.findall(r"`(\d\d-[a-z-]+)`", GUIDE))
    assert named and named <= {exercise["name"] for exercise in exercises}


def test_the_timetables_add_up():
    days = re.findall(r"(?:^\| \d\d:\d\d \|.*\n)+", GUIDE, re.M)
    assert len(days) == 3

    def minutes(row):
        hour, minute = map(int, row[0].split(":"))
        return 60 * hour + minute

    for day in days:
        rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in day.splitlines()]
        for row, following in pairwise(rows):
            *parts, total = map(int, filter(None, row[2:]))
            assert minutes(following) - minutes(row) == total, row
            assert not parts or sum(parts) == total, row
