"""stepgemm sass, and step 16 without a card."""

import re
from pathlib import Path

import pytest

SHAPE = ("--shape", "256x896x2048", "--set", "kBlockM=128", "--set", "kBlockN=112")
TINY = ("--shape", "3x8x16")


def figures(text, name):
    return [int(word) for word in re.search(rf"^ *{name}((?: +\d+)+)$", text, re.M)[1].split()]


def instructions(text):
    """Each instruction's yield column, mnemonic and operands, as nvdisasm decoded them."""
    rows = re.findall(r"^ +\w+ +\d+ +([Y.]) .{29}  (.*)$", text, re.M)
    return [(mark, *re.split(r",? ", instruction)) for mark, instruction in rows]


@pytest.fixture
def cubin(stepgemm, tmp_path):
    stepgemm("sass", 13, *SHAPE, "--out", "13.cubin")
    return tmp_path / "13.cubin"


def test_shows_the_main_loop_in_three_languages(stepgemm):
    text = stepgemm("sass", 13, *SHAPE).stdout
    _, summary, cuda, ptx, sass = text.split("\n== ")
    assert figures(summary, "registers at launch") == [168]
    assert figures(summary, r"spill stores \(STL\)") == [0]
    assert figures(summary, "in the main loop") == [len(instructions(sass))]
    # Four wgmmas fill 56 registers of each thread.
    assert figures(summary, "FFMAs") == [sass.count("QGMMA") // 4 * 56]
    assert "fmaf(" in cuda and "tma_load" not in cuda
    assert "wgmma.mma_async" in ptx and "fma.rn.f32" in ptx
    assert "UTMALDG" not in sass
    assert "UTMALDG" in stepgemm("sass", 13, *SHAPE, "--whole").stdout


def test_every_step_has_a_main_loop(stepgemm):
    for step in (1, 3, 17):
        assert "SASS of the main loop" in stepgemm("sass", step, "--shape", "16x512x7168").stdout


def test_counts_spills(stepgemm):
    result = stepgemm("sass", "13:kBlockM=128,kBlockN=256,kConsumerRegisters=168")
    assert figures(result.stdout, "bytes of stack")[0] > 0
    assert figures(result.stdout, r"spill stores \(STL\)")[0] > 0
    assert "spill" in result.stderr


@pytest.mark.parametrize("pattern", [0, 1, 2, 4, 8])
def test_nvdisasm_sees_the_pattern_and_only_safe_new_reuse(stepgemm, pattern):
    before = instructions(stepgemm("sass", 13, *SHAPE, "--whole").stdout)
    after = instructions(stepgemm("sass", f"16:kPattern={pattern}", *SHAPE, "--whole").stdout)
    ffmas = [row for row in after if row[1] == "FFMA"]
    assert len(ffmas) >= 56
    assert sum(row[0] == "Y" for row in ffmas) == (len(ffmas) // pattern if pattern else 0)
    for old, new, following in zip(before, after, [*after[1:], ()], strict=True):
        if old == new:
            continue
        assert new[1] == "FFMA"
        for slot in range(2, 6):
            register = new[slot].removesuffix(".reuse")
            assert register == old[slot].removesuffix(".reuse")
            if register != new[slot] != old[slot]:
                assert (new[0], following[1]) == (".", "FFMA")
                assert new[2] != register == following[slot].removesuffix(".reuse")


def test_compares_steps_and_cubins(stepgemm, cubin):
    text = stepgemm("sass", 13, "16:kPattern=0", *SHAPE).stdout
    assert "Only yield and reuse bits differ" in text
    compiled, patched = figures(text, "FFMAs that yield")
    assert compiled > patched == 0
    assert "bit for bit" in stepgemm("sass", cubin, cubin).stdout
    assert "The instructions differ" in stepgemm("sass", cubin, 1).stdout


def test_patches_a_file_without_nvrtc_or_nvdisasm(without_cuda, cubin, tmp_path):
    without_cuda.environment["STEPGEMM_NVDISASM"] = "absent"
    without_cuda("sass", cubin, "--set", "kPattern=4", "--out", "once.cubin")
    without_cuda("sass", "once.cubin", "--set", "kPattern=4", "--out", "twice.cubin")
    once = (tmp_path / "once.cubin").read_bytes()
    assert cubin.read_bytes() != once == (tmp_path / "twice.cubin").read_bytes()
    assert "STEPGEMM_NVDISASM" in without_cuda.refuses("sass", cubin)
    assert "NVRTC" in without_cuda.refuses("sass", 13)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda good: b"", "not an ELF file"),
        (lambda good: good[:-1], "truncated"),
        (lambda good: good[: len(good) // 2], "truncated"),
        (lambda good: Path("/bin/sh").read_bytes(), "not for a 64-bit NVIDIA GPU"),
        (lambda good: good[:49] + bytes([80]) + good[50:], "sm_80"),
        (lambda good: good[:40] + bytes(8) + good[48:], "corrupt"),
    ],
)
def test_a_bad_cubin_is_refused_and_left_untouched(stepgemm, cubin, earlier_output, damage, cause):
    cubin.write_bytes(damage(cubin.read_bytes()))
    for options in ((), ("--set", "kPattern=2", "--out", earlier_output)):
        message = stepgemm.refuses("sass", cubin.name, *options)
        assert cubin.name in message and cause in message


def test_bad_options_are_refused(stepgemm, cubin):
    assert "also an input" in stepgemm.refuses("sass", cubin, "--out", cubin)
    assert "one cubin" in stepgemm.refuses("sass", 13, 16, "--out", "x.cubin")
    assert "compiled already" in stepgemm.refuses("sass", cubin, "--set", "kBlockN=8")
    assert "absent.cubin" in stepgemm.refuses("sass", "absent.cubin")
    assert "is no pattern" in stepgemm.refuses("run", "16:kPattern=-2", *TINY)
    assert "no promotion" in stepgemm.refuses("run", "1:kPattern=2", *TINY)
    assert "only a GPU" in stepgemm.refuses("run", 13, "--kernel", cubin)
    assert "no cubin was compiled" in stepgemm.refuses("sass", 13, "--kernel", cubin)
    stepgemm.environment["STEPGEMM_NVRTC"] = "absent.so"
    assert "STEPGEMM_NVRTC" in stepgemm.refuses("sass", 13)


def test_the_emulator_says_what_it_did_with_the_patch(stepgemm, without_cuda):
    for program, words in ((stepgemm, "was checked"), (without_cuda, "was not checked")):
        result = program("run", 16, *TINY)
        assert "passed" in result.stdout
        assert words in result.stderr and "patched code was not run" in result.stderr
    assert "patch" not in stepgemm("run", 13, *TINY).stderr


def test_diff_follows_what_a_step_builds_on(stepgemm):
    assert stepgemm("diff", 16).stdout.startswith("--- /dev/null\n+++ sass_tools/interleave.cpp\n")
