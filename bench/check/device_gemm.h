// One multiplication's buffers on a device, arranged so that a missing or stray write shows.
#pragma once

#include <cstdint>
#include <vector>

#include "common/numerics/check.h"
#include "common/numerics/problem.h"
#include "common/runtime/device.h"
#include "steps/step.h"

namespace stepgemm {

class DeviceGemm {
 public:
  // Uploads the operands, and calls reset_output. `device` must outlive the object.
  DeviceGemm(Device& device, const Operands& operands);

  [[nodiscard]] const Gemm& gemm() const { return gemm_; }
  [[nodiscard]] Recipe recipe() const { return recipe_; }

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
  Buffer a_;
  Buffer b_;
  Buffer a_scales_;
  Buffer b_scales_;
  Buffer row_groups_;
  Buffer counts_;
  Buffer guarded_d_;
  Gemm gemm_;
};

}  // namespace stepgemm
