// The inputs of D = A x B^T, and the check of D against an FP64 product on the CPU.
#pragma once

#include "cli/export/host/tensors.cuh"
#include "common/numerics/tolerance.h"

namespace stepgemm {

// A or B, with all of its groups.
struct Operand {
  int64_t rows;
  ScaleGrid scales = {};

  [[nodiscard]] bool is_bf16() const { return scales.count == 0; }  // or else E4M3
};

// One dense multiplication within the whole. The last four say where its data begins, in elements.
struct Group {
  int64_t first_row;  // of D
  int64_t rows;
  int64_t k;
  int64_t a;
  int64_t b;
  int64_t a_scales;
  int64_t b_scales;
};

struct GemmProblem {
  int64_t d_rows;  // these three include the padding of groups
  int64_t n;
  int64_t k;
  Operand a;
  Operand b;
  bool adds_in_fp32;  // to D, which is otherwise BF16 and overwritten
  int tensor_core_k;  // see tolerance::Reference
  uint64_t seed;
  Layout layout;
  std::vector<Group> groups;
};

inline HostTensors make_inputs(const GemmProblem& problem) {
  const bool along_k = problem.layout == Layout::kAlongK;
  const auto fill = [&](bool is_b, std::vector<uint8_t>& bytes, std::vector<float>& scales) {
    const Operand& operand = is_b ? problem.b : problem.a;
    // Padding along K is multiplied, so it must be zero.
    bytes.resize(operand.rows * problem.k * (operand.is_bf16() ? 2 : 1), along_k ? 0 : kNanByte);
    scales.resize(operand.scales.count, kNanScale);
    for (size_t i = 0; i < problem.groups.size(); ++i) {
      const Group& group = problem.groups[i];
      if (group.k == 0) continue;
      const uint64_t seed =
          problem.layout == Layout::kDense ? problem.seed : random_bits(problem.seed, i);
      const auto values = test_values(is_b ? problem.n : group.rows, group.k, seed, is_b);
      int64_t at = is_b ? group.b : group.a;
      if (operand.is_bf16()) {
        for (const float value : values) write_element(bytes, at++, float_to_bf16(value));
      } else {
        quantize_on_cpu(values, group.k, operand.scales, false, bytes.data() + at, problem.k,
                        scales.data() + (is_b ? group.b_scales : group.a_scales));
      }
    }
  };
  HostTensors host;
  fill(false, host.a, host.a_scales);
  fill(true, host.b, host.b_scales);

  const int64_t elements = problem.d_rows * problem.n;
  host.d.resize(elements * (problem.adds_in_fp32 ? sizeof(float) : sizeof(uint16_t)), kNanByte);
  for (int64_t i = 0; problem.adds_in_fp32 && i < elements; ++i) {
    write_element(host.d, i, tolerance::initial_sum(i));
  }
  host.row_groups.resize(problem.d_rows, -1);
  for (const Group& group : problem.groups) {
    std::fill_n(host.row_groups.begin() + group.first_row, group.rows, host.counts.size());
    host.counts.push_back(static_cast<int>(along_k ? group.k : group.rows));
  }
  return host;
}

// One element of a group's D.
inline tolerance::Reference reference_for(const GemmProblem& problem, const HostTensors& host,
                                          const Group& group, int64_t row, int64_t column) {
  const bool is_bf16 = problem.a.is_bf16();
  const auto decode = [&](const std::vector<uint8_t>& bytes, int64_t i) {
    return is_bf16 ? bf16_to_float(read_element<uint16_t>(bytes, i)) : e4m3_to_float(bytes[i]);
  };
  const auto size_of = is_bf16 ? tolerance::aligned_bf16_size : tolerance::aligned_size;
  tolerance::Reference reference(problem.tensor_core_k);
  for (int64_t first = 0; first < group.k; first += tolerance::kWgmmaK) {
    tolerance::Products products;
    for (int64_t k = first; k < std::min(first + tolerance::kWgmmaK, group.k); ++k) {
      const float a = decode(host.a, group.a + row * problem.k + k);
      const float b = decode(host.b, group.b + column * problem.k + k);
      const float size = size_of(a) * size_of(b);
      products.sum += double{a} * b;
      products.size_sum += size;
      products.largest = std::max(products.largest, size);
    }
    double scale = 1;
    if (!is_bf16) {
      scale *= host.a_scales[group.a_scales + problem.a.scales.index(row, first)];
      scale *= host.b_scales[group.b_scales + problem.b.scales.index(column, first)];
    }
    reference.add(products, scale);
  }
  if (problem.adds_in_fp32) {
    reference.add_to(tolerance::initial_sum((group.first_row + row) * problem.n + column), 1);
  }
  return reference;
}

// The CPU has time for only so many products. Of a larger D, it takes a random sample, and every
// NaN, which is an element that was not written.
inline bool check(const GemmProblem& problem, const HostTensors& host, const Tensors& tensors) {
  constexpr int64_t kMostProducts = int64_t{1} << 28;
  int64_t products = 0;
  for (const Group& group : problem.groups) products += group.rows * problem.n * group.k;
  const int64_t one_in = 1 + products / kMostProducts;

  const std::vector<uint8_t> d = download_d(host, tensors);
  int64_t elements = 0;
  int64_t compared = 0;
  for (int64_t index = 0; index < problem.d_rows * problem.n; ++index) {
    const int64_t row = index / problem.n;
    const int64_t column = index % problem.n;
    if (host.row_groups[row] < 0) {
      // Only the masked layout promises to leave its padding alone.
      if (problem.layout != Layout::kMasked) continue;
      if (read_element<uint16_t>(d, index) == read_element<uint16_t>(host.d, index)) continue;
      std::printf("FAILED: row %" PRId64 " of D is padding, and was written\n", row);
      return false;
    }
    ++elements;
    const float actual = problem.adds_in_fp32 ? read_element<float>(d, index)
                                              : bf16_to_float(read_element<uint16_t>(d, index));
    if (random_bits(problem.seed, index) % one_in != 0 && !std::isnan(actual)) continue;
    ++compared;
    const Group& group = problem.groups[host.row_groups[row]];
    const auto reference = reference_for(problem, host, group, row - group.first_row, column);
    if (reference.accepts(actual)) continue;
    std::printf("FAILED: D[%" PRId64 ", %" PRId64 "] is %g, and should be within %g of %g\n", row,
                column, actual, reference.bound(), reference.value());
    return false;
  }
  std::printf("passed: compared %" PRId64 " of %" PRId64 " elements\n", compared, elements);
  return true;
}

}  // namespace stepgemm
