// One multiplication's buffers on a device, arranged so that a missing or stray write shows.
#pragma once

#include <cstdint>
#include <vector>

#include "common/numerics/check.h"
#include "common/numerics/problem.h"
#include "common/runtime/device.h"
#include "steps/step.h"

namespace stepgemm {

// Where one multiplication lies in device memory, laid out as Operands describes.
struct PlacedGemm {
  Shape shape;
  const uint8_t* a = nullptr;
  const uint8_t* b = nullptr;
  const float* a_scales = nullptr;
  const float* b_scales = nullptr;
  uint16_t* d = nullptr;  // an FP32 element takes two of these
  const int32_t* row_groups = nullptr;
  const int32_t* counts = nullptr;

  [[nodiscard]] Addresses addresses() const {
    return {a, a_scales, b, b_scales, d, nullptr, row_groups, counts};
  }
  // One group's valid rows, as a dense multiplication. A, B and A's scales keep the strides of the
  // whole.
  [[nodiscard]] PlacedGemm part(const Segment& group, Recipe recipe) const;
};

class DeviceGemm {
 public:
  // Uploads the operands, and calls reset_output. `device` must outlive the object.
  DeviceGemm(Device& device, const Operands& operands);

  [[nodiscard]] const PlacedGemm& gemm() const { return gemm_; }
  [[nodiscard]] Recipe recipe() const { return recipe_; }

  // The plan's launch on these buffers.
  [[nodiscard]] Launch launch_of(const Plan& plan) const {
    return Binder(*device_, plan).launch(gemm_.addresses());
  }

  // Fills D with NaN, or with tolerance::initial_sum if the recipe adds to it, and the guard bands
  // on both sides of it with their pattern.
  void reset_output();

  // Gives the masked groups other counts, in place: a launch that was planned before sees them.
  void set_counts(const std::vector<int32_t>& counts);

  [[nodiscard]] std::vector<uint16_t> download_output() const;
  [[nodiscard]] GuardDamage guard_damage() const;

 private:
  Device* device_;
  Recipe recipe_;
  std::vector<Buffer> inputs_;
  Buffer guarded_d_;
  PlacedGemm gemm_;
};

}  // namespace stepgemm
