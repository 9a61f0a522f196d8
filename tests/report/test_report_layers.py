"""The regions of steps 22 to 24."""

import pytest

from report.errors import ReportError

ONE, MANY = "1x128x128:1of2", "1024x128x128:1of2"


def row(shape, contender, microseconds, **fields):
    names = {"group": "g", "shape": shape, "contender": contender}
    return names | {"passed": True, "microseconds": microseconds} | fields


ROWS = [
    row(ONE, "22", 20, launches={"scatter": 4, "GEMM": 15}),
    row(ONE, "23", 10, launches={"quantize": 1, "GEMM": 8}),
    row(MANY, "22", 800),
    row(MANY, "23", 100),
]


def test_gains_are_means_over_the_shapes_with_so_many_tokens(sample, region):
    sample.write("layers", "layers", {"layers": ROWS})
    assert region("layer-ratio g 23 22 1") == "2.00x"
    assert region("layer-gains g").splitlines()[2:] == [
        "| 1 | 2.00x |",
        "| 1,024 | 8.00x |",
        "| **All** | 4.00x |",
    ]
    assert region("layers g").endswith(f"| {MANY} | 800 | 100 |")


def test_a_launch_that_only_one_step_has_gets_a_column(sample, region):
    sample.write("layers", "layers", {"layers": ROWS})
    assert region(f"launches g {ONE} 22 23").splitlines()[2:] == [
        "| 22 | 4.00 | 15.0 |  | 20.0 |",
        "| 23 |  | 8.00 | 1.00 | 10.0 |",
    ]


@pytest.mark.parametrize(
    ("more", "request_", "cause"),
    [
        ([row(ONE, "24", 5, passed=False)], "layers g", "did not pass"),
        ([row(ONE, "24", 0)], "layers g", "positive"),
        ([], "layers h", "no group 'h'"),
        ([], "layer-ratio g 24 23", "no time of '24'"),
        ([], f"launches g {ONE} 24", "name contenders"),
    ],
)
def test_what_is_wrong_or_missing_is_named(sample, region, more, request_, cause):
    sample.write("layers", "layers", {"layers": ROWS + more})
    with pytest.raises(ReportError, match=cause):
        region(request_)
