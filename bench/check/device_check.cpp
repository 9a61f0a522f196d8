#include "bench/check/device_check.h"

#include <vector>

#include "bench/check/check_tally.h"
#include "common/numerics/check.h"
#include "common/numerics/groups.h"
#include "common/numerics/quantize.h"
#include "common/runtime/source.h"

namespace stepgemm {
namespace {

ScaleStrides scale_strides(const Shape& shape, Recipe recipe, Side side) {
  const ScaleLayout layout(recipe, side, side == Side::kA ? a_scale_stride(shape) : shape.n,
                           stored_k(shape));
  return {layout.index(layout.block_rows(), 0), layout.index(0, layout.block_columns()),
          layout.block_rows()};
}

// One entry for each of the kernel's tiles of the group, in row-major order.
std::vector<Tally> tally_group(Device& device, const std::shared_ptr<const Kernel>& kernel,
                               const PlacedGemm& gemm, const Segment& group, Recipe recipe,
                               Accumulation accumulation, int launches, Activation activation) {
  const Shape& shape = gemm.shape;
  std::vector<Tally> tallies(ceil_div(group.rows, kernel->exported("kBlockM")) *
                             ceil_div(shape.n, kernel->exported("kBlockN")));
  if (tallies.empty()) return tallies;
  const size_t bytes = tallies.size() * sizeof(Tally);
  const Buffer output = device.allocate(bytes);
  // A block that did not run then counts as wrong.
  device.fill(output.get(), 1, bytes);

  const Additions additions = {adds_to_d(recipe) ? launches : 0, group.first_row * shape.n};
  const PlacedGemm part = gemm.part(group, recipe);
  device.launch({
      .kernel = kernel,
      .blocks = std::ssize(tallies),
      .threads = kernel->exported("kThreads"),
      .shared_bytes = kernel->exported("sizeof(SharedStorage)"),
      .arguments = arguments(
          part.a, part.b, part.a_scales, part.b_scales, part.d, group.rows, shape.n, group.k,
          stored_k(shape), scale_strides(shape, recipe, Side::kA),
          scale_strides(shape, recipe, Side::kB), tensor_core_k(accumulation, shape),
          operand_bytes(recipe), activation == Activation::kRelu, additions, output.get()),
  });
  device.synchronize();
  device.download(tallies.data(), output.get(), bytes);
  return tallies;
}

std::optional<int64_t> stray_row(Device& device, const PlacedGemm& gemm) {
  if (gemm.shape.layout != Layout::kMasked) return std::nullopt;
  std::vector<uint16_t> d(stored_rows(gemm.shape) * gemm.shape.n);
  device.download(d.data(), gemm.d, d.size() * sizeof(uint16_t));
  return find_stray_row(gemm.shape, d);
}

}  // namespace

KernelSource check_kernel_source() {
  return {.file = source_root() / "bench/check/check_kernel.cu",
          .exports = {"kBlockM", "kBlockN", "kThreads", "sizeof(SharedStorage)"},
          .entry = "check"};
}

CheckResult check_on_device(Device& device, const PlacedGemm& gemm, Recipe recipe,
                            Accumulation accumulation, int launches, Activation activation) {
  const Shape& shape = gemm.shape;
  const auto kernel = device.compile(check_kernel_source());
  const int tile_m = kernel->exported("kBlockM");
  const int tile_n = kernel->exported("kBlockN");
  const int64_t tiles_n = ceil_div(shape.n, tile_n);
  CheckResult result = {.shape = shape, .stray_row = stray_row(device, gemm)};
  result.wrong_tiles.resize(ceil_div(stored_rows(shape), kCheckTile) *
                            ceil_div(shape.n, kCheckTile));
  Tally total = {};
  for (const Segment& group : segments(shape)) {
    std::vector<Tally> tallies =
        tally_group(device, kernel, gemm, group, recipe, accumulation, launches, activation);
    for (int64_t tile = 0; tile < std::ssize(tallies); ++tile) {
      tallies[tile].index += group.first_row * shape.n;
      total.add(tallies[tile]);
      if (tallies[tile].wrong_elements == 0) continue;
      result.mark_wrong_tile(group.first_row + tile / tiles_n * tile_m, tile % tiles_n * tile_n);
    }
  }
  result.relative_error = relative_error(total.squared_error, total.squared_reference);
  result.wrong_elements = total.wrong_elements;
  if (total.wrong_elements != 0) {
    result.first_wrong = {total.index / shape.n, total.index % shape.n, total.actual,
                          total.expected, total.bound};
  }
  return result;
}

}  // namespace stepgemm
