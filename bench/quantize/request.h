// Which of step 20's kernels to run, on what, and with which constants.
#pragma once

#include <string>
#include <vector>

#include "bench/contender.h"
#include "steps/20_quantize/launch.h"

namespace stepgemm {

struct CastRequest {
  Cast cast;
  Element type = Element::kBf16;
  KernelSource source;
  Constants pinned;

  // "token", "block", "channel" or "row"
  [[nodiscard]] std::string_view scaling() const;
  // "ROWSxCOLUMNS"
  [[nodiscard]] std::string matrix() const;
  // "kHints=0,kThreads=64", or nothing
  [[nodiscard]] std::string settings() const;
  // "per token:kHints=0"
  [[nodiscard]] std::string label() const;
  // The bytes that it must read and write.
  [[nodiscard]] int64_t traffic() const;
};

// kInputBytes, kGranularity and kPowerOfTwo also decide what the right result is. All of these
// throw InputError.
CastRequest cast_request(Scaling scaling, int64_t rows, int64_t columns, const Constants& pinned);

// A [M, K] per token, B [N, K] per block, and A per channel. A kernel file replaces the step's file
// of the same name, or else kernel.cu, and the others are then left out. Only in this way does A go
// per row.
std::vector<CastRequest> cast_requests(const Contender& contender, const Shape& shape);

}  // namespace stepgemm
