// Checks and times step 20 on the GPU. This header needs no CUDA.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bench/quantize/request.h"

namespace stepgemm {

struct CastTime {
  CastRequest request;
  std::string failure;
  double microseconds = 0;
  // Two copies of the same traffic: cudaMemcpyAsync, and the kernel in streams.cu.
  double memcpy_microseconds = 0;
  double copy_kernel_microseconds = 0;
};

// The samples of requests with the same input, and those of their copies, take turns.
std::vector<CastTime> time_casts(Device& gpu, std::span<const CastRequest> requests, uint64_t seed);

struct HotTableTime {
  int64_t table_bytes = 0;
  int hints = 0;
  std::string failure;
  double microseconds = 0;
};

constexpr int64_t kHotStreamBytes = int64_t{256} << 20;

std::vector<HotTableTime> time_hot_table(Device& gpu, uint64_t seed);

}  // namespace stepgemm
