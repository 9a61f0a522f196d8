#include "steps/11_rasterization/launch.h"

#include <algorithm>

namespace stepgemm {
namespace {

// A wave of 132 large tiles covers about 2048 x 2048 elements, and a square loads the least.
constexpr int kSquareRows = 2048;

int even_tiles(int rows, int64_t block_m) {
  return static_cast<int>(ceil_div(rows, 2 * block_m) * 2);
}

}  // namespace

int square_band_tiles(int64_t block_m) { return even_tiles(kSquareRows, block_m); }

int band_tiles(const Shape& shape, int64_t block_m) {
  // If twice those rows of A stay in L2 from wave to wave, B is read half as often.
  constexpr int64_t kResidentBytes = 8 << 20;
  const int rows = shape.k * 2 * kSquareRows <= kResidentBytes ? 2 * kSquareRows : kSquareRows;
  return even_tiles(rows, block_m);
}

namespace {

std::vector<Estimate> estimate_rasterization(const Gemm& gemm, const Config& pinned) {
  std::vector<Estimate> estimates = estimate_widths(gemm, pinned, all_widths());
  for (auto& [config, time] : estimates) config.band_tiles = band_tiles(gemm.shape, config.block_m);
  return estimates;
}

Plan plan_rasterization(Planner& device, const Gemm& gemm, KernelSource source) {
  Plan plan = plan_specialized(device, gemm, std::move(source));
  plan.blocks = std::min<int64_t>(plan.blocks, gemm.sm_count);
  plan.parameters.push_back({static_cast<int>(gemm.shape.m)});
  return plan;
}

}  // namespace

extern const Step kStep11{.number = 11,
                          .name = "rasterization",
                          .idea = "persistent blocks, and a tile order for L2",
                          .plan = plan_rasterization,
                          .selector = estimate_rasterization};

}  // namespace stepgemm
