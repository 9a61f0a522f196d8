// What stands in for timing.cpp in a build without CUDA.
#include "bench/quantize/timing.h"
#include "common/runtime/gpu_device.h"

namespace stepgemm {

std::vector<CastTime> time_casts(Device& /*gpu*/, std::span<const CastRequest> /*requests*/,
                                 uint64_t /*seed*/) {
  throw InputError(*why_no_gpu());
}

std::vector<HotTableTime> time_hot_table(Device& /*gpu*/, uint64_t /*seed*/) {
  throw InputError(*why_no_gpu());
}

}  // namespace stepgemm
