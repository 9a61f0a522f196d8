"""The check fails whenever a page or the chart disagrees with the result files."""

import re
from pathlib import Path

import matplotlib
import pytest

from report.__main__ import main

ROOT = Path(__file__).parents[2]
PAGE = """<!-- generated: ladder -->
<!-- end -->
<!-- generated: excerpt stepgemm bin/sh bin/sh -->
<!-- end -->
"""


@pytest.fixture
def fresh(sample):
    sample.page.write_text(PAGE)
    assert sample.report() == 0
    assert sample.report("--check") == 0
    return sample


@pytest.mark.skipif(not any(ROOT.glob("results/h100*.json")), reason="no results are committed")
def test_the_project_agrees_with_its_results():
    assert main(["--root", str(ROOT), "--check"]) == 0


@pytest.mark.parametrize("name", ["README.md", "docs/speed.md", "steps/07_promotion/README.md"])
def test_an_edited_figure_is_caught_and_then_mended(fresh, name, capsys):
    page = fresh.root / name
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text("It gives <!-- generated: tflops ladder 07 -->999<!-- end -->.\n")
    assert fresh.report("--check") == 1
    assert f"{name} is out of date" in capsys.readouterr().err
    assert "999" in page.read_text()
    assert fresh.report() == 0
    assert "-->900<!--" in page.read_text()


def test_new_results_make_the_page_and_the_chart_stale(fresh, capsys):
    fresh.edit_results(lambda file: file["measurements"][2].update(tflops=1001))
    assert fresh.report("--check") == 1
    assert re.findall(r"(\w+\.\w+) is out of date", capsys.readouterr().err) == [
        "README.md",
        "progression.svg",
    ]


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (">900<", ">990<"),
        (">07 promotion<", ">07 overlap<"),
        (r'(id="bar-1-ladder">\s*<path d="M )[\d.]+', r"\g<1>0"),
        ("</svg>", ""),
    ],
    ids=["figure", "name", "bar", "truncated"],
)
def test_an_edited_chart_is_caught(fresh, pattern, replacement):
    edited, count = re.subn(pattern, replacement, fresh.chart.read_text())
    assert count == 1
    fresh.chart.write_text(edited)
    assert fresh.report("--check") == 1


def test_a_missing_chart_is_caught(fresh):
    fresh.chart.unlink()
    assert fresh.report("--check") == 1


def test_a_chart_laid_out_differently_still_agrees(fresh):
    before = fresh.chart.read_text()
    fresh.chart.unlink()
    with matplotlib.rc_context({"legend.handlelength": 4}):
        assert fresh.report() == 0
    assert fresh.chart.read_text() != before
    assert fresh.report("--check") == 0


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda file: file.update(version=2), "has version 2"),
        (lambda file: file.update(format="other"), "is not a stepgemm-results file"),
        (lambda file: file["measurements"][-1].update(passed=False), "did not pass"),
        (lambda file: file["measurements"][0].pop("tflops"), "'tflops' is missing"),
        (
            lambda file: file.update(measurements={}),
            "measurements must be a list, but is an object",
        ),
        (lambda file: file["measurements"][1].update(step="1"), "[1].step must be a whole number"),
        (lambda file: file["measurements"][0].update(shape=8), "shape must be a string, but is 8"),
        (lambda file: file["measurements"][0].update(tflops=True), "tflops must be a positive"),
        (lambda file: file["measurements"][0].update(tflops=0), "must be a positive number"),
        (lambda file: file["measurements"].append(file["measurements"][0]), "twice"),
        (lambda file: file["measurements"].pop(0), "has no cublaslt_tensor"),
        (lambda file: file["measurements"][0].update(shape="1x8x16"), "must have one shape"),
        (lambda file: file["measurements"][1].update(step=2, contender="02"), "does not list"),
    ],
)
def test_bad_results_are_refused_and_nothing_is_written(sample, edit, cause, capsys):
    sample.page.write_text(PAGE)
    sample.edit_results(edit)
    assert sample.report() == 2
    assert cause in capsys.readouterr().err
    assert sample.page.read_text() == PAGE
    assert not sample.chart.exists()


def test_an_unknown_version_of_the_accuracy_file_is_refused(sample, capsys):
    sample.page.write_text("<!-- generated: accuracy growth -->\n<!-- end -->\n")
    sample.write("accuracy", "accuracy", {"version": 2})
    assert sample.report() == 2
    assert "has version 2" in capsys.readouterr().err
