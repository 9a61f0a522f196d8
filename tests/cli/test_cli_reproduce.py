"""`stepgemm reproduce`, on result files that are made from the published one."""

import json
from pathlib import Path

import pytest

PUBLISHED = Path(__file__).resolve().parents[2] / "results/h100-ladder.json"


def changed(folder, change):
    document = json.loads(PUBLISHED.read_text())
    change(document, {row["contender"]: row for row in reversed(document["measurements"])})
    (folder / "mine.json").write_text(json.dumps(document))
    return folder / "mine.json"


def line_of(result, name):
    return next(line for line in result.stdout.splitlines() if line.startswith(name))


def test_only_a_figure_outside_the_spread_is_marked(stepgemm, tmp_path):
    def change(_, rows):
        rows["05"]["tflops"] *= 0.9
        rows["06"]["tflops"] *= 1.02

    result = stepgemm("reproduce", "--from", changed(tmp_path, change))
    assert "-10.0%" in line_of(result, "05_pipeline")
    assert "+2.0%" in line_of(result, "06_warp")
    assert [line for line in result.stdout.splitlines() if "outside" in line] == [
        line_of(result, "05_pipeline")
    ]
    count = len(json.loads(PUBLISHED.read_text())["measurements"])
    assert f"{count - 1} of {count} figures" in result.stdout


def test_a_wrong_kernel_has_no_speed_and_fails_the_command(stepgemm, tmp_path):
    mine = changed(tmp_path, lambda _, rows: rows["07"].update(passed=False))
    result = stepgemm("reproduce", "--from", mine, code=1)
    assert "FAILED" in line_of(result, "07_promotion")
    assert "%" not in line_of(result, "07_promotion")


def test_each_card_has_its_power_limit_and_clock(stepgemm, tmp_path):
    slow = {"power_limit": "350.00 W", "sm_clock_mhz": 1755}
    mine = changed(tmp_path, lambda document, _: document["environment"].update(slow))
    result = stepgemm("reproduce", "--from", mine)
    assert line_of(result, "Yours:").endswith("power limit 350.00 W, clock up to 1755 MHz")
    assert line_of(result, "Published:").endswith("power limit 700.00 W, clock up to 1980 MHz")


def test_a_missing_step_is_named(stepgemm, tmp_path):
    mine = changed(tmp_path, lambda document, rows: document["measurements"].remove(rows["01"]))
    assert "not measured" in line_of(stepgemm("reproduce", "--from", mine), "01_naive")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda document, _: document.update(version=2), "expected stepgemm-results version 1"),
        (lambda document, _: document.update(measurements=[]), "no measurement of the published"),
        (
            lambda _, rows: rows["03"].update(tflops="x"),
            'tflops must be a positive number, but is "x"',
        ),
        (lambda _, rows: rows["03"].pop("passed"), "passed must be true or false, but is missing"),
        (lambda document, _: document.update(environment=[]), "environment must be an object"),
    ],
)
def test_a_bad_file_is_refused(stepgemm, tmp_path, change, cause):
    assert cause in stepgemm.refuses("reproduce", "--from", changed(tmp_path, change))


def test_it_never_overwrites_the_published_figures(stepgemm):
    assert PUBLISHED.name in stepgemm.refuses("reproduce", "--out", PUBLISHED)


def test_without_a_card_it_says_what_is_missing(stepgemm):
    assert "NVIDIA" in stepgemm.refuses("reproduce")
