"""One-line bugs in the real steps. Each must be caught, named, and traced to the right line."""

import re
from typing import NamedTuple

import pytest
from workbench import constants_of, fault_of, kernel_of


class Mutation(NamedTuple):
    step: int
    old: str
    new: str
    # Text of the line that the diagnosis must quote, if that is not the changed line.
    quoted: str = ""


def deleted(step, call, quoted):
    """Skips the statement that starts with `call`."""
    return Mutation(step, call, f"if (false) {call}", quoted)


M = Mutation
ANY_LINE = "any line of kernel.cu"
WGMMA = "ptx::wgmma_e4m3("
WAIT_FULL = "ptx::mbarrier_wait(shared.full"
WAIT_EMPTY = "ptx::mbarrier_wait(shared.empty"
LOAD_A = "tma_load(&shared.a"
LOAD_B = "ptx::tma_load(&shared.b"
MULTICAST = "ptx::tma_load_multicast("
EXPECT_TX = "ptx::mbarrier_arrive_expect_tx("
RELEASE = "if (lane == 0) ptx::mbarrier_arrive("
INIT_EMPTY = "ptx::mbarrier_init(shared.empty[stage], "
TMA_STORE = "ptx::tma_store("
TMA_RING = "return;\n    RingPosition<kStages> write"
SCALES_RING = "int lane) {\n  RingPosition<kStages> write"
DEPENDENCY = "ptx::griddepcontrol_wait();"
TILES_ARE_WHOLE = "__syncthreads();  // the tiles"
TILES_ARE_FREE = "__syncthreads();  // nobody"
ALIGNED_TILE = "alignas(kPatternBytes) OperandTile {"
SHIFTED_TILE = "alignas(128) OperandTile { char pad[128];"
ZEROED_SUM = "float sum[kParts][kWgmmaN / 2] = {};"
A_MAP = "gemm(const __grid_constant__ ptx::TensorMap a_map"
OPERANDS = "shared.a[stage].descriptor(first_row, k), shared.b[stage].descriptor(0, k)"
LATE_LOAD = "late = shared.a_scales[read.stage][thread % kBlockM]; __syncwarp();"

