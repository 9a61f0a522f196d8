#include "steps/09_jit/launch.h"

#include "steps/09_jit/selector.h"

namespace stepgemm {

void specialize(KernelSource& source, const Shape& shape, int sm_count,
                std::span<const int> widths) {
  const auto choices = [&](const std::string& name, std::span<const int> all) {
    const auto pinned = source.constants.find(name);
    return pinned == source.constants.end() ? std::vector(all.begin(), all.end())
                                            : std::vector{static_cast<int>(pinned->second)};
  };
  const Tiling tiling =
      select_tiling(shape, sm_count, choices("kBlockM", kHeights), choices("kBlockN", widths));
  source.constants.insert({{"kN", shape.n},
                           {"kK", shape.k},
                           {"kBlockM", tiling.block_m},
                           {"kBlockN", tiling.block_n},
                           {"kStages", most_stages(tiling)}});
  source.exports.emplace_back("kStages");
}

Launch plan_specialized(Device& device, const Gemm& gemm, KernelSource source,
                        std::span<const int> widths) {
  specialize(source, gemm.shape, device.sm_count(), widths);
  export_store_box(source);
  Launch launch = block_for_each_tile(device, gemm.shape, std::move(source));
  const Kernel& kernel = *launch.kernel;
  launch.arguments =
      arguments(a_map(device, gemm, kernel), b_map(device, gemm, kernel),
                a_scales_map(device, gemm, kernel), gemm.b_scales, d_map(device, gemm, kernel));
  return launch;
}

namespace {

// No wgmma of these widths crosses from one of B's scale blocks into the next.
constexpr std::array kAlignedWidths{16, 32, 64, 128, 256};

Launch plan_jit(Device& device, const Gemm& gemm, KernelSource source) {
  return plan_specialized(device, gemm, std::move(source), kAlignedWidths);
}

}  // namespace

extern const Step kStep09{.number = 9,
                          .name = "jit",
                          .idea = "a kernel compiled for each shape",
                          .recipe = Recipe::kBlock,
                          .accumulation = Accumulation::kPromoted,
                          .plan = plan_jit};

}  // namespace stepgemm
