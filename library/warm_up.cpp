// Plans, for each problem, a call whose tensors have no gaps and no data.
#include <algorithm>
#include <set>

#include "common/numerics/parallel.h"
#include "common/numerics/problem.h"
#include "library/plan.h"
#include "library/tensor_rules.h"

namespace stepgemm {
namespace {

using namespace library;

// `groups` matrices, or a plain one if that is 0.
Tensor matrices(Type type, int64_t groups, int64_t rows, int64_t columns) {
  return groups == 0 ? Tensor(nullptr, type, {rows, columns})
                     : Tensor(nullptr, type, {groups, rows, columns});
}

Tensor token_scales(int64_t groups, int64_t rows, int64_t k_blocks) {
  Tensor scales = matrices(Type::kFp32, groups, rows, k_blocks);
  scales.strides[0] = scale_stride(rows) * k_blocks;
  scales.strides[scales.rank - 2] = 1;
  scales.strides[scales.rank - 1] = scale_stride(rows);
  return scales;
}

Plan plan_of(const Problem& problem, Options options, Backend& backend, int context_sms) {
  using enum Problem::Operation;
  const auto [m, n, k, kind, groups, expected_rows, input, output] = problem;
  if (kind > kGroupedWeightGradient) refuse("a problem", "an operation", "another number");
  if (groups < 1) refuse("a problem's groups", "1 or more", std::to_string(groups));
  const auto groups_in = [&](std::initializer_list<Problem::Operation> kinds) {
    return std::ranges::count(kinds, problem.operation) != 0 ? problem.groups : 0;
  };
  const int64_t a_groups = groups_in({kBatched, kMasked});
  const int64_t b_groups = groups_in({kBatched, kMasked, kContiguous});
  const int64_t d_groups = groups_in({kBatched, kMasked, kGroupedWeightGradient});
  const bool is_gradient = kind >= kWeightGradient;

  Operand a = {matrices(input, a_groups, m, k)};
  Operand b = {matrices(input, b_groups, n, k)};
  if (input == Type::kE4m3) {
    const int64_t k_blocks = ceil_div(k, kScaleBlock);
    a.scales = token_scales(a_groups, m, k_blocks);
    b.scales = is_gradient ? token_scales(0, n, k_blocks)
                           : matrices(Type::kFp32, b_groups, ceil_div(n, kScaleBlock), k_blocks);
  }
  const Tensor d = matrices(is_gradient ? Type::kFp32 : output, d_groups, m, n);
  const Tensor table(nullptr, Type::kInt32, {kind == kContiguous ? m : groups});
  const bool has_table = groups_in({kContiguous, kMasked, kGroupedWeightGradient}) != 0;
  if (options.bias.rank != 0) {
    const Type type = options.bias.type;
    options.bias = b_groups != 0 ? Tensor(nullptr, type, {groups, n}) : Tensor(nullptr, type, {n});
  }

  Call call =
      gemm_call(static_cast<Operation>(kind), a, b, d, has_table ? &table : nullptr, options);
  if (kind == kMasked) call.expected_rows = expected_rows;
  call.context_sms = context_sms;
  return make_plan(call, backend);
}

int compile_all(const std::vector<Problem>& problems, const Options& options, Backend& backend,
                int context_sms = 0) {
  std::vector<const Kernel*> kernels(problems.size());
  parallel_for(std::ssize(problems), [&](int64_t i) {
    const Plan plan = plan_of(problems[i], options, backend, context_sms);
    if (!plan.launches.empty()) kernels[i] = plan.launches.front().launch().kernel.get();
  });
  std::set<const Kernel*> distinct(kernels.begin(), kernels.end());
  distinct.erase(nullptr);
  return static_cast<int>(distinct.size());
}

}  // namespace

int warm_up(const std::vector<Problem>& problems, const Options& options) {
  const Backend* const card =
      options.device == kEmulator ? nullptr : find_card_backend(options.device);
  if (card == nullptr) return warm_up(problems, options, kUsualSmCount);
  return compile_all(problems, options, compiling_backend(card->sm_count()),
                     card->sms_for(options.stream));
}

int warm_up(const std::vector<Problem>& problems, const Options& options, int card_sms) {
  if (card_sms < 1) refuse("card_sms", "1 or more", std::to_string(card_sms));
  return compile_all(
      problems, options,
      options.device == kEmulator ? emulator_backend() : compiling_backend(card_sms));
}

}  // namespace stepgemm