MUTATIONS = {
    "deadlock": [
        deleted(6, RELEASE, WAIT_EMPTY),
        M(4, "k_block % 2);", "0); ptx::mbarrier_wait(shared.full, 1);"),
    ],
    "endless loop": [
        M(1, "i < k; ++i", "i < k; i *= 2", ANY_LINE),
        M(11, "number_ += ", "number_ += 0 * ", ANY_LINE),
    ],
    "wrong expect_tx count": [
        M(4, " + sizeof(shared.b)", "", EXPECT_TX),
        M(7, " + sizeof(shared.a_scales[0])", "", EXPECT_TX),
        M(12, "sizeof(shared.b[0])", "sizeof(shared.b[0]) / kClusterBlocks", EXPECT_TX),
        M(14, " + sizeof(AScales)", "", EXPECT_TX),
        M(17, "sizeof(from)", "sizeof(from[0])"),
        M(17, "_expect_tx(barrier, sizeof(from))", "(barrier)"),
    ],
    "deadlock: wrong expect_tx count": [
        M(4, "sizeof(shared.a) + sizeof(shared.b)", "sizeof(shared)", EXPECT_TX),
        deleted(5, LOAD_B, EXPECT_TX),
        M(12, "sizeof(shared.b[0])", "sizeof(shared.b[0]) * kClusterBlocks", EXPECT_TX),
        M(12, "kAllRanks);", "1 << ptx::cluster_ctarank());", EXPECT_TX),
        M(17, "sizeof(from)", "sizeof(quads)"),
        deleted(18, "ptx::tma_load(b_scales, ", EXPECT_TX),
    ],
    "wrong arrival count": [
        M(5, INIT_EMPTY, INIT_EMPTY + "1 + 0 * "),
        M(6, INIT_EMPTY, INIT_EMPTY + "-1 + "),
        M(6, RELEASE, "ptx::mbarrier_arrive("),
        M(12, "kClusterBlocks * kConsumerWarps", "kConsumerWarps"),
        M(13, "kClusterBlocks * kConsumerWarps", "kConsumerWarps"),
        M(17, "if (lane == 0) " + EXPECT_TX, EXPECT_TX),
    ],
    "deadlock: wrong arrival count": [
        M(4, "mbarrier_init(shared.full, 1)", "mbarrier_init(shared.full, kThreads)"),
        deleted(4, EXPECT_TX, WAIT_FULL),
        M(6, INIT_EMPTY, INIT_EMPTY + "kWarpThreads * "),
        M(12, "if (lane < kClusterBlocks)", "if (lane == ptx::cluster_ctarank())", INIT_EMPTY),
        M(12, "1 + kScaleRuns", "2 + kScaleRuns"),
        M(14, "full[stage], 1 + Recipe", "full[stage], 2 + Recipe"),
        M(17, "mbarrier_init(barrier, 1)", "mbarrier_init(barrier, kSplit)"),
    ],
    "wrong phase": [
        M(4, "k_block % 2);", "0);"),
        M(4, "k_block % 2);", "k_block);"),
        M(6, "read.parity);", "read.parity ^ 1);"),
        M(6, "parity ^= 1;", "", WAIT_EMPTY),
        M(6, "write.parity ^ 1", "1"),
        M(12, "read.parity);", "read.parity ^ 1);"),
    ],
    "deadlock: wrong phase": [
        M(6, "write.parity ^ 1", "write.parity"),
        M(12, TMA_RING, TMA_RING + "{0, 1}", WAIT_EMPTY),
        M(12, SCALES_RING, SCALES_RING + "{0, 1}", WAIT_EMPTY),
    ],
    "read before the load completed": [
        deleted(4, WAIT_FULL, WGMMA),
        deleted(6, WAIT_FULL, WGMMA),
        M(6, "shared, read.stage", "shared, read.stage ^ 1"),
    ],
    "overwritten while a wgmma reads it": [
        deleted(3, TILES_ARE_FREE, WGMMA),
        deleted(4, TILES_ARE_FREE, LOAD_A),
        deleted(5, WAIT_EMPTY, LOAD_A),
        M(6, "wgmma_wait_group<", "wgmma_wait_group<1 + ", LOAD_A),
        M(19, "wgmma_wait_group<1>", "wgmma_wait_group<2>", LOAD_A),
    ],
    "overwritten while a load writes it": [
        deleted(6, WAIT_EMPTY, LOAD_A),
        M(12, "[slice * kBlockK]", "[0]"),
    ],
    "load issued by several threads": [M(4, " && ptx::elect_one()", "")],
    "overwritten while a TMA store reads it": [
        deleted(11, "ptx::tma_store_wait_group_read<", TMA_STORE),
        deleted(11, "ptx::tma_store_commit_group(", TMA_STORE),
    ],
    "missing barrier": [
        deleted(2, TILES_ARE_WHOLE, "= decode_e4m3("),
        deleted(2, TILES_ARE_FREE, "= decode_e4m3("),
        deleted(3, TILES_ARE_WHOLE, WGMMA),
    ],
    "missing proxy fence": [
        deleted(3, "ptx::fence_proxy_async(", WGMMA),
        deleted(8, "ptx::fence_proxy_async(", TMA_STORE),
    ],
    "missing barrier-init fence": [
        deleted(4, "ptx::fence_mbarrier_init(", "ptx::mbarrier_init("),
        deleted(12, "ptx::fence_mbarrier_init(", INIT_EMPTY),
    ],
    "uninitialized mbarrier": [
        deleted(6, "__syncthreads();", "ptx::mbarrier_init("),
        M(12, "ptx::cluster_sync_relaxed();", "__syncthreads();", MULTICAST),
    ],
    "missing wgmma.fence": [
        deleted(3, "ptx::wgmma_fence(", WGMMA),
        M(7, "wgmma_fence(partial);", "wgmma_fence(partial); partial[0] = 0;", WGMMA),
    ],
    "accumulator used before wgmma.wait_group": [
        deleted(7, "ptx::wgmma_wait_group<", WGMMA),
        M(7, "wgmma_wait_group<", "wgmma_wait_group<1 + ", WGMMA),
        M(19, "release(finished);", "release(finished); sum[0] += 1;"),
    ],
    "missing wgmma.commit_group": [
        deleted(step, "ptx::wgmma_commit_group(", "ptx::wgmma_wait_group<") for step in (3, 6, 7)
    ],
    "uninitialized accumulator": [
        M(1, "float sum = 0;", "float sum;", "sum = fmaf("),
        M(2, "[kThreadN] = {};", "[kThreadN];", "= fmaf("),
        M(6, "sum[kBlockN / 2] = {};", "sum[kBlockN / 2];", WGMMA),
        M(7, ZEROED_SUM, ZEROED_SUM.replace(" = {}", ""), "= fmaf("),
        M(7, "k > 0);", "true);", WGMMA),
        M(12, ZEROED_SUM, ZEROED_SUM.replace(" = {}", ""), "= fmaf("),
    ],
    "descriptor runs past its tile": [
        M(6, "warp / kWarpgroupWarps * kWgmmaM", "warp * kWarpRows", WGMMA),
        M(
            6,
            OPERANDS,
            "shared.b[stage].descriptor(0, k), shared.a[stage].descriptor(first_row, k)",
        ),
    ],
    "mbarrier outside shared memory": [M(6, "ptx::Mbarrier& full", "ptx::Mbarrier full")],
    "write to an input": [
        M(1, "  d[element] = ", "  const_cast<uint8_t*>(a)[element] = "),
        M(
            4,
            "ptx::tma_load(&shared.a, a_map,",
            "ptx::tma_store(a_map, 0, 0, &shared.a); ptx::tma_load(&shared.a, a_map,",
        ),
        M(
            13,
            "  RingPosition<kStages> read;",
            "  *const_cast<float*>(b_scales) = 0; RingPosition<kStages> read;",
        ),
    ],
    "race in global memory": [
        M(1, "  d[element] = ", "  d[element / 2] = "),
        M(8, "tile.row + warp * kWarpRows", "warp * kWarpRows", TMA_STORE),
    ],
    "missing __grid_constant__": [
        M(6, A_MAP, "gemm(const ptx::TensorMap a_map", "prefetch_tensormap(a_map)"),
        M(6, "int stage, const ptx::TensorMap& a_map", "int stage, ptx::TensorMap a_map", LOAD_A),
    ],
    "missing __launch_bounds__": [M(6, "__launch_bounds__(kThreads, 1)", "", "ptx::setmaxnreg_")],
    "setmaxnreg skipped by some warps": [
        M(6, "ptx::setmaxnreg_dec<", "if (warp == kConsumerWarps) ptx::setmaxnreg_dec<"),
    ],
    "swizzle mismatch": [
        M(3, "{1} << 62", "{2} << 62", WGMMA),
        M(3, "swizzle(offset)", "offset"),
        M(3, "swizzle(offset)", "offset ^ row / 2 % 4 * kChunkBytes"),
        M(4, "{1} << 62", "{0} << 62", WGMMA),
        M(4, "{1} << 62", "{3} << 62", WGMMA),
        M(8, "swizzle<kRowBytes>(offset)", "offset"),
        M(8, "swizzle<kRowBytes>(offset)", "swizzle<kRowBytes / 2>(offset)"),
    ],
    "misaligned tile": [
        M(3, ALIGNED_TILE, SHIFTED_TILE, WGMMA),
        M(4, ALIGNED_TILE, SHIFTED_TILE, LOAD_B),
        M(4, "k / kUnitBytes", "k", WGMMA),
        M(4, "kPatternBytes / kUnitBytes", "kSwizzleBytes / kUnitBytes", WGMMA),
    ],
    "invalid operand": [M(12, "kAllRanks);", "2 * kAllRanks + 1);", MULTICAST)],
    "global access out of bounds": [
        M(1, "if (row >= m)", "if (row > m)", "sum = fmaf("),
        M(2, "row >= rows || ", "", "reinterpret_cast<const Chunk*>"),
        M(3, "if (row < m && ", "if (row <= m && "),
        M(7, "min(column, n - 1)", "(column + kScaleBlock)"),
    ],
    "shared access out of bounds": [
        M(4, LOAD_B, LOAD_B + " + 1"),
        M(3, "&to.bytes[swizzle(offset)]", "to.bytes + swizzle(offset) + sizeof(SharedStorage)"),
    ],
    "array access out of bounds": [
        M(2, "to[column + i][row]", "to[column + i][row + 1]"),
        M(2, "i < kThreadM; ++i) a[i]", "i <= kThreadM; ++i) a[i]"),
    ],
    "misaligned access": [M(2, "{row} * k + column", "{row} * k + column + 8")],
    "uninitialized shared memory": [
        M(2, "i < kChunkBytes;", "i < kChunkBytes - 1;", "= shared.a["),
        deleted(3, "load(shared.b, ", WGMMA),
    ],
    "block exits too early": [
        deleted(8, "StagingTile<kWgmmaN>::wait_until_free(", TMA_STORE),
        M(12, "// The other block's consumers", "return;  //", "ptx::mbarrier_arrive_cluster("),
    ],
    "global access before griddepcontrol.wait": [
        M(13, "kRun;\n    " + DEPENDENCY, "kRun;\n", "b_scales["),
        M(13, "this one.\n      " + DEPENDENCY, "this one.\n", LOAD_A),
        M(17, "kConstantWeights != 0 ?", "true ?", LOAD_B),
    ],
    "divergent warp": [
        M(4, "  multiply(", "  if (thread % 2 == 0) multiply("),
        M(4, "warp / kWarpgroupWarps * kWgmmaM", "warp * kWarpRows", WGMMA),
    ],
    "deadlock: divergent warp": [M(4, "  multiply(", "  if (warp == 0) multiply(")],
    "launch over the card's limits": [
        M(1, "int kThreads = ", "int kThreads = 1024 + ", ANY_LINE),
        M(5, "int kStages = ", "int kStages = 16 + ", ANY_LINE),
        M(6, "__launch_bounds__(", "__launch_bounds__(-128 + ", ANY_LINE),
    ],
    "register limit": [
        M(6, "setmaxnreg_dec<", "setmaxnreg_inc<"),
        M(6, "setmaxnreg_dec<", "setmaxnreg_dec<1 + "),
    ],
    "deadlock: register limit": [
        M(6, "setmaxnreg_inc<", "setmaxnreg_inc<16 + "),
        deleted(6, "ptx::setmaxnreg_dec<", "ptx::setmaxnreg_inc<"),
    ],
    "trap": [M(1, "element / n;", "element / (n - k / k * n);")],
}


