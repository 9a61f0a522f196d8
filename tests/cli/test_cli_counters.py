"""run --counters, against figures that are worked out here from the kernels' text."""

import csv
from pathlib import Path

import pytest

SECTOR = 32
FLOAT = 4
BF16 = 2


def count(stepgemm, step, m, n, k, *options):
    return stepgemm.json("run", step, "--shape", f"{m}x{n}x{k}", "--counters", *options)["counters"]


def traffic(thread_bytes=0, sectors=0, tma_bytes=0, bank_conflicts=0):
    return dict(locals())


def test_naive_reads_a_row_of_each_operand_for_each_element(stepgemm):
    m, n, k = 8, 64, 32
    counters = count(stepgemm, 1, m, n, k)
    warps = m * n // 32
    # For each k a warp shares a byte of A, and takes 32 from as many rows of B. Two scales follow.
    assert counters["loads"] == traffic(m * n * (2 * k + 2 * FLOAT), warps * (k * (1 + 32) + 2))
    assert counters["stores"] == traffic(m * n * BF16, m * n * BF16 // SECTOR)
    assert (counters["wgmmas"], counters["blocks"]) == (0, 2)


def test_shared_tiles_conflict_where_they_transpose(stepgemm):
    m, n, k = 128, 256, 64
    counters = count(stepgemm, 2, m, n, k)
    blocks, warps, k_blocks = 2, 8, k // 32
    tiles = blocks * (128 + 128) * k
    assert counters["loads"]["thread_bytes"] == tiles + blocks * 256 * 2 * FLOAT
    assert counters["loads"]["bank_conflicts"] == 0
    # Two lanes share a row, and so a bank, in each of 16 stores for A and 16 for B.
    conflicts = blocks * warps * k_blocks * 2 * 16
    assert counters["stores"] == traffic(m * n * BF16, m * n * BF16 // SECTOR, 0, conflicts)


def test_wgmma_tiles_are_swizzled_and_stores_half_fill_their_sectors(stepgemm):
    m, n, k = 256, 256, 256
    counters = count(stepgemm, 3, m, n, k)
    tiles = 2 * (128 + 256) * k
    assert counters["loads"] == traffic(tiles + 2 * 256 * 2 * FLOAT, tiles // SECTOR + 2 * 8 * 2)
    # Four lanes write 16 bytes of a row.
    assert counters["stores"] == traffic(m * n * BF16, m * n * BF16 // 16)
    assert counters["wgmmas"] == (m // 64) * (k // 32)
    assert counters["multiplications"] == m * n * k


def test_tma_asks_for_no_padding_but_wgmma_multiplies_it(stepgemm):
    m, n, k = 130, 8, 144
    counters = count(stepgemm, 4, m, n, k)
    assert counters["loads"]["tma_bytes"] == (m + 2 * n) * k
    assert counters["multiplications"] == 256 * 256 * 256


@pytest.mark.parametrize("cluster", [1, 2])
def test_multicast_halves_the_bytes_of_b(stepgemm, cluster):
    m, n, k = 256, 768, 256
    tile = f"kBlockM=128,kBlockN=256,kClusterBlocks={cluster}"
    counters = count(stepgemm, 12, m, n, k, "--sms", 4, "--set", tile)
    tiles, k_blocks = 6, 2
    for_each_k_block = 128 * 128 + 256 * 128 // cluster + 128 * FLOAT
    assert counters["loads"]["tma_bytes"] == tiles * k_blocks * for_each_k_block
    assert counters["loads"]["bank_conflicts"] == 0
    assert counters["stores"] == traffic(tma_bytes=m * n * BF16)
    assert counters["wgmmas"] == (m // 64) * (n // 128) * (k // 32)
    assert (counters["blocks"], counters["tiles"]) == (4, tiles)
    assert counters["tiles_for_each_sm"] == {"fewest": 1, "most": 2}
    assert counters["wave_occupancy"] == 6 / 8


def test_blocks_are_dealt_to_the_sms_in_turn(stepgemm):
    counters = count(stepgemm, 4, 5 * 128, 8, 16, "--sms", 4)
    assert counters["tiles_for_each_sm"] == {"fewest": 1, "most": 2}
    assert counters["wave_occupancy"] == 5 / 8


@pytest.mark.parametrize(("pitch", "conflicts"), [(16, 0), (32, 1), (128, 7)])
def test_stmatrix_conflicts_by_the_pitch_of_its_rows(
    stepgemm, tmp_path, steps_folder, pitch, conflicts
):
    store = "  store(sum, *a_scale"
    row = f"&shared.b.bytes[thread * {pitch}]"
    text = (steps_folder / "03_wgmma/kernel.cu").read_text()
    (tmp_path / "mine.cu").write_text(
        text.replace(store, f"  ptx::stmatrix_x4({row}, 0, 0, 0, 0);\n{store}")
    )
    counters = count(stepgemm, 3, 8, 8, 16, "--kernel", "mine.cu")
    warps, matrices = 8, 4
    assert counters["stores"]["bank_conflicts"] == warps * matrices * conflicts


def test_every_step_stores_d_once_under_any_schedule(stepgemm):
    m, n, k = 8, 16, 256
    for step in stepgemm.gemm_steps():
        counters = count(stepgemm, step["number"], m, n, k)
        stored = counters["stores"]["thread_bytes"] + counters["stores"]["tma_bytes"]
        assert stored == m * n * (FLOAT if step["recipe"] == "gradient" else BF16)
        assert count(stepgemm, step["number"], m, n, k, "--schedule", 7) == counters


def test_each_shape_of_a_file_has_its_own(stepgemm, tmp_path):
    (tmp_path / "shapes.csv").write_text("m,n,k\n2,8,16\n1,8,16\n")
    results = stepgemm.json("run", 1, "--shapes", "shapes.csv", "--counters")["results"]
    assert [result["counters"]["stores"]["thread_bytes"] for result in results] == [32, 16]


def test_a_block_that_finds_no_rows_has_no_tile(stepgemm):
    tile = ("--set", "kBlockM=64", "--set", "kBlockN=128", "--set", "kClusterBlocks=1")
    counters = count(stepgemm, 15, 128, 128, 128, "--groups", "65,0,1", *tile)
    assert (counters["blocks"], counters["tiles"]) == (6, 3)


def test_they_are_printed_only_on_request(stepgemm):
    run = ("run", 1, "--shape", "8x64x32")
    assert "36,864" in stepgemm(*run, "--counters").stdout
    assert "counters" not in stepgemm.json(*run)
    assert "emulator" in stepgemm.refuses(*run, "--counters", "--device", "gpu")


@pytest.mark.parametrize("step", ["02", "03", "08"])
def test_counters_match_nsight_compute(stepgemm, step):
    lines = (Path(__file__).parents[2] / "results/ncu.csv").read_text().splitlines()
    assert lines[0] == "# stepgemm-ncu version 1"
    rows = [row for row in csv.DictReader(lines[1:]) if row["step"] == step]

    def card(name):
        (value,) = [int(row["value"]) for row in rows if name in row["metric"]]
        return value

    counters = count(stepgemm, step, *rows[0]["shape"].split("x"))
    assert counters["wgmmas"] * 4 == card("op_gmma")
    for direction, op in [("loads", "ld"), ("stores", "st")]:
        assert counters[direction]["sectors"] == card(f"lsu_mem_global_op_{op}")
        assert counters[direction]["tma_bytes"] == card(f"op_tma_{op}")
    assert counters["loads"]["bank_conflicts"] == card("shared_op_ld")
    # The card also counts a store that meets a wgmma's or TMA's read. Step 02 has neither.
    extra = card("shared_op_st") - counters["stores"]["bank_conflicts"]
    assert extra == 0 if step == "02" else extra >= 0


@pytest.mark.parametrize("schedule", [0, 1, 2])
def test_overlap_is_counted_alike_in_any_order_of_warps(stepgemm, schedule):
    def overlap(step, *constants):
        return count(stepgemm, step, 64, 256, 640, "--schedule", schedule, *constants)

    # Of five K blocks, all but the first have their two boxes loaded early.
    assert [overlap(step)["early_loads"] for step in (4, 5, 6)] == [0, 8, 8]
    assert [overlap(step)["loads_by_multipliers"] for step in (4, 5, 6)] == [8, 2, 0]
    tile = "--set", "kBlockM=64,kBlockN=256,kClusterBlocks=1"
    # The first of the tile's two parts leaves under the second's wgmmas.
    assert [overlap(step, *tile)["hidden_store_bytes"] for step in (12, 13)] == [0, 64 * 128 * BF16]
    assert [overlap(step, *tile)["queued_groups"] for step in (13, 19)] == [0, 9]
