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
const T* upload(Device& device, const std::vector<T>& values, std::vector<Buffer>& owners) {
  if (values.empty()) return nullptr;
  void* const data = owners.emplace_back(device.allocate(values.size() * sizeof(T))).get();
  device.upload(data, values.data(), values.size() * sizeof(T));
  device.confine(data, values.size() * sizeof(T), Permission::kRead);
  return static_cast<const T*>(data);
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

PlacedGemm PlacedGemm::part(const Segment& group, Recipe recipe) const {
  const int d_step = output_element_bytes(recipe) / element_bytes(Element::kBf16);  // 2 for FP32
  return {.shape = {group.rows, shape.n, group.k},
          .a = a + group.a * operand_bytes(recipe),
          .b = b + group.b * operand_bytes(recipe),
          .a_scales = has_scales(recipe) ? a_scales + group.a_scales : nullptr,
          .b_scales = has_scales(recipe) ? b_scales + group.b_scales : nullptr,
          .d = d + group.first_row * shape.n * d_step};
}

DeviceGemm::DeviceGemm(Device& device, const Operands& operands)
    : device_(&device),
      recipe_(operands.recipe),
      guarded_d_(device.allocate(output_bytes(operands.shape, operands.recipe) + 2 * kGuardBytes)),
      gemm_{.shape = operands.shape,
            .a = upload(device, operands.a, inputs_),
            .b = upload(device, operands.b, inputs_),
            .a_scales = upload(device, operands.a_scales, inputs_),
            .b_scales = upload(device, operands.b_scales, inputs_),
            .d = reinterpret_cast<uint16_t*>(guarded_d_.get() + kGuardBytes),
            .row_groups = upload(device, row_groups(operands.shape), inputs_),
            .counts = upload(device, group_counts(operands.shape), inputs_)} {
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
  device_->upload(const_cast<int32_t*>(gemm_.counts), counts.data(),
                  counts.size() * sizeof(int32_t));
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
