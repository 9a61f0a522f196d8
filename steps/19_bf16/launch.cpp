#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "steps/14_grouped_contiguous/launch.h"

namespace stepgemm {
namespace {

constexpr int kValueBytes = element_bytes(Element::kBf16);
constexpr int kStageRowBytes = 128;

// As in step 09, but a stage has no scales, and the narrowest tile may have 64 KiB of B under way.
int count_stages(const Tiling& tiling, int staging_columns) {
  constexpr int kSharedBytes = 226 * 1024;  // the last KiB is for the barriers and the queue
  constexpr int kEnoughRows = 512;
  const int enough = std::clamp(kEnoughRows * tiling.cluster_blocks / tiling.block_n, 6, 16);
  const int staging = tiling.block_m * staging_columns * kValueBytes;
  const int stage = (tiling.block_m + tiling.block_n) * kStageRowBytes;
  return std::min((kSharedBytes - staging) / stage, enough);
}

// The widest staging tile that leaves room for four stages: two are in the tensor cores at a time.
int staging_columns(const Tiling& tiling) {
  constexpr int kLeastStages = 4;
  constexpr int kWidestBox = 64;
  const int box = std::gcd(tiling.block_n, kWidestBox);
  for (int columns = tiling.block_n; columns > box; columns -= box) {
    if (tiling.block_n % columns == 0 && count_stages(tiling, columns) >= kLeastStages) {
      return columns;
    }
  }
  return box;
}

// In bytes and in the tensor cores' time, BF16 is FP8 with twice the K. So FP8's model serves.
std::vector<Estimate> estimate_bf16(const Shape& shape, int sm_count, const Constants& pinned) {
  Shape in_bytes = shape;
  in_bytes.k *= kValueBytes;
  in_bytes.m =
      std::max<int64_t>(shape.m, kWarpgroupRows);  // or the model would charge for filling rows
  Constants of_tiling = pinned;
  of_tiling.erase("kStagingColumns");
  // Without a second sum, every tile has registers for the library's options.
  for (const char* option : {"kN", "kK", "kOutputBytes", "kBiasBytes"}) of_tiling.erase(option);
  const Selector of_fp8 = shape.groups.empty() ? find_step("overlap").selector : estimate_grouped;
  std::vector<Estimate> estimates = of_fp8(in_bytes, sm_count, of_tiling);
  for (auto& [constants, time] : estimates) {
    const Tiling tiling = tiling_of(constants);
    const int columns = choices(pinned, "kStagingColumns", {staging_columns(tiling)})[0];
    constants["kStagingColumns"] = columns;
    constants["kStages"] = count_stages(tiling, columns);
  }
  return estimates;
}

// TMA fills a row with zeros more slowly than it loads one, so a box of A has no more rows than a
// group can. Rounding up spares a compilation for each M. Contiguous padding is always there.
int64_t loaded_rows(const Shape& shape, int64_t block_m) {
  constexpr int kRowStep = 8;
  if (shape.layout == Layout::kContiguous) return block_m;
  return std::min(round_up(shape.m, kRowStep), block_m);
}

// The caller may ask for more loaded rows than the shape needs, so that one kernel serves more M.
void pin_layout(Constants& constants, const Shape& shape) {
  const int layout = static_cast<int>(shape.layout);
  if (constants.emplace("kLayout", layout).first->second != layout) {
    throw InputError(
        fmt::format("kLayout follows from the shape and --layout, which make it {}", layout));
  }
  const int64_t most = constants.at("kBlockM");
  const int64_t least = loaded_rows(shape, most);
  const int64_t rows = constants.emplace("kLoadedRows", least).first->second;
  if (rows < least || rows > most) {
    throw InputError(
        fmt::format("kLoadedRows is {}, but this shape and tile need {} to {}", rows, least, most));
  }
}

TensorMap operand_map(Device& device, const uint8_t* matrix, int64_t rows, int64_t k,
                      int64_t stride, int box_rows) {
  return device.tensor_map({.data = matrix,
                            .element = Element::kBf16,
                            .rows = rows,
                            .columns = k,
                            .row_stride = stride,
                            .box_rows = box_rows,
                            .box_columns = kStageRowBytes / kValueBytes,
                            .swizzle_bytes = kStageRowBytes});
}

Launch plan_bf16(Device& device, const Gemm& gemm, KernelSource source) {
  const Shape& shape = gemm.shape;
  pin_options(source, gemm);
  specialize(source, shape, device.sm_count(), estimate_bf16);
  pin_layout(source.constants, shape);
  source.exports.insert(source.exports.end(), {"kClusterBlocks", "kLoadedRows"});
  export_store_box(source);

  // To TMA, the groups are one tall A, B and D. Each masked group has its own tiles.
  Gemm whole = with_bf16_output(gemm);
  whole.shape = {stored_rows(shape), shape.n, shape.k};
  const int64_t pieces = shape.layout == Layout::kMasked ? group_count(shape) : 1;
  const Shape piece = {whole.shape.m / pieces, shape.n, shape.k};

  Launch launch = block_for_each_tile(device, piece, std::move(source));
  const Kernel& kernel = *launch.kernel;
  const int cluster_blocks = kernel.exported("kClusterBlocks");
  const int64_t most_tiles = pieces * launch.blocks;
  make_persistent(launch, device, cluster_blocks, ceil_div(most_tiles, cluster_blocks));
  launch.dependent = true;
  launch.arguments =
      arguments(operand_map(device, gemm.a, whole.shape.m, shape.k, gemm.a_stride(),
                            kernel.exported("kLoadedRows")),
                operand_map(device, gemm.b, group_count(shape) * shape.n, shape.k, gemm.b_stride(),
                            kernel.exported("kBlockN") / cluster_blocks),
                d_map(device, whole, kernel), extents(gemm), destination(gemm),
                shape.layout == Layout::kContiguous ? gemm.row_groups : gemm.counts,
                static_cast<int>(group_count(shape)));
  // The library's kernel has parameters for scales even in BF16.
  const auto scales = arguments(TensorMap{}, nullptr);
  if (kernel.parameter_count() == std::ssize(launch.arguments) + std::ssize(scales)) {
    launch.arguments.insert(launch.arguments.begin() + 2, scales.begin(), scales.end());
  }
  return launch;
}

}  // namespace

extern const Step kStep19{.number = 19,
                          .name = "bf16",
                          .idea = "the same kernel without scales",
                          .recipe = Recipe::kBf16,
                          .accumulation = Accumulation::kFp32,
                          .layout = Layout::kMasked,
                          .any_layout = true,
                          .plan = plan_bf16,
                          .selector = estimate_bf16,
                          .builds_on = 15};

}  // namespace stepgemm
