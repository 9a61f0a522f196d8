// Checks and times trials on the GPU. This header needs no CUDA.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bench/plan.h"

namespace stepgemm {

struct KernelFacts {
  Constants settings;   // what the caller and the launch replaced in its file
  Constants constants;  // those, and the exported ones
  int64_t blocks = 0;
  int cluster_blocks = 0;
  int registers = 0;
  int spilled_bytes = 0;
};

// What became of one entry of one trial. A kernel that ran has a time, even if its result is wrong.
// In a screened trial only the finalists have `microseconds`, and a wrong kernel has no time.
struct Measurement {
  const Trial* trial = nullptr;
  const Entry* entry = nullptr;
  std::string failure = {};
  std::optional<double> relative_error = std::nullopt;
  std::optional<double> microseconds = std::nullopt;
  std::optional<double> screened_microseconds = std::nullopt;
  std::optional<double> sustained_microseconds = std::nullopt;
  std::optional<KernelFacts> kernel = std::nullopt;

  [[nodiscard]] bool passed() const { return failure.empty(); }
  [[nodiscard]] std::optional<double> tflops() const { return tflops_at(microseconds); }
  [[nodiscard]] std::optional<double> sustained_tflops() const {
    return tflops_at(sustained_microseconds);
  }
  // Of the bytes that the valid rows cannot do without.
  [[nodiscard]] std::optional<double> gigabytes_per_second() const {
    constexpr double kBytesPerMicrosecond = 1e3;  // at 1 GB/s
    if (!microseconds) return std::nullopt;
    return static_cast<double>(least_bytes(shape(), entry->baseline.recipe)) / *microseconds /
           kBytesPerMicrosecond;
  }

 private:
  [[nodiscard]] Shape shape() const { return entry->arrange(trial->shape); }
  [[nodiscard]] std::optional<double> tflops_at(std::optional<double> time) const {
    constexpr double kFlopsPerMicrosecond = 1e6;  // at 1 TFLOPS
    if (!time) return std::nullopt;
    return 2 * multiply_adds(shape()) / *time / kFlopsPerMicrosecond;
  }
};

// Hands the flags to Google Benchmark, and drops the entries and trials that its filter does not
// select. None is left after --benchmark_list_tests. Needs no GPU. Throws InputError.
void apply_benchmark_flags(const std::vector<std::string>& flags, std::vector<Trial>& trials);

using TrialHandler = std::function<void(const std::vector<Measurement>&)>;

// Gives each trial's measurements to `handle` as soon as they are known. An entry that fails is
// marked, and the run goes on; but after a fault that leaves the GPU unusable this throws
// KernelFault. A baseline is left out where cuBLASLt has no kernel for the shape. So is an entry of
// a screened trial that turns out to be the same kernel as an earlier one.
void measure(Device& gpu, const std::vector<Trial>& trials, uint64_t seed,
             const TrialHandler& handle);

}  // namespace stepgemm
