"""What each kind of region shows."""

import pytest

from report import chart
from report.errors import ReportError
from report.regions import fill


@pytest.fixture
def filled(sample, project):
    def run(text):
        sample.page.write_text(text)
        return fill(project, sample.page)

    return run


def test_ladder_compares_each_step_with_its_own_recipe(region):
    assert region("ladder").splitlines() == [
        "| Step | Idea | TFLOPS | Sustained | Gain | vs cuBLASLt |",
        "| --- | --- | ---: | ---: | ---: | ---: |",
        "| [01 naive](steps/01_naive/) | a thread for each output | 2.50 | 2.50 |  | 0.002x |",
        "| [06 warp specialization](steps/06_warp_specialization/) | a producer \\| consumers"
        " | 1,000 | 900 | 400.00x | 0.80x |",
        "| [07 promotion](steps/07_promotion/) | block scales | 900 | 800 | 0.90x | 1.50x |",
        "| cuBLASLt, per-tensor scales |  | 1,250 | 1,100 |  |  |",
        "| cuBLASLt, block scales |  | 600 | 500 |  |  |",
    ]


def test_ladder_links_are_relative_to_the_page(region):
    assert "(../steps/01_naive/)" in region("ladder", "docs/speed.md")


@pytest.mark.parametrize("request_", ["ladder", "suite large"])
def test_sustained_figures_are_optional(sample, region, request_):
    sample.edit_results(lambda file: [row.pop("sustained_tflops") for row in file["measurements"]])
    assert "sustained" not in region(request_).lower()


def test_group_compares_within_each_shape(region):
    assert region("group large").splitlines()[2:] == [
        "| 1x8x16 | 07 promotion, `kStages=2` | 128x112 | 2 |  | 160 | 50.0 | 1.00x | 0.25x |",
        "| 1x8x16 | 07 promotion | 128x112 | 4 | 1,024 | 80.0 | 100 | 2.00x | 0.50x |",
        "| 1x8x16 | cuBLASLt, block scales |  |  |  | 40.0 | 200 | 4.00x |  |",
        "| 2x8x16 | 07 promotion |  |  |  | 20.0 | 400 | 1.00x | 8.00x |",
        "| 2x8x16 | cuBLASLt, block scales |  |  |  | 160 | 50.0 | 0.12x |  |",
    ]


def test_suite_has_geometric_means_and_no_pinned_contenders(region):
    assert region("suite large").splitlines() == [
        "| TFLOPS (vs cuBLASLt) | 07 promotion | cuBLASLt, block scales |",
        "| --- | ---: | ---: |",
        "| 1x8x16 | 100 (0.50x) | 200 |",
        "| 2x8x16 | 400 (8.00x) | 50.0 |",
        "| **Geometric mean** | 200 (2.00x) | 100 |",
        "| **Geometric mean, sustained** | 180 (3.00x) | 60.0 |",
    ]


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ("tflops ladder 06", "1,000"),
        ("tflops large 7", "200"),
        ("tflops large 07:kStages=2 1x8x16", "50.0"),
        ("microseconds large 07", "40.0"),
        ("microseconds large 07 2x8x16", "20.0"),
        ("ratio large 07 cublaslt_block", "2.00x"),
        ("ratio large cublaslt_block 07 1x8x16", "2.00x"),
        ("sustained-ratio large 07 cublaslt_block", "3.00x"),
        ("environment", "Made-up Card, driver 1.2, CUDA 3.4, cuBLASLt 5.6, commit abc, 2000-01-01"),
    ],
)
def test_inline_figures(region, request_, expected):
    assert region(request_) == expected


def test_labels_and_auto_name_their_rows(sample, region):
    rows = [
        ("turns", "8x8x16", "07", 100, {"contender": "in turns: 2, 3"}),
        ("turns", "8x8x16", "17", 200, {"contender": "auto"}),
        ("turns", "8x8x16", "cublaslt_block", 50),
    ]
    sample.add_results("h100-turns", rows)
    assert region("group turns").splitlines()[2:4] == [
        "| 8x8x16 | in turns: 2, 3 |  | 80.0 | 100 | 1.00x | 2.00x |",
        "| 8x8x16 | auto | 17 | 40.0 | 200 | 2.00x | 4.00x |",
    ]
    assert region("suite turns").startswith("| TFLOPS (vs cuBLASLt) | in turns: 2, 3 | auto | cuB")
    assert region('ratio turns auto "in turns: 2, 3"') == "2.00x"


