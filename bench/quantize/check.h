// Runs step 20's kernels, and compares every bit with the CPU's. Each check returns what is wrong,
// or nothing, and may throw KernelFault.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bench/check/task.h"
#include "bench/quantize/request.h"

namespace stepgemm {

// Row-major test data that `type` holds exactly.
std::vector<float> cast_input(const Cast& cast, Element type, DataKind kind, uint64_t seed);

// Those values as `type`, in device memory.
Buffer upload_input(Device& device, Element type, std::span<const float> input);

template <typename Value>
Buffer upload_all(Device& device, const std::vector<Value>& values) {
  Buffer buffer = device.allocate(std::max<size_t>(values.size(), 1) * sizeof(Value));
  if (!values.empty()) device.upload(buffer.get(), values.data(), values.size() * sizeof(Value));
  return buffer;
}

// `uploaded` is upload_input of `input`.
std::string check_cast(Device& device, const CastRequest& request, std::span<const float> input,
                       const Buffer& uploaded, const Attempt& attempt = {});

// Takes powers of two from row-major to M-major, packs them, and unpacks them.
std::string check_scale_layouts(Device& device, const PackedLayout& layout, uint64_t seed);

// One for each of cast_requests, and then one for the layouts of scales.
std::vector<Task> cast_tasks(const Contender& contender, const Inputs& inputs);

// The microbenchmark's data, and its launches.
class HotTable {
 public:
  HotTable(Device& device, int64_t stream_bytes, uint64_t seed);

  [[nodiscard]] Launch plan(int hints, int64_t table_bytes) const;
  [[nodiscard]] std::string check(int hints, int64_t table_bytes) const;

 private:
  Device* device_;
  std::vector<uint32_t> keys_;  // one for each chunk
  Buffer stream_;               // its first bytes are also the table
  std::vector<uint32_t> words_;
  Buffer sums_;
};

}  // namespace stepgemm
