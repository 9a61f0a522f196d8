"""A learner's tools: printf, --schedule and gdb."""

import re
import shutil

import pytest
from workbench import kernel_of

STEP = 4
SHAPE = "200x8x256"  # two blocks
ANCHOR = "  multiply("
PRINT = r'if (thread % 32 == 0) printf("block %u warp %d\n", blockIdx.x, warp);'


def test_a_schedule_reorders_the_warps_reproducibly(workbench):
    workbench.replace(STEP, ANCHOR, PRINT + ANCHOR)

    def order(seed):
        result = workbench.run(STEP, "--schedule", seed, shape=SHAPE)
        assert result.returncode == 0, result.stderr
        return re.findall(r"^block \d+ warp \d+$", result.stdout, re.M)

    first, again, other = order(1), order(1), order(2)
    assert "block 1 warp 3" in first
    assert first == again
    assert first != other
    assert sorted(first) == sorted(other)


def test_a_fault_in_an_own_kernel_names_that_file(workbench):
    workbench.replace(STEP, ANCHOR, "__trap();" + ANCHOR)
    (place,) = workbench.lines_with(STEP, "__trap();")
    (workbench.folder / kernel_of(STEP)).rename(workbench.folder / "mine.cu")
    result = workbench.run(STEP, "--kernel", "mine.cu", shape=SHAPE)
    assert result.returncode == 1
    assert f"    mine.cu:{place.split(':')[1]}: __trap();" in result.stderr


@pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
def test_gdb_breaks_on_a_kernel_line_and_shows_variables(workbench):
    (place,) = workbench.lines_with(STEP, ANCHOR)
    commands = [
        "set breakpoint pending on",
        f"break {place.removesuffix(':')} if blockIdx.x == 1 && threadIdx.x == 70",
        "run",
        r'printf "warp %d, row %d\n", warp, tile.row / kBlockM',
    ]
    gdb = ["gdb", "-batch", "-nx", *(f"-ex={command}" for command in commands), "--args"]
    result = workbench.run(STEP, shape=SHAPE, under=gdb)
    if "ptrace" in result.stderr:
        pytest.skip("this system lets no debugger attach")
    assert "warp 2, row 1\n" in result.stdout, result.stderr
