#include "bench/check/device_gemm.h"

#include <algorithm>

#include "common/numerics/groups.h"
#include "common/numerics/layout_rules.h"
#include "common/numerics/tolerance.h"

namespace stepgemm {
namespace {

// A multiple of 256, so that D is as well aligned as any buffer.
constexpr size_t kGuardBytes = size_t{64} << 10;
constexpr uint8_t kGuardByte = 0xA5;
constexpr auto kNanByte = static_cast<uint8_t>(kUnwritten);

template <typename T>
Buffer upload(Device& device, const std::vector<T>& values) {
  if (values.empty()) return {};
  Buffer buffer = device.allocate(values.size() * sizeof(T));
  device.upload(buffer.get(), values.data(), values.size() * sizeof(T));
  device.confine(buffer.get(), values.size() * sizeof(T), Permission::kRead);
  return buffer;
}

// The values repeat, so one piece serves for a D of any size.
void fill_with_initial_sums(Device& device, float* d, size_t count) {
  constexpr size_t kPiece = size_t{tolerance::kInitialPeriod} << 16;
  std::vector<float> piece(std::min(count, kPiece));
  for (int64_t i = 0; i < std::ssize(piece); ++i) piece[i] = tolerance::initial_sum(i);
  for (size_t first = 0; first < count; first += kPiece) {
    device.upload(d + first, piece.data(), std::min(count - first, kPiece) * sizeof(float));
  }
}

}  // namespace

DeviceGemm::DeviceGemm(Device& device, const Operands& operands)
    : device_(&device),
      recipe_(operands.recipe),
      a_(upload(device, operands.a)),
      b_(upload(device, operands.b)),
      a_scales_(upload(device, operands.a_scales)),
      b_scales_(upload(device, operands.b_scales)),
      row_groups_(upload(device, row_groups(operands.shape))),
      counts_(upload(device, group_counts(operands.shape))),
      guarded_d_(device.allocate(output_bytes(operands.shape, operands.recipe) + 2 * kGuardBytes)),
      gemm_{.shape = operands.shape,
            .a = reinterpret_cast<const uint8_t*>(a_.get()),
            .b = reinterpret_cast<const uint8_t*>(b_.get()),
            .a_scales = reinterpret_cast<const float*>(a_scales_.get()),
            .b_scales = reinterpret_cast<const float*>(b_scales_.get()),
            .d = reinterpret_cast<uint16_t*>(guarded_d_.get() + kGuardBytes),
            .row_groups = reinterpret_cast<const int32_t*>(row_groups_.get()),
            .counts = reinterpret_cast<const int32_t*>(counts_.get())} {
  require_operands(operands);
  device.confine(gemm_.d, output_bytes(gemm_.shape, recipe_), Permission::kReadAndWrite);
  reset_output();
}

void DeviceGemm::reset_output() {
  const size_t bytes = output_bytes(gemm_.shape, recipe_);
  device_->fill(guarded_d_.get(), kGuardByte, kGuardBytes);
  if (adds_to_d(recipe_)) {
    fill_with_initial_sums(*device_, reinterpret_cast<float*>(gemm_.d), bytes / sizeof(float));
  } else {
    device_->fill(gemm_.d, kNanByte, bytes);
  }
  device_->fill(guarded_d_.get() + kGuardBytes + bytes, kGuardByte, kGuardBytes);
}

void DeviceGemm::set_counts(const std::vector<int32_t>& counts) {
  if (counts.size() != gemm_.shape.groups.size()) throw InputError("each group needs one count");
  gemm_.shape.groups = counts;
  device_->upload(counts_.get(), counts.data(), counts.size() * sizeof(int32_t));
}

std::vector<uint16_t> DeviceGemm::download_output() const {
  std::vector<uint16_t> d(output_bytes(gemm_.shape, recipe_) / sizeof(uint16_t));
  device_->download(d.data(), gemm_.d, output_bytes(gemm_.shape, recipe_));
  return d;
}

GuardDamage DeviceGemm::guard_damage() const {
  const auto damaged = [&](size_t offset) {
    std::vector<uint8_t> guard(kGuardBytes);
    device_->download(guard.data(), guarded_d_.get() + offset, kGuardBytes);
    return std::ranges::any_of(guard, [](uint8_t byte) { return byte != kGuardByte; });
  };
  return {.before = damaged(0), .after = damaged(kGuardBytes + output_bytes(gemm_.shape, recipe_))};
}

}  // namespace stepgemm
