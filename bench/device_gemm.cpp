#include "bench/device_gemm.h"

#include <algorithm>

namespace stepgemm {
namespace {

// A multiple of 256, so that D is as well aligned as any buffer.
constexpr size_t kGuardBytes = size_t{64} << 10;
constexpr uint8_t kGuardByte = 0xA5;
// Two of these are a BF16 NaN, and not the one that a conversion produces.
constexpr uint8_t kNanByte = 0xFF;

size_t output_bytes(const Shape& shape) { return shape.m * shape.n * sizeof(uint16_t); }

template <typename T>
Buffer upload(Device& device, const std::vector<T>& values) {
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
      guarded_d_(device.allocate(output_bytes(operands.shape) + 2 * kGuardBytes)),
      gemm_{.shape = operands.shape,
            .a = reinterpret_cast<const uint8_t*>(a_.get()),
            .b = reinterpret_cast<const uint8_t*>(b_.get()),
            .a_scales = reinterpret_cast<const float*>(a_scales_.get()),
            .b_scales = reinterpret_cast<const float*>(b_scales_.get()),
            .d = reinterpret_cast<uint16_t*>(guarded_d_.get() + kGuardBytes)} {
  device.confine(gemm_.d, output_bytes(gemm_.shape));
  reset_output();
}

void DeviceGemm::reset_output() {
  const size_t bytes = output_bytes(gemm_.shape);
  device_->fill(guarded_d_.get(), kGuardByte, kGuardBytes);
  device_->fill(gemm_.d, kNanByte, bytes);
  device_->fill(guarded_d_.get() + kGuardBytes + bytes, kGuardByte, kGuardBytes);
}

std::vector<uint16_t> DeviceGemm::download_output() const {
  std::vector<uint16_t> d(gemm_.shape.m * gemm_.shape.n);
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
