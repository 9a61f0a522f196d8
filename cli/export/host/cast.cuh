// The input of a cast from A to D and its scales, and the check of both, bit for bit.
#pragma once

#include "cli/export/host/tensors.cuh"

namespace stepgemm {

struct CastProblem {
  int64_t rows;
  int64_t columns;
  bool is_fp32;  // or else BF16
  bool transposes;
  int64_t d_columns;  // a row of the transpose is padded with zeros
  ScaleGrid scales;   // of D
  bool power_of_two;
  uint64_t seed;
};

inline HostTensors make_inputs(const CastProblem& problem) {
  const std::vector<float> values = test_values(problem.rows, problem.columns, problem.seed, false);
  HostTensors host;
  host.a.resize(values.size() * (problem.is_fp32 ? sizeof(float) : sizeof(uint16_t)));
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (problem.is_fp32) {
      write_element(host.a, i, values[i]);
    } else {
      write_element(host.a, i, float_to_bf16(values[i]));
    }
  }
  const int64_t d_rows = problem.transposes ? problem.columns : problem.rows;
  host.d.resize(d_rows * problem.d_columns, kNanByte);
  host.d_scales.resize(problem.scales.count, kNanScale);
  return host;
}

template <typename T>
bool has_same_bits(const char* name, const std::vector<T>& actual, const std::vector<T>& expected) {
  for (size_t i = 0; i < actual.size(); ++i) {
    if (std::memcmp(&actual[i], &expected[i], sizeof(T)) == 0) continue;
    std::printf("FAILED: %s %zu is %.9g, and should be %.9g\n", name, i,
                static_cast<double>(actual[i]), static_cast<double>(expected[i]));
    return false;
  }
  return true;
}

inline bool check(const CastProblem& problem, const HostTensors& host, const Tensors& tensors) {
  std::vector<float> values(host.d.size());
  for (int64_t i = 0; i < problem.rows * problem.columns; ++i) {
    const int64_t transposed = i % problem.columns * problem.d_columns + i / problem.columns;
    values[problem.transposes ? transposed : i] =
        problem.is_fp32 ? read_element<float>(host.a, i)
                        : bf16_to_float(read_element<uint16_t>(host.a, i));
  }
  std::vector<uint8_t> d = host.d;
  std::vector<float> scales = host.d_scales;
  quantize_on_cpu(values, problem.d_columns, problem.scales, problem.power_of_two, d.data(),
                  problem.d_columns, scales.data());
  if (!has_same_bits("byte", download_d(host, tensors), d) ||
      !has_same_bits("scale", download(tensors.d_scales, scales.size()), scales)) {
    return false;
  }
  std::printf("passed: compared all %zu values and their scales, bit for bit\n", d.size());
  return true;
}

}  // namespace stepgemm
