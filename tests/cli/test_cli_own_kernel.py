"""run --kernel: a learner's copy of step 01, with one change."""

import json

import pytest

RUN = ("run", 1, "--shape", "130x136x32", "--kernel", "my kernel.cu")
STORE = "  d[element] = "


@pytest.fixture
def before_the_store(tmp_path, steps_folder):
    def insert(statement):
        """Writes the copy, and returns the line of the new statement."""
        head, tail = (steps_folder / "01_naive/kernel.cu").read_text().split(STORE)
        (tmp_path / "my kernel.cu").write_text(f"{head}  {statement}\n{STORE}{tail}")
        return head.count("\n") + 1

    return insert


def test_each_edit_takes_effect(stepgemm, before_the_store):
    before_the_store("")
    assert stepgemm.json(*RUN)["digest"] == stepgemm.json(*RUN[:-2])["digest"]
    before_the_store("sum = -sum;")
    assert stepgemm.json(*RUN, code=1)["relative_error"] == pytest.approx(2, abs=0.01)


def test_a_compiler_error_points_into_the_file(stepgemm, before_the_store, earlier_output):
    line = before_the_store("sum += undeclared;")
    message = stepgemm.refuses(*RUN, "--out", earlier_output)
    assert f"my kernel.cu:{line}:" in message
    assert "undeclared" in message


@pytest.mark.parametrize(
    ("statement", "report"),
    [
        ("if (row == 129 && column == 70) sum *= 2;", "1 of 17680. The first is D[129, 70]"),
        ("if (element == 5) sum = decode_e4m3(0x7F);", "D[0, 5] = nan"),
        ("if (row / 64 == 1 && column / 64 == 1) return;", "\n  ...\n  .X.\n  ...\n"),
        ("if (element == 0) d[-1] = 0;", "offset -2 of a buffer of 35360 bytes"),
        ("if (element == 0) d[m * n] = 0;", "offset 35360 of a buffer of 35360 bytes"),
    ],
)
def test_a_wrong_result_exits_1(stepgemm, before_the_store, earlier_output, statement, report):
    before_the_store(statement)
    result = stepgemm(*RUN, "--json", "--out", earlier_output, code=1)
    assert report in result.stderr
    run = json.loads(result.stdout)
    assert run["passed"] is False
    assert report in run["failure"]
    assert earlier_output.read_text() == "an earlier result"


def test_a_fault_exits_1_and_names_its_line(stepgemm, before_the_store):
    line = before_the_store("sum += a[int64_t{m} * k + 4096];")
    run = stepgemm.json(*RUN, code=1)
    assert run["passed"] is False
    assert run["relative_error"] is None
    assert f"my kernel.cu:{line}" in run["failure"]


def test_printf_stays_out_of_the_json(stepgemm, before_the_store):
    before_the_store(r'if (element == 7) printf("k is %d\n", k);')
    assert "k is 32\n" in stepgemm(*RUN).stdout
    result = stepgemm(*RUN, "--json")
    assert json.loads(result.stdout)["passed"] is True
    assert "k is 32\n" in result.stderr


def test_the_output_cannot_replace_the_kernel(stepgemm, before_the_store):
    before_the_store("")
    assert "also an input" in stepgemm.refuses(*RUN, "--out", "my kernel.cu")
