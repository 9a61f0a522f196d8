// `stepgemm host-cost`: the time that the library's calls take on the host.
#include <fmt/format.h>

#include <chrono>
#include <cstdlib>

#include "bench/bench.h"
#include "bench/repetitions.h"
#include "bench/result_file.h"
#include "common/runtime/cuda_calls.h"
#include "common/runtime/gpu_device.h"
#include "common/table.h"
#include "library/include/stepgemm.h"

namespace stepgemm {
namespace {

using enum Type;
using Work = std::function<void()>;

constexpr int64_t kN = 4096;
constexpr int64_t kK = 7168;
constexpr int64_t kKBlocks = kK / kScaleBlock;
constexpr int64_t kTallest = 4096;
constexpr int64_t kGroups = 4;

double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// The host's time does not depend on the data, so all inputs are one buffer of zeros.
std::map<std::string, Work> calls(const void* in, void* out, const Options& options) {
  const auto tokens = [=](int64_t rows) {
    return Operand{{in, kE4m3, {rows, kK}}, {in, kFp32, {rows, kKBlocks}, {1, rows}}};
  };
  const Operand weights = {{in, kE4m3, {kN, kK}}, {in, kFp32, {kN / kScaleBlock, kKBlocks}}};
  std::map<std::string, Work> all;
  for (const int64_t m : {int64_t{16}, kTallest}) {
    all[fmt::format("gemm, M = {}", m)] = [=] {
      gemm(tokens(m), weights, {out, kBf16, {m, kN}}, options);
    };
  }
  constexpr int64_t kM = 128;
  all["gemm in BF16"] = [=] {
    gemm({{in, kBf16, {kM, kK}}}, {{in, kBf16, {kN, kK}}}, {out, kBf16, {kM, kN}}, options);
  };
  all["masked_gemm"] = [=] {
    masked_gemm(
        {{in, kE4m3, {kGroups, kM, kK}},
         {in, kFp32, {kGroups, kM, kKBlocks}, {kM * kKBlocks, 1, kM}}},
        {{in, kE4m3, {kGroups, kN, kK}}, {in, kFp32, {kGroups, kN / kScaleBlock, kKBlocks}}},
        {out, kBf16, {kGroups, kM, kN}}, {in, kInt32, {kGroups}}, kM, options);
  };
  all["weight_gradient"] = [=] {
    weight_gradient(tokens(kM), tokens(kN), {out, kFp32, {kM, kN}}, options);
  };
  all["quantize_tokens"] = [=] {
    void* const scales = static_cast<std::byte*>(out) + kM * kK;
    quantize_tokens({in, kBf16, {kM, kK}},
                    {{out, kE4m3, {kM, kK}}, {scales, kFp32, {kM, kKBlocks}, {1, kM}}},
                    Rounding::kExact, options);
  };
  return all;
}

// A call waits for the card only once the driver's queue is full, and a batch does not fill it.
double seconds_for_each(Device& gpu, const Work& call) {
  constexpr int kBatch = 200;
  call();
  gpu.synchronize();
  return seconds_of([&] {
           for (int i = 0; i < kBatch; ++i) call();
         }) /
         kBatch;
}

int kernels_for_all_rows() {
  std::vector<Problem> problems;
  for (int64_t m = 1; m <= kTallest; ++m) problems.push_back({m, kN, kK});
  return warm_up(problems);
}

}  // namespace

void run_host_cost(const std::filesystem::path& out) {
  const auto gpu = open_gpu();
  // This can hold no cache, so each kernel is compiled.
  setenv("STEPGEMM_CACHE", "/dev/null", 1);

  constexpr size_t kBytes = kGroups * kN * kK;
  const Buffer zeros = gpu->allocate(kBytes);
  const Buffer results = gpu->allocate(kBytes);
  gpu->fill(zeros.get(), 0, kBytes);
  std::map<std::string, double> first;
  std::map<std::string, Sampler> samplers;
  for (const auto& [name, call] : calls(zeros.get(), results.get(), {.stream = gpu_stream()})) {
    first[name] = seconds_of(call);
    samplers[name] = [&gpu, work = call] { return seconds_for_each(*gpu, work); };
  }

  Json document = result_header("stepgemm-host-cost", *gpu);
  Table table("<>>");
  table.add("", "first call, s", "warm call, us");
  for (const auto& [name, seconds] : median_seconds(samplers)) {
    table.add(name, fixed(first.at(name), 2), fixed(seconds / kMicrosecond, 2));
    document["calls"].push_back({{"name", name},
                                 {"microseconds", rounded(seconds / kMicrosecond)},
                                 {"first_call_seconds", rounded(first.at(name))}});
  }
  const int kernels = kernels_for_all_rows();
  fmt::print("N = {}, K = {}\n{}M from 1 to {} needs {} kernels.\n", kN, kK, table.take(), kTallest,
             kernels);
  document["kernels"] = kernels;
  if (!out.empty()) write_result_file(out, document);
}

}  // namespace stepgemm