def test_a_later_file_replaces_whole_groups(sample, region):
    sample.edit_results(lambda file: file["measurements"][-1].update(passed=False))
    sample.add_results("h100-1", [("large", "1x8x16", "07", 300)])
    environment = dict.fromkeys(["card", "driver", "cuda", "cublaslt", "commit", "date"], "new")
    sample.add_results("h100-2", [("large", "4x8x16", "07", 700)], environment=environment)
    sample.write("h100-tuning", "tuning", {"sweeps": []})
    assert region("tflops large 07") == "700"
    assert region("tflops ladder 07") == "900"
    assert region("environment large").startswith("new, driver new")
    assert region("environment").startswith("Made-up Card")


def test_the_decode_step_has_a_table_and_a_panel_of_its_own(sample, region):
    speeds = {"17": 80, "cublaslt_block": 50, "07": 40}
    sample.add_results("h100-decode", [("ladder-decode", "1x8x16", *row) for row in speeds.items()])
    main, note, decode = region("ladder").split("\n\n")
    assert "17" not in main
    assert "1x8x16" in note
    assert decode.splitlines()[3] == (
        "| [17 decode](steps/17_decode/) | few rows | 100 | 80.0 | 2.00x | 1.60x |"
    )
    assert sample.report() == 0
    texts, bars = chart.read(sample.chart.read_text())
    assert "Decoding, on a scale of its own: TFLOPS at 1x8x16" in texts
    assert bars[-3:] == pytest.approx([0.5, 1, 0.625], abs=1e-4)


def test_accuracy_tables(region):
    assert region("accuracy growth").endswith("| normal | 4,096 | 0.0200 | 0.00100 | 20.00x |")
    assert region("accuracy outliers").endswith("| 10,000 | 0.500 | 0.0250 | 20.00x |")


def test_excerpt_is_dedented_and_relative_to_the_page(sample, region):
    (sample.root / "docs").mkdir()
    (sample.root / "docs/k.cu").write_text("}\n  for (;;) {  // }\n    work();\n  }\n}\n")
    quoted = region('excerpt k.cu "for (" "}"', "docs/page.md")
    assert quoted == "```cuda\nfor (;;) {  // }\n  work();\n}\n```"
    assert region("excerpt docs/k.cu work work") == "```cuda\nwork();\n```"


def test_an_excerpt_keeps_its_closing_braces_and_dedents_round_a_pragma(sample, region):
    code = "{\n  start();\n#pragma unroll\n  for (;;) {\n    work();\n  }\n}\n"
    (sample.root / "k.cu").write_text(code)
    expected = "```cuda\nstart();\n#pragma unroll\nfor (;;) {\n  work();\n}\n```"
    assert region("excerpt k.cu start work") == expected


def test_only_the_regions_change(filled):
    page = "At <!-- generated: tflops ladder 07 -->{}<!-- end --> and `code`.\n\n"
    page += "<!-- generated: tflops ladder 06 -->\n{}\n<!-- end -->\n"
    assert filled(page.format("", "old")) == page.format("900", "1,000")


def test_markers_shown_as_code_are_left_alone(filled):
    page = "Write `<!-- end -->`, as in\n```\n<!-- generated: ladder -->\n<!-- end -->\n```\n"
    assert filled(page) == page


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ("", "unknown kind"),
        ("chart", "unknown kind 'chart'"),
        ("group", "missing a required argument"),
        ("ladder ladder 4096", "too many"),
        ("group small", "no group 'small'"),
        ("tflops large 07:kStages=2", "no 07:kStages=2 at 2x8x16"),
        ("accuracy speed", "unknown study"),
        ('excerpt "k.cu', "cannot split"),
        ("excerpt k.cu a b", "cannot read k.cu"),
        ("excerpt stepgemm echo absent", "no 'absent'"),
    ],
)
def test_bad_request_names_its_line_and_cause(filled, request_, cause):
    with pytest.raises(ReportError, match=f"README.md:2: .*{cause}"):
        filled(f"# Title\n<!-- generated: {request_} -->\n<!-- end -->\n")


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ("<!-- generated: ladder -->\ntext\n", "has no <!-- end"),
        ("<!-- generated: ladder -->\ntext\n<!-- generated: ladder -->\n<!-- end -->", "has no <!"),
        ("<!-- generated ladder -->\n<!-- end -->", "malformed"),
        ("text <!-- end -->", "ends no region"),
        ("text <!-- generated: ladder --><!-- end -->", "lines of its own"),
        ("<!-- generated: tflops ladder 07 --><!-- end --> TFLOPS", "raw HTML"),
    ],
)
def test_bad_markers_are_refused(filled, page, cause):
    with pytest.raises(ReportError, match=cause):
        filled(page)
