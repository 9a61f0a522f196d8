#include "library/include/stepgemm.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "library/plan.h"
#include "library/tensor_rules.h"

namespace stepgemm {
namespace {

using library::Call;
using library::Operation;
using library::run;

Call gemm_call(Operation operation, const Operand& a, const Operand& b, const Tensor& d,
               const Tensor* group_table, const Options& options) {
  Call call = {operation, {&a.values, &a.scales, &b.values, &b.scales, &d}, options};
  call.tensors[call.table()] = group_table;
  call.tensors[kBias] = &options.bias;
  return call;
}

void quantize(Operation operation, const Tensor& input, const Operand& output, Rounding rounding,
              const Options& options) {
  run({operation, {&input, {}, {}, {}, &output.values, &output.scales}, options, 0, rounding});
}

Call layer_call(Operation operation, const Tensor& x, const Operand& w13, const Operand& w2,
                const Tensor& out, const Tensor& workspace, const Options& options) {
  Call call = {operation, {&x, {}, &w13.values, &w13.scales, &out}, options};
  call.tensors[kBias] = &options.bias;
  call.tensors[kSecondB] = &w2.values;
  call.tensors[kSecondBScales] = &w2.scales;
  call.tensors[kWorkspace] = &workspace;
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
  contiguous_gemm(a, b, d, row_groups, options, Padding::kAnything);
}

void contiguous_gemm(const Operand& a, const Operand& b, const Tensor& d, const Tensor& row_groups,
                     const Options& options, Padding padding) {
  Call call = gemm_call(Operation::kContiguous, a, b, d, &row_groups, options);
  call.padding = padding;
  run(call);
}

void prefix_sum_gemm(const Operand& a, const Operand& b, const Tensor& d, const Tensor& group_ends,
                     int64_t expected_rows, const Options& options, Padding padding) {
  Call call = gemm_call(Operation::kPrefixSum, a, b, d, &group_ends, options);
  call.expected_rows = expected_rows;
  call.padding = padding;
  run(call);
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
  run(gemm_call(Operation::kWeightGradient, a, b, d, nullptr, options), false);
}

void grouped_weight_gradient(const Operand& a, const Operand& b, const Tensor& d,
                             const Tensor& group_ks, const Options& options) {
  run(gemm_call(Operation::kGroupedWeightGradient, a, b, d, &group_ks, options));
}

void packed_weight_gradient(const Operand& a, const Operand& b, const Tensor& d,
                            const Tensor& group_ks, const Tensor& workspace,
                            const Options& options) {
  Call call = gemm_call(Operation::kGroupedWeightGradient, a, b, d, &group_ks, options);
  call.tensors[kWorkspace] = &workspace;
  library::require_workspace(call, kPackedWorkspaceBytes);
  run(call);
}

void experts(const Tensor& x, const Operand& w13, const Operand& w2, const Tensor& topk_ids,
             const Tensor& topk_weights, const Tensor& out, const Tensor& workspace,
             const Options& options) {
  Call call = layer_call(Operation::kExperts, x, w13, w2, out, workspace, options);
  call.tensors[kRowGroups] = &topk_ids;
  call.tensors[kRouteWeights] = &topk_weights;
  run(call);
}

void gated_mlp(const Tensor& x, const Operand& w13, const Operand& w2, const Tensor& out,
               const Tensor& workspace, const Options& options) {
  run(layer_call(Operation::kGatedMlp, x, w13, w2, out, workspace, options));
}

void quantize_tokens(const Tensor& input, const Operand& output, Rounding rounding,
                     const Options& options) {
  quantize(Operation::kQuantizeTokens, input, output, rounding, options);
}

void quantize_blocks(const Tensor& input, const Operand& output, Rounding rounding,
                     const Options& options) {
  quantize(Operation::kQuantizeBlocks, input, output, rounding, options);
}

void quantize_channels(const Tensor& input, const Operand& output, Rounding rounding,
                       const Options& options) {
  quantize(Operation::kQuantizeChannels, input, output, rounding, options);
}

void quantize_rows(const Tensor& input, const Operand& output, Rounding rounding,
                   const Options& options) {
  quantize(Operation::kQuantizeRows, input, output, rounding, options);
}

void quantize_tensor(const Tensor& input, const Tensor& scale, const Tensor& values,
                     const Options& options) {
  run({Operation::kQuantizeTensor, {&input, &scale, {}, {}, &values}, options});
}

void transpose_scales(const Tensor& from, const Tensor& to, const Options& options) {
  run({Operation::kTransposeScales, {&from, {}, {}, {}, {}, &to}, options});
}

void set_emulator_hook(void (*hook)(double seconds)) { library::emulator_hook = hook; }

const char* version() { return STEPGEMM_VERSION; }

}  // namespace stepgemm
