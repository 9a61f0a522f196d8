#include "library/include/stepgemm.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "library/plan_cache.h"

namespace stepgemm {
namespace {

using library::Call;
using library::gemm_call;
using library::Operation;
using library::run;

Call cast_call(Operation operation, const Tensor& input, const Tensor* values, const Tensor& scales,
               Rounding rounding, const Options& options) {
  Call call = {.operation = operation, .tensors = {}, .options = options, .rounding = rounding};
  call.tensors[library::kA] = &input;
  call.tensors[library::kD] = values;
  call.tensors[library::kDScales] = &scales;
  return call;
}

}  // namespace

Tensor::Tensor(const void* data, Type type, std::initializer_list<int64_t> shape,
               std::initializer_list<int64_t> strides)
    : data(data), type(type), rank(static_cast<int>(shape.size())) {
  if (rank < 1 || rank > kMaxRank || (strides.size() != 0 && strides.size() != shape.size())) {
    throw std::invalid_argument(fmt::format(
        "a tensor: expected 1 to {} extents, and as many strides or none, got {} and {}", kMaxRank,
        shape.size(), strides.size()));
  }
  std::ranges::copy(shape, this->shape.begin());
  uint64_t elements = 1;  // unsigned, because extents are checked only later
  for (int dimension = rank - 1; dimension >= 0; --dimension) {
    this->strides[dimension] = static_cast<int64_t>(elements);
    elements *= this->shape[dimension];
  }
  std::ranges::copy(strides, this->strides.begin());
}

void gemm(const Operand& a, const Operand& b, const Tensor& d, const Options& options) {
  run(gemm_call(Operation::kGemm, a, b, d, nullptr, options));
}

void batched_gemm(const Operand& a, const Operand& b, const Tensor& d, const Options& options) {
  run(gemm_call(Operation::kBatched, a, b, d, nullptr, options));
}

void contiguous_gemm(const Operand& a, const Operand& b, const Tensor& d, const Tensor& row_groups,
                     const Options& options) {
  run(gemm_call(Operation::kContiguous, a, b, d, &row_groups, options));
}

void masked_gemm(const Operand& a, const Operand& b, const Tensor& d, const Tensor& counts,
                 int64_t expected_rows, const Options& options) {
  Call call = gemm_call(Operation::kMasked, a, b, d, &counts, options);
  call.expected_rows = expected_rows;
  run(call);
}

void weight_gradient(const Operand& a, const Operand& b, const Tensor& d, const Options& options) {
  run(gemm_call(Operation::kWeightGradient, a, b, d, nullptr, options));
}

void check_weight_gradient(const Operand& a, const Operand& b, const Tensor& d,
                           const Options& options) {
  library::check(gemm_call(Operation::kWeightGradient, a, b, d, nullptr, options));
}

void grouped_weight_gradient(const Operand& a, const Operand& b, const Tensor& d,
                             const Tensor& group_ks, const Options& options) {
  run(gemm_call(Operation::kGroupedWeightGradient, a, b, d, &group_ks, options));
}

void quantize_tokens(const Tensor& input, const Operand& output, Rounding rounding,
                     const Options& options) {
  run(cast_call(Operation::kQuantizeTokens, input, &output.values, output.scales, rounding,
                options));
}

void quantize_blocks(const Tensor& input, const Operand& output, Rounding rounding,
                     const Options& options) {
  run(cast_call(Operation::kQuantizeBlocks, input, &output.values, output.scales, rounding,
                options));
}

void quantize_channels(const Tensor& input, const Operand& output, Rounding rounding,
                       const Options& options) {
  run(cast_call(Operation::kQuantizeChannels, input, &output.values, output.scales, rounding,
                options));
}

void transpose_scales(const Tensor& from, const Tensor& to, const Options& options) {
  run(cast_call(Operation::kTransposeScales, from, nullptr, to, Rounding::kExact, options));
}

const char* version() { return STEPGEMM_VERSION; }

}  // namespace stepgemm
