// Checks the tensors of a cast, and finds step 20's plan for it.
#include "common/numerics/layout_rules.h"
#include "library/plan.h"
#include "library/tensor_rules.h"
#include "steps/20_quantize/launch.h"

namespace stepgemm::library {
namespace {

using enum Type;

// The kernels that do not transpose store at most 8 values at once.
constexpr int kStoreBytes = 8;

int64_t token_scale_stride(const Call& call, int64_t rows, int64_t k_blocks) {
  return Checked(call, kDScales, {kFp32}, "RC")
      .require_shape(1, rows, k_blocks, "a scale for each 1x128")
      .column_major()
      .line;
}

int64_t block_scale_stride(const Call& call, int64_t rows, int64_t k_blocks) {
  return Checked(call, kDScales, {kFp32}, "RC")
      .require_shape(1, ceil_div(rows, kScaleBlock), k_blocks, "a scale for each 128x128")
      .packed()
      .line;
}

std::optional<Plan> read_transposition(const Call& call, Planner& device) {
  const Checked from(call, kA, {kFp32}, "RC");
  const int64_t k_blocks = from.packed().line;
  const int64_t stride = token_scale_stride(call, from.rows(), from.columns());
  if (from.rows() == 0 || from.columns() == 0) return {};
  as_bad_argument([&] {
    require_extent("the input's rows", from.rows());
    require_extent("the input's columns", from.columns());
  });
  return plan_transpose_scales(device, from.rows(), k_blocks, stride);
}

Scaling scaling_of(Operation operation) {
  if (operation == Operation::kQuantizeChannels) return Scaling::kChannel;
  if (operation == Operation::kQuantizeTokens) return Scaling::kToken;
  return operation == Operation::kQuantizeBlocks ? Scaling::kBlock : Scaling::kRow;
}

int64_t read_scale_stride(const Call& call, int64_t rows, int64_t k_blocks) {
  switch (call.operation) {
    case Operation::kQuantizeBlocks:
      return block_scale_stride(call, rows, k_blocks);
    case Operation::kQuantizeRows:
      return Checked(call, kDScales, {kFp32}, "RC")
          .require_shape(1, rows, 1, "a scale for each row")
          .packed()
          .line;
    case Operation::kQuantizeTensor:
      Checked(call, kAScales, {kFp32}, "RC").require_shape(1, 1, 1, "one for the matrix");
      return 0;
    default:
      return token_scale_stride(call, rows, k_blocks);
  }
}

std::optional<Plan> read_quantization(const Call& call, Planner& device) {
  const Checked input(call, kA, {kBf16, kFp16, kFp32}, "RC");
  const Cast cast = {.scaling = scaling_of(call.operation),
                     .rows = input.rows(),
                     .columns = input.columns(),
                     .power_of_two = call.rounding == Rounding::kPowerOfTwo};
  const bool is_empty = cast.rows == 0 || cast.columns == 0;
  if (!is_empty) as_bad_argument([&] { require_cast(cast); });

  const bool transposes = cast.scaling == Scaling::kChannel;
  const int64_t rows = transposes ? cast.columns : cast.rows;
  const int64_t k_blocks = ceil_div(cast.value_stride(), kScaleBlock);
  const Checked values(call, kD, {kE4m3}, "RC");
  values.require_shape(1, rows, cast.value_stride(),
                       transposes ? "the padded transpose" : "that of the input");
  const CastStrides strides = {
      .input = input.row_major().line,
      .values = values.row_major(transposes ? kRowAlignment : kStoreBytes).line,
      .scales = read_scale_stride(call, rows, k_blocks)};
  if (is_empty) return {};

  const Element type = input.type() == kFp32 ? Element::kFp32 : Element::kBf16;
  KernelSource source = cast_source(cast.scaling);
  source.constants["kIsFp16"] = static_cast<int>(input.type() == kFp16);
  if (call.operation == Operation::kQuantizeTensor) source.constants["kHasScale"] = 1;
  // The hints are step 20's subject, but plain loads are faster.
  if (cast.scaling != Scaling::kRow) source.constants["kHints"] = 0;
  return plan_cast(device, cast, type, source, strides);
}

}  // namespace

std::optional<Plan> read_cast(const Call& call, Planner& device) {
  return call.operation == Operation::kTransposeScales ? read_transposition(call, device)
                                                       : read_quantization(call, device);
}

}  // namespace stepgemm::library