@pytest.mark.parametrize(
    ("fault", "mutation"),
    [
        pytest.param(fault, mutation, id=re.sub(r"\W+", "_", f"{fault} {index}"))
        for fault, mutations in MUTATIONS.items()
        for index, mutation in enumerate(mutations)
    ],
)
def test_a_mutation_is_diagnosed(workbench, fault, mutation):
    step, old, new, quoted = mutation
    if quoted == ANY_LINE:
        lines = [f"{kernel_of(step)}:"]
    else:
        lines = workbench.lines_with(step, quoted or old)
    workbench.replace(step, old, new)
    result = workbench.run(step)
    assert fault_of(result) == fault, result.stdout + result.stderr
    assert any(line in result.stderr for line in lines), f"{lines} not in {result.stderr}"


@pytest.mark.parametrize(
    ("mutation", "sentence"),
    [
        (
            M(4, "sizeof(shared.b)", "sizeof(shared.b) + 16"),
            r"In block 0, warps 0 to \d+ wait for phase 0 \(parity 0\) of shared.full, which lacks "
            r"0 of 1 arrival and 16 of \d+ bytes",
        ),
        (
            M(6, INIT_EMPTY, INIT_EMPTY + "3 + "),
            r"waits for phase 0 \(parity 0\) of shared.empty\[0\], which lacks 3 of \d+ arrivals",
        ),
        (
            M(2, "i < kChunkBytes;", "i < kChunkBytes - 1;"),
            r"This reads shared.a\[15\]\[0\], which nothing has written",
        ),
        (
            deleted(2, TILES_ARE_FREE, ""),
            r"= decode_e4m3.* This overwrites shared.\S+ while it is still being read",
        ),
        (
            deleted(2, TILES_ARE_WHOLE, ""),
            r"This reads shared.\S+ but nothing makes it wait for a store",
        ),
        (
            M(6, "ptx::setmaxnreg_dec<", "if (warp == kConsumerWarps) ptx::setmaxnreg_dec<"),
            r"but warps 9, 10, 11 of its warpgroup never did",
        ),
        (
            M(6, "setmaxnreg_inc<", "setmaxnreg_inc<16 + "),
            r"hold or ask for [\d +]+ = \d+ for each thread, and started with \d x \d+ = \d+",
        ),
    ],
)
def test_a_diagnosis_gives_names_and_counts(workbench, mutation, sentence):
    workbench.replace(mutation.step, mutation.old, mutation.new)
    assert re.search(sentence, " ".join(workbench.run(mutation.step).stderr.split()))


