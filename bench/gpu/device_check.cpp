#include "bench/gpu/device_check.h"

#include <vector>

#include "bench/gpu/check_tally.h"
#include "bench/gpu/gpu.h"
#include "common/numerics/check.h"
#include "common/runtime/source.h"

namespace stepgemm {
namespace {

// `tallies` has one entry for each tile of tile_m x tile_n, in row-major order.
CheckResult summarize(const Shape& shape, const std::vector<Tally>& tallies, int tile_m,
                      int tile_n) {
  const int64_t tiles_n = ceil_div(shape.n, tile_n);
  const int64_t squares_n = ceil_div(shape.n, kCheckTile);
  CheckResult result = {.shape = shape};
  result.wrong_tiles.resize(ceil_div(shape.m, kCheckTile) * squares_n);
  Tally total = {};
  for (int64_t tile = 0; tile < std::ssize(tallies); ++tile) {
    total.add(tallies[tile]);
    if (tallies[tile].wrong_elements == 0) continue;
    const int64_t row = tile / tiles_n * tile_m;
    const int64_t column = tile % tiles_n * tile_n;
    result.wrong_tiles[row / kCheckTile * squares_n + column / kCheckTile] = 1;
  }
  result.relative_error = relative_error(total.squared_error, total.squared_reference);
  result.wrong_elements = total.wrong_elements;
  if (total.wrong_elements != 0) {
    result.first_wrong = {total.index / shape.n, total.index % shape.n, total.actual,
                          total.expected, total.bound};
  }
  return result;
}

}  // namespace

KernelSource check_kernel_source() {
  return {.file = source_root() / "bench/gpu/check_kernel.cu",
          .exports = {"kBlockM", "kBlockN", "kThreads", "sizeof(SharedStorage)"},
          .entry = "check"};
}

CheckResult check_on_device(Device& device, const Gemm& gemm, Recipe recipe,
                            Accumulation accumulation) {
  const Shape& shape = gemm.shape;
  const auto kernel = device.compile(check_kernel_source());
  const int tile_m = kernel->exported("kBlockM");
  const int tile_n = kernel->exported("kBlockN");
  std::vector<Tally> tallies(ceil_div(shape.m, tile_m) * ceil_div(shape.n, tile_n));
  const size_t bytes = tallies.size() * sizeof(Tally);
  const Buffer output = device.allocate(bytes);
  // A block that did not run then counts as wrong.
  device.fill(output.get(), 1, bytes);

  const bool by_block = recipe == Recipe::kBlock;
  const ScaleStrides a_strides = by_block ? ScaleStrides{1, a_scale_stride(shape)} : ScaleStrides{};
  const ScaleStrides b_strides = by_block ? ScaleStrides{k_blocks(shape), 1} : ScaleStrides{};
  device.launch({
      .kernel = kernel,
      .blocks = std::ssize(tallies),
      .threads = kernel->exported("kThreads"),
      .shared_bytes = kernel->exported("sizeof(SharedStorage)"),
      .arguments =
          arguments(gemm.a, gemm.b, gemm.a_scales, gemm.b_scales, gemm.d, shape.m, shape.n, shape.k,
                    a_strides, b_strides, tensor_core_k(accumulation, shape), output.get()),
  });
  device.synchronize();
  device.download(tallies.data(), output.get(), bytes);
  return summarize(shape, tallies, tile_m, tile_n);
}

}  // namespace stepgemm
