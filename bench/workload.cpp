#include "bench/workload.h"

#include <algorithm>

#include "bench/check/device_check.h"
#include "bench/timing_kernels.h"
#include "common/runtime/cuda_calls.h"

namespace stepgemm {
namespace {

// With one copy, a launch would find the operands that the launch before it read last.
constexpr int64_t kLeastCopies = 2;
// A burst has about this many launches of the smallest kernel.
constexpr int64_t kMostCopies = 512;
constexpr int64_t kAlignment = 1024;

template <typename T>
int64_t bytes_of(const std::vector<T>& values) {
  return std::ssize(values) * sizeof(T);
}

// Copies `values` to `next`, and moves that past them.
template <typename T>
const T* place(std::byte*& next, const T* values, int64_t bytes) {
  if (bytes == 0) return nullptr;
  check_cuda(cudaMemcpyAsync(next, values, bytes, cudaMemcpyDeviceToDevice, gpu_stream()),
             "copying the operands");
  return reinterpret_cast<const T*>(std::exchange(next, next + round_up(bytes, kAlignment)));
}

}  // namespace

Workload::Workload(Device& gpu, const Operands& operands)
    : gpu_(&gpu),
      first_(gpu, operands),
      fingerprint_(gpu.allocate(sizeof(uint64_t))),
      copies_{first_.gemm()},
      b_scales_(operands.b_scales) {
  const int64_t d_bytes = round_up(output_bytes(operands.shape, operands.recipe), kAlignment);
  int64_t copy_bytes = d_bytes;
  for (const int64_t bytes : {bytes_of(operands.a), bytes_of(operands.b),
                              bytes_of(operands.a_scales), bytes_of(operands.b_scales)}) {
    copy_bytes += round_up(bytes, kAlignment);
  }
  const int64_t count = std::clamp(ceil_div(kRotationBytes, copy_bytes), kLeastCopies, kMostCopies);
  others_ = gpu.allocate((count - 1) * copy_bytes);

  std::byte* next = others_.get();
  while (std::ssize(copies_) < count) {
    PlacedGemm& copy = copies_.emplace_back(first_.gemm());
    copy.a = place(next, copy.a, bytes_of(operands.a));
    copy.b = place(next, copy.b, bytes_of(operands.b));
    copy.a_scales = place(next, copy.a_scales, bytes_of(operands.a_scales));
    copy.b_scales = place(next, copy.b_scales, bytes_of(operands.b_scales));
    copy.d = reinterpret_cast<uint16_t*>(std::exchange(next, next + d_bytes));
    gpu.fill(copy.d, 0, d_bytes);  // a kernel that adds to D reads it
  }
  gpu.synchronize();
}

CheckResult Workload::check(Accumulation accumulation, int launches) {
  const std::tuple key(accumulation, adds_to_d(first_.recipe()) ? launches : 1, fingerprint());
  if (!checked_.contains(key)) {
    checked_[key] = check_on_device(*gpu_, first_.gemm(), first_.recipe(), accumulation, launches);
  }
  CheckResult result = checked_[key];
  result.guards = first_.guard_damage();
  return result;
}

uint64_t Workload::fingerprint() {
  constexpr int kThreads = 1024;
  const PlacedGemm& gemm = first_.gemm();
  const int64_t words = output_bytes(gemm.shape, first_.recipe()) / int64_t{sizeof(uint64_t)};
  uint64_t sum = 0;
  gpu_->fill(fingerprint_.get(), 0, sizeof(sum));
  gpu_->launch({.kernel = gpu_->compile(timing_kernel_source("fingerprint")),
                .blocks = gpu_->sm_count(),
                .threads = kThreads,
                .arguments = arguments(gemm.d, words, fingerprint_.get())});
  gpu_->download(&sum, fingerprint_.get(), sizeof(sum));
  return sum;
}

}  // namespace stepgemm
