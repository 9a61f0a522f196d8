// One multiplication in enough copies that a launch never finds its operands in L2.
#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "bench/check/device_gemm.h"

namespace stepgemm {

// Four times the L2 of an H100.
constexpr int64_t kRotationBytes = 200'000'000;

class Workload {
 public:
  // `gpu` must outlive the object.
  Workload(Device& gpu, const Operands& operands);

  [[nodiscard]] const std::vector<PlacedGemm>& copies() const { return copies_; }
  [[nodiscard]] const std::vector<float>& b_scales() const { return b_scales_; }

  // These two concern the D of the first copy, which has guard bands. Most kernels give the same
  // bits, so the FP64 product is computed only for bits that have not been checked yet.
  void reset_output() { first_.reset_output(); }
  CheckResult check(Accumulation accumulation, int launches = 1);

 private:
  uint64_t fingerprint();

  Device* gpu_;
  DeviceGemm first_;
  Buffer others_;
  Buffer fingerprint_;
  std::vector<PlacedGemm> copies_;
  std::vector<float> b_scales_;
  std::map<std::tuple<Accumulation, int, uint64_t>, CheckResult> checked_;
};

}  // namespace stepgemm
