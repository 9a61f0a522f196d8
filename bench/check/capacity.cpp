#include "bench/check/capacity.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

#include "common/errors.h"
#include "common/files/shapes.h"
#include "common/numerics/groups.h"

namespace stepgemm {
namespace {

// Sizes are doubles here, because their products can overflow 64 bits.
constexpr double kGiB = 0x1p30;
constexpr int kEmulatorLimitLog2 = 33;
// A kernel works on whole tiles, however little of one the shape fills.
constexpr int64_t kEmulatorTile = 128;

double available_host_bytes() {
  constexpr double kKiB = 1024;
  double bytes = std::numeric_limits<double>::infinity();
  std::ifstream meminfo("/proc/meminfo");
  for (std::string word; meminfo >> word;) {
    if (double kib = 0; word == "MemAvailable:" && meminfo >> kib) bytes = kib * kKiB;
  }
  // A container may have less than its machine.
  for (const char* file :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (double limit = 0; std::ifstream(file) >> limit) bytes = std::min(bytes, limit);
  }
  return bytes;
}

double problem_bytes(const Shape& shape, Recipe recipe) {
  const double element = operand_bytes(recipe) + double{sizeof(float)} / kScaleBlock;
  const auto m = static_cast<double>(stored_rows(shape));
  const auto n = static_cast<double>(shape.n);
  const auto groups = static_cast<double>(group_count(shape));
  const double rows = shape.layout == Layout::kAlongK ? m / groups + n : m + groups * n;
  return rows * static_cast<double>(stored_k(shape)) * element +
         m * n * output_element_bytes(recipe);
}

void require_memory(const Shape& shape, std::string_view owner, double needed, double available) {
  if (needed <= available) return;
  throw InputError(
      fmt::format("{} is too large: it needs {:.1f} GiB of {} memory, and {:.1f} GiB are free",
                  brief(shape), needed / kGiB, owner, available / kGiB));
}

// `product` is the work that `shape` stands for.
void require_emulator_limit(const Shape& shape, const Shape& product) {
  const auto padded = [](int64_t size) {
    return static_cast<double>(round_up(size, kEmulatorTile));
  };
  double work = 0;
  for (const Segment& group : segments(product)) {
    work += padded(group.rows) * padded(product.n) * padded(group.k);
  }
  if (work <= double{int64_t{1} << kEmulatorLimitLog2}) return;
  throw InputError(fmt::format(
      "{} is too large for the emulator: its size limit is M*N*K = 2^{} (2048x2048x2048), with "
      "each rounded up to a multiple of {}. Use a smaller shape, or a Hopper GPU",
      brief(shape), kEmulatorLimitLog2, kEmulatorTile));
}

}  // namespace

void require_capacity(const Device& device, const Shape& shape, const Step& step) {
  if (step.work == Work::kGemm) return require_capacity(device, shape, step.recipe);
  // At worst FP32 on the host and on the device, a slot to read and one to write, and the results.
  constexpr double kBytesForEachValue = 20;
  double bytes = kBytesForEachValue * std::max(shape.m, shape.n) * shape.k;
  if (step.work == Work::kLayer) {
    const Layer layer = layer_of(shape);
    const int64_t weights = 3 * layer.experts * layer.width * layer.hidden;
    bytes = 2 * static_cast<double>(weights + workspace_of(layer, kDefaultAlignment, true).bytes);
    if (device.kind() == DeviceKind::kEmulator) {
      require_emulator_limit(shape, {layer.routes(), 3 * layer.width, layer.hidden});
    }
  }
  if (device.kind() == DeviceKind::kGpu) {
    require_memory(shape, "GPU", bytes, static_cast<double>(device.free_bytes()));
  }
  require_memory(shape, "host", bytes, available_host_bytes());
}

void require_capacity(const Device& device, const Shape& shape, Recipe recipe) {
  const double bytes = problem_bytes(shape, recipe);
  if (device.kind() == DeviceKind::kGpu) {
    require_memory(shape, "GPU", bytes, static_cast<double>(device.free_bytes()));
    require_memory(shape, "host", bytes, available_host_bytes());
  } else {
    require_emulator_limit(shape, shape);
    // The emulator's copy is in the host's memory too.
    require_memory(shape, "host", 2 * bytes, available_host_bytes());
  }
}

}  // namespace stepgemm