@pytest.mark.parametrize(
    ("fence", "fault"), [("", "missing proxy fence"), ("ptx::fence_proxy_async();", None)]
)
def test_a_load_that_is_used_only_after_the_release_needs_a_fence(workbench, fence, fault):
    (line,) = workbench.lines_with(8, RELEASE)
    workbench.replace(8, ZEROED_SUM, ZEROED_SUM + " float late = 0;")
    workbench.replace(8, RELEASE, f"sum[0][0] += 0 * late; {LATE_LOAD} {fence} {RELEASE}")
    result = workbench.run(8)
    assert fault_of(result) == fault, result.stderr
    assert line in result.stderr if fault else result.returncode == 0


def test_a_store_guarded_by_its_flat_index_is_the_same_race_on_every_run(workbench):
    workbench.replace(17, "row < m && column < d.n", "row * d.n + column < m * d.n")
    results = [workbench.run(17, shape="16x72x1024", constants={"kSplit": 1}) for _ in range(12)]
    assert fault_of(results[0]) == "race in global memory"
    assert {result.stderr for result in results} == {results[0].stderr}


@pytest.mark.parametrize("step", [13, 14, 15, 19])
def test_a_staging_tile_narrower_than_a_box_is_refused(workbench, step):
    result = workbench.run(step, constants={"kBlockN": 128, "kStagingColumns": 32})
    assert result.returncode == 2, result.stderr
    assert "box" in result.stderr


