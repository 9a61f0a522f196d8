"""Groups on the command line and in shapes files, and the work that the grouped steps leave out."""

import pytest

SHAPE = ("--shape", "200x128x256")
TILE = ("--set", "kBlockM=128,kBlockN=128,kClusterBlocks=1")
BF16 = 2


@pytest.mark.parametrize("step", [14, 15])
def test_only_warpgroups_with_a_row_multiply(stepgemm, step):
    run = stepgemm.json("run", step, *SHAPE, "--groups", "130,0,1", *TILE, "--counters")
    assert run["passed"]
    assert run["groups"] == [130, 0, 1]
    assert run["counters"]["multiplications"] == (3 + 1) * 64 * 128 * 256
    stores = run["counters"]["stores"]
    rows = {14: (144 + 16, 0), 15: (128, 2 + 1)}[step]
    assert (stores["tma_bytes"], stores["thread_bytes"]) == tuple(n * 128 * BF16 for n in rows)


@pytest.mark.parametrize(("groups", "tiles_of_b"), [("128,128", 2), ("200", 1)])
def test_a_cluster_shares_b_within_a_group(stepgemm, groups, tiles_of_b):
    pairs = ("--set", "kBlockM=128,kBlockN=128,kClusterBlocks=2")
    run = stepgemm.json("run", 14, *SHAPE, "--groups", groups, *pairs, "--counters")
    a_and_scales = 256 * (256 + 2 * 4)
    assert run["counters"]["loads"]["tma_bytes"] == a_and_scales + tiles_of_b * 128 * 256


@pytest.mark.parametrize(
    ("counts", "width", "tiles"),
    [
        ("0,70,0", 128, 8),
        ("129,0,0", 160, 14),
        ("5,0,140", 224, 15),
        ("257,130,0", 192, 30),
        ("300,129,200", 256, 28),
    ],
)
def test_the_gpu_takes_the_width_that_fills_its_waves(stepgemm, steps_folder, counts, width, tiles):
    options = ("run", 15, "--shape", "384x968x144", "--groups", counts, "--sms", 15)
    kernel = ("--kernel", steps_folder / "options/any_width.cu")
    widest = ("--set", "kWidths=5,kBlockM=128,kBlockN=256,kClusterBlocks=1")
    run = stepgemm.json(*options, *kernel, *widest, "--counters")
    assert run["passed"]
    assert run["digest"] == stepgemm.json(*options, *TILE)["digest"]
    a_b_and_scales = (128 + width) * 144 + 128 * 2 * 4
    assert run["counters"]["loads"]["tma_bytes"] == pytest.approx(tiles * a_b_and_scales, rel=0.02)


def test_spellings_of_groups(stepgemm, tmp_path):
    (tmp_path / "shapes.csv").write_text(
        'groups,m,n,k,alignment\n3 0 5,8,8,16,64\n"3, 0, 5",8,8,16,\n,8,8,16,\n'
    )
    aligned, plain, dense = stepgemm.json("run", 14, "--shapes", "shapes.csv")["results"]
    assert (aligned["alignment"], plain["alignment"], plain["groups"]) == (64, 128, [3, 0, 5])
    assert "groups" not in dense
    for options in (["8x8x16:3,0,5@64"], ["8x8x16", "--groups", "3,0,5", "--alignment", 64]):
        assert stepgemm.json("run", 14, "--shape", *options)["digest"] == aligned["digest"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run 15 --shape 8x8x16 --groups 3,9", "group 1 has '9' rows"),
        ("run 14 --shape 8x8x16 --groups=-1", "from 0 to M, which is 8"),
        ("run 14 --shape 8x8x16 --groups 3,,5", "group 1 has ''"),
        ("run 18 --shape 8x8x16 --groups 16,17", "from 0 to K, which is 16"),
        ("run 18 --shape 8x8x16 --groups 16 --alignment 64", "so it must be 128"),
        ("run 18 --shape 8x8x2000000000:2000000000,2000000000", "too large"),
        ("run 14 --shape 8x8x16 --groups 3,x", "whole number"),
        ("run 14 --shape 8x8x16 --groups 3 --alignment 100", "multiple of 64"),
        ("run 14 --shape 8x8x16 --groups 3 --alignment 0", "multiple of 64"),
        ("run 14 --shape 8x8x16 --alignment 64", "needs groups"),
        ("run 14 --shape 8x8x16:3 --groups 3", "has its groups already"),
        ("run 14 --shape 8x8x16:", "write groups as"),
        ("run 14:kBlockM=192 --shape 8x8x16:3", "must divide the groups' alignment"),
        ("run 15 --shape 2000000000x8x16:1,1", "too large"),
        ("run 14 --a a --b b --groups 3", "excludes"),
        ("run auto --shape 8x8x16:3", "name a grouped step"),
        ("trace 13 --shape 8x8x16:3", "needs a grouped step"),
        ("ladder --shape 8x8x16:3", "cannot have groups"),
        ("bench 14 --groups 3", "need --shape"),
    ],
)
def test_bad_groups_are_refused(stepgemm, arguments, cause):
    assert cause in stepgemm.refuses(*arguments.split())


def test_groups_along_k_write_an_fp32_d_for_each(stepgemm, tmp_path):
    stepgemm("run", 18, "--shape", "5x8x144", "--groups", "144,0,9", "--out", "d.safetensors")
    written = (tmp_path / "d.safetensors").read_bytes()
    assert b'"dtype":"F32"' in written
    assert b'"shape":[15,8]' in written


def test_a_grouped_step_can_be_traced(stepgemm, tmp_path):
    stepgemm("trace", 15, *SHAPE, "--groups", "130,0,1", *TILE, "--sms", 1)
    assert "130,0,1" in (tmp_path / "trace.json").read_text()
