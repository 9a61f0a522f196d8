#include "common/runtime/cuda_calls.h"

#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "common/errors.h"

namespace stepgemm {
namespace {

using Seconds = std::chrono::duration<double>;

Seconds read_timeout() {
  constexpr Seconds kDefault(10);
  const char* text = std::getenv("STEPGEMM_TIMEOUT");
  if (text == nullptr || *text == '\0') return kDefault;
  char* end = nullptr;
  const double seconds = std::strtod(text, &end);
  if (*end != '\0' || !(seconds >= 0)) {
    throw InputError(fmt::format("STEPGEMM_TIMEOUT must be a number of seconds, not '{}'", text));
  }
  return seconds == 0 ? Seconds::max() : Seconds(seconds);
}

// An exception would not get far: freeing memory waits for the kernel too.
[[noreturn]] void abandon(std::string_view action, Seconds timeout) {
  std::fflush(stdout);
  fmt::print(stderr,
             "stepgemm: kernel fault: no end after {} s while {}. The emulator explains a "
             "deadlock (--device emulator); if the kernel is only slow, raise STEPGEMM_TIMEOUT\n",
             timeout.count(), action);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

void check_cuda(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // clears it, so that no later call takes the blame
  const std::string message =
      fmt::format("{} ({}) while {}", cudaGetErrorString(status), cudaGetErrorName(status), action);
  if (status == cudaErrorMemoryAllocation) throw InputError(message);
  throw KernelFault(message);
}

cudaStream_t gpu_stream() {
  static auto* const stream = [] {
    cudaStream_t created = nullptr;
    check_cuda(cudaStreamCreate(&created), "creating a stream");
    return created;
  }();
  return stream;
}

void wait_for_gpu(std::string_view action) {
  static const Seconds timeout = read_timeout();
  const auto start = std::chrono::steady_clock::now();
  cudaError_t status = cudaSuccess;
  while ((status = cudaStreamQuery(gpu_stream())) == cudaErrorNotReady) {
    if (std::chrono::steady_clock::now() - start > timeout) abandon(action, timeout);
    std::this_thread::yield();
  }
  check_cuda(status, action);
  // Returns at once, and prints what the kernels gave to printf.
  check_cuda(cudaStreamSynchronize(gpu_stream()), action);
}

}  // namespace stepgemm
