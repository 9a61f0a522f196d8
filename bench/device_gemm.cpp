#include "bench/device_gemm.h"

#include <algorithm>

#include "common/numerics/groups.h"

namespace stepgemm {
namespace {

// A multiple of 256, so that D is as well aligned as any buffer.
constexpr size_t kGuardBytes = size_t{64} << 10;
constexpr uint8_t kGuardByte = 0xA5;
constexpr auto kNanByte = static_cast<uint8_t>(kUnwritten);

size_t output_bytes(const Shape& shape) { return stored_rows(shape) * shape.n * sizeof(uint16_t); }

template <typename T>
Buffer upload(Device& device, const std::vector<T>& values) {
  if (values.empty()) return {};
  Buffer buffer = device.allocate(values.size() * sizeof(T));
  device.upload(buffer.get(), values.data(), values.size() * sizeof(T));
  return buffer;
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
      guarded_d_(device.allocate(output_bytes(operands.shape) + 2 * kGuardBytes)),
      gemm_{.shape = operands.shape,
            .a = reinterpret_cast<const uint8_t*>(a_.get()),
            .b = reinterpret_cast<const uint8_t*>(b_.get()),
            .a_scales = reinterpret_cast<const float*>(a_scales_.get()),
            .b_scales = reinterpret_cast<const float*>(b_scales_.get()),
            .d = reinterpret_cast<uint16_t*>(guarded_d_.get() + kGuardBytes),
            .row_groups = reinterpret_cast<const int32_t*>(row_groups_.get()),
            .counts = reinterpret_cast<const int32_t*>(counts_.get())} {
  device.confine(gemm_.d, output_bytes(gemm_.shape));
  reset_output();
}

void DeviceGemm::reset_output() {
  const size_t bytes = output_bytes(gemm_.shape);
  device_->fill(guarded_d_.get(), kGuardByte, kGuardBytes);
  device_->fill(gemm_.d, kNanByte, bytes);
  device_->fill(guarded_d_.get() + kGuardBytes + bytes, kGuardByte, kGuardBytes);
}

void DeviceGemm::set_counts(const std::vector<int32_t>& counts) {
  if (counts.size() != gemm_.shape.groups.size()) throw InputError("each group needs one count");
  gemm_.shape.groups = counts;
  device_->upload(counts_.get(), counts.data(), counts.size() * sizeof(int32_t));
}

std::vector<uint16_t> DeviceGemm::download_output() const {
  std::vector<uint16_t> d(stored_rows(gemm_.shape) * gemm_.shape.n);
  device_->download(d.data(), gemm_.d, output_bytes(gemm_.shape));
  return d;
}

GuardDamage DeviceGemm::guard_damage() const {
  const auto damaged = [&](size_t offset) {
    std::vector<uint8_t> guard(kGuardBytes);
    device_->download(guard.data(), guarded_d_.get() + offset, kGuardBytes);
    return std::ranges::any_of(guard, [](uint8_t byte) { return byte != kGuardByte; });
  };
  return {.before = damaged(0), .after = damaged(kGuardBytes + output_bytes(gemm_.shape))};
}

}  // namespace stepgemm