def test_a_part_stored_before_and_after_its_last_promotion_is_a_race(workbench):
    workbench.replace(13, "warp, part - 1)", "warp, part)")
    result = workbench.run(13, constants=constants_of(13) | {"kBlockN": 256})
    assert fault_of(result) == "race in global memory"


def test_a_multicast_that_misses_its_phase_is_blamed_on_expect_tx(workbench):
    """Whether the peer's slice is issued before or after the phase ends depends on the order."""
    workbench.replace(12, "sizeof(shared.b[0])", "sizeof(shared.b[0]) / kClusterBlocks")
    for schedule in range(1, 13):
        result = workbench.run(12, "--schedule", schedule)
        assert fault_of(result) == "wrong expect_tx count", result.stderr


@pytest.mark.parametrize(
    ("fault", "mutation"),
    [
        ("wrong arrival count", M(12, "kClusterBlocks * kConsumerWarps", "kConsumerWarps")),
        ("wrong arrival count", M(11, "1 + kScaleRuns", "kScaleRuns")),
        ("wrong arrival count", M(12, "1 + kScaleRuns", "kScaleRuns")),
        ("deadlock: wrong phase", M(12, TMA_RING, TMA_RING + "{0, 1}", WAIT_EMPTY)),
    ],
)
def test_the_same_line_is_blamed_whichever_producer_runs_first(workbench, fault, mutation):
    step, old, new, quoted = mutation
    lines = workbench.lines_with(step, quoted or old)
    innocent = set(workbench.lines_with(step, "ptx::mbarrier_init(")) - set(lines)
    workbench.replace(step, old, new)
    for schedule in range(13):
        result = workbench.run(step, "--schedule", schedule)
        assert fault_of(result) == fault, result.stderr
        assert any(line in result.stderr for line in lines), result.stderr
        assert not any(line in result.stderr for line in innocent), result.stderr


@pytest.mark.parametrize(
    "mutation",
    [
        pytest.param(M(13, "kLast && part > 0", "kFirst && part > 0"), id="in_the_first_k_block"),
        pytest.param(
            M(13, "kFirst && previous", "kLast && previous"), id="after_its_sum_is_reused"
        ),
    ],
)
def test_a_part_stored_at_the_wrong_time_is_a_wrong_result(workbench, mutation):
    """No rule of the hardware is broken, so it is the check that must catch these."""
    step, old, new, _ = mutation
    two_parts = constants_of(step) | {"kBlockN": 256}
    assert workbench.run(step, constants=two_parts).returncode == 0
    workbench.replace(step, old, new)
    result = workbench.run(step, constants=two_parts)
    assert (result.returncode, fault_of(result)) == (1, None), result.stderr
    assert "FAIL" in result.stdout
