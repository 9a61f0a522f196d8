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


def debug(workbench, *commands):
    if not shutil.which("gdb"):
        pytest.skip("gdb is not installed")
    commands = ("set breakpoint pending on", *commands)
    gdb = ["gdb", "-batch", "-nx", *(f"-ex={command}" for command in commands), "--args"]
    result = workbench.run(STEP, shape=SHAPE, under=gdb)
    if "ptrace" in result.stderr:
        pytest.skip("this system lets no debugger attach")
    return result.stdout + result.stderr


def test_gdb_breaks_on_a_kernel_line_and_shows_variables(workbench):
    (place,) = workbench.lines_with(STEP, ANCHOR)
    assert "warp 2, row 1\n" in debug(
        workbench,
        f"break {place.removesuffix(':')} if blockIdx.x == 1 && threadIdx.x == 70",
        "run",
        r'printf "warp %d, row %d\n", warp, tile.row / kBlockM',
    )


def test_gdb_stops_at_a_fault_inside_the_kernel(workbench):
    (place,) = workbench.lines_with(STEP, ANCHOR)
    workbench.replace(STEP, ANCHOR, "__trap();" + ANCHOR)
    stack = debug(workbench, "break emulator::report_fault", "run", "bt")
    assert re.search(rf"^#\d+ .* gemm .*{place.removesuffix(':')}$", stack, re.M)
