"""The pictures, drawn from the real program and the committed results."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from report import pictures, style
from report.errors import ReportError
from report.pictures import measured, sources
from report.project import Project

ROOT = Path(__file__).parents[2]
PICTURES = dict(pictures.PICTURES)


@pytest.fixture
def drawn(sample, monkeypatch):
    """The made-up project, with the one picture that needs nothing but results."""
    monkeypatch.setattr(pictures, "PICTURES", {"errors": measured.error_against_k})
    shutil.copy(ROOT / "results/accuracy.json", sample.root / "results")
    assert sample.report() == 0
    assert sample.report("--check") == 0
    return sample.root / "docs/pictures/errors.svg"


@pytest.fixture(scope="module")
def real():
    return Project(ROOT, os.environ.get("STEPGEMM", "stepgemm"))


@pytest.mark.parametrize("name", PICTURES)
def test_no_words_overlap_or_leave_the_card(real, name):
    with style.styled():
        canvas = PICTURES[name](real)
        texts = canvas.figure.texts + list(canvas.sheet.texts)
        boxes = [(text.get_text(), text.get_window_extent().padded(-1)) for text in texts]
    card = canvas.figure.bbox.padded(-style.MARGIN / 3)
    for i, (words, box) in enumerate(boxes):
        assert card.count_contains(box.corners()) == 4, words
        assert [other for other, place in boxes[:i] if place.overlaps(box)] == [], words


def test_the_pages_show_exactly_the_pictures_that_are_drawn(real):
    text = "".join(page.read_text() for page in real.pages)
    assert set(re.findall(r"pictures/([a-z\d-]+)\.svg", text)) == set(PICTURES)
    assert {path.stem for path in (ROOT / pictures.FOLDER).iterdir()} == set(PICTURES)


def test_the_roofline_has_every_gemm_under_its_roof_or_says_which_it_lacks(real):
    runs = measured.first_runs(real)
    assert set(real.steps) - {run.step for run in runs} == {measured.QUANTIZE_STEP, 22, 23, 24}
    drawn = (ROOT / pictures.FOLDER / "roofline.svg").read_text()
    assert re.findall(r"have no profile: ([\d, ]+)", drawn) == ["22, 23, 24"]
    for run in runs:
        assert run.tflops < measured.PEAK_TFLOPS["FP8"]
        assert run.tflops < run.intensity * measured.PEAK_TERABYTES_PER_SECOND


def test_only_the_valid_rows_of_groups_are_work():
    assert measured.flops("256x8x16:3,0,5") == measured.flops("8x8x16") == 2048


def test_a_point_that_moves_makes_its_picture_stale(sample, drawn, capsys):
    document = json.loads((ROOT / "results/accuracy.json").read_text())
    document["growth"][1]["unpromoted"] *= 1.2  # no label quotes this one
    sample.write("accuracy", "accuracy", document)
    assert sample.report("--check") == 1
    assert "errors.svg is out of date" in capsys.readouterr().err
    assert sample.report() == 0
    assert sample.report("--check") == 0


@pytest.mark.parametrize(
    ("pattern", "replacement", "code"),
    [
        (">512<", ">513<", 1),
        (style.RED, style.GREEN, 1),
        ('x="24"', 'x="26"', 1),
        ("<text .*\n", "", 1),
        ("</svg>", "", 1),
        ('x="24"', 'x="24.3"', 0),
    ],
    ids=["figure", "colour", "place", "missing label", "truncated", "less than a pixel"],
)
def test_an_edit_is_caught_if_it_can_be_seen(sample, drawn, pattern, replacement, code):
    edited, count = re.subn(pattern, replacement, drawn.read_text(), count=1)
    assert count == 1
    drawn.write_text(edited)
    assert sample.report("--check") == code


def test_drawing_again_gives_the_same_bytes(sample, drawn):
    before = drawn.read_text()
    drawn.unlink()
    assert sample.report("--check") == 1
    assert sample.report() == 0
    assert drawn.read_text() == before


def test_a_bad_accuracy_file_is_named(sample, drawn, capsys):
    sample.write("accuracy", "accuracy", {"growth": []})
    assert sample.report() == 2
    assert "cannot draw errors" in capsys.readouterr().err


def test_facts_of_an_unknown_version_are_refused(sample, project):
    (sample.root / "stepgemm").write_text("#!/bin/sh\necho '{\"format_version\": 2}'\n")
    with pytest.raises(ReportError, match="only version 1"):
        sources.facts(project, "ring")


def test_a_constant_that_is_gone_is_named(real):
    with pytest.raises(ReportError, match="kGone, which steps/01_naive"):
        sources.kernel_constants(real, 1, "kGone")
