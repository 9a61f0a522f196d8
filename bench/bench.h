// What the commands have timed. This header needs no CUDA. In a build without it, each function
// throws InputError with why_no_gpu().
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "common/numerics/problem.h"

namespace stepgemm {

// `stepgemm bench`. An empty path is an option that was not given.
struct BenchOptions {
  // Each is STEP, STEP:kA=1,kB=2 or auto. None means every step that suits the shapes.
  std::vector<std::string> contenders;
  // None means 4096x4096x4096.
  std::vector<Shape> shapes;
  // In place of the step's kernel.cu. The contenders must then all be of one step.
  std::filesystem::path kernel;
  // Groups of shapes and contenders, in place of the three options above.
  std::filesystem::path plan;
  std::filesystem::path out;
  bool sustained = false;
  uint64_t seed = 0;
  // For Google Benchmark, such as --benchmark_filter=REGEX. An unknown one is an InputError.
  std::vector<std::string> benchmark_flags;
};

// Checks and times the contenders beside cuBLASLt, prints the table, and writes the result file.
// Bad input is reported before the lack of a GPU. False if any contender failed.
bool run_bench(const BenchOptions& options);

// `stepgemm host-cost`: prints what the library's first and warm calls cost the host, and writes it
// to `out` unless that is empty. Throws InputError without a GPU.
void run_host_cost(const std::filesystem::path& out);

}  // namespace stepgemm
