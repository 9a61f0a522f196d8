#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "steps/14_grouped_contiguous/launch.h"

namespace stepgemm {
namespace {

// The widest staging tile that leaves room for four stages: two are in the tensor cores at a time.
int widest_staging(const Tiling& tiling) {
  constexpr int kLeastStages = 4;
  constexpr int kWidestBox = 64;
  const int box = std::gcd(tiling.block_n, kWidestBox);
  for (int columns = tiling.block_n; columns > box; columns -= box) {
    if (tiling.block_n % columns == 0 &&
        most_stages(Recipe::kBf16, tiling, columns) >= kLeastStages) {
      return columns;
    }
  }
  return box;
}

// In bytes and in the tensor cores' time, BF16 is FP8 with twice the K. So FP8's model serves.
std::vector<Estimate> estimate_bf16(const Gemm& gemm, const Config& pinned) {
  // Without a second sum, every tile has registers for the library's options.
  Gemm in_bytes = {gemm.shape, gemm.recipe, gemm.sm_count};
  in_bytes.options.transposed_b = gemm.options.transposed_b;
  in_bytes.shape.k *= operand_bytes(gemm.recipe);
  // With fewer rows, the model would charge for filling the tile.
  in_bytes.shape.m = std::max<int64_t>(gemm.shape.m, kWarpgroupRows);
  Config of_tiling = pinned;
  of_tiling.staging_columns = 0;
  const Selector of_fp8 = gemm.shape.groups.empty() ? estimate_overlap : estimate_grouped;
  std::vector<Estimate> estimates = of_fp8(in_bytes, of_tiling);
  // It multiplies any tile whole, and so has no use for a second offer of the same.
  std::erase_if(estimates, [](const Estimate& offer) {
    const Tiling whole = {offer.config.block_m, offer.config.block_n, 1, 1};
    return offer.config.parts == 0 && whole.block_n > kScaleBlock && fits_registers(whole);
  });
  for (auto& [config, time] : estimates) {
    config.parts = 0;
    const Tiling tiling = tiling_of(config);
    config.staging_columns = choices(pinned.staging_columns, {widest_staging(tiling)})[0];
    config.stages = most_stages(gemm.recipe, tiling, config.staging_columns);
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

Plan plan_bf16(Planner& device, const Gemm& gemm, KernelSource source) {
  pin_layout(source.constants, gemm.shape);
  return plan_in_layout(device, gemm, std::move(source));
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
