// Plans each problem, and so compiles its kernel.
#include <set>

#include "common/numerics/parallel.h"
#include "library/gemm_rules.h"
#include "library/plan.h"
#include "library/tensor_rules.h"

namespace stepgemm {
namespace {

using namespace library;

int compile_all(const std::vector<Problem>& problems, const Options& options,
                const Variant& variant, const Target& target) {
  require_sm_count(options);
  std::vector<const Kernel*> kernels(problems.size());
  parallel_for(std::ssize(problems), [&](int64_t i) {
    const Problem& problem = problems[i];
    if (problem.operation > Problem::Operation::kPrefixSum) {
      refuse("a problem", "an operation", "another number");
    }
    if (problem.groups < 1 || problem.groups > INT32_MAX) {
      refuse("a problem's groups", "1 or more, in 32 bits", std::to_string(problem.groups));
    }
    const std::optional<Gemm> gemm =
        as_bad_argument([&] { return describe(problem, options, variant); });
    if (gemm) kernels[i] = plan_gemm(*gemm, options, target).kernel.get();
  });
  std::set<const Kernel*> distinct(kernels.begin(), kernels.end());
  distinct.erase(nullptr);
  return static_cast<int>(distinct.size());
}

Target warm_up_target(const Options& options, int card_sms) {
  if (options.device == kEmulator) return {&emulator_backend()};
  const Target card = card_sms == 0 ? find_card_target(options) : Target();
  if (card.backend == nullptr)
    return {&compiling_backend(card_sms != 0 ? card_sms : kUsualSmCount)};
  return {&compiling_backend(card.backend->sm_count()), card.context_sms};
}

}  // namespace

int warm_up(const std::vector<Problem>& problems, const Options& options) {
  return warm_up(problems, options, 0, {});
}

int warm_up(const std::vector<Problem>& problems, const Options& options, int card_sms) {
  if (card_sms < 1) refuse("card_sms", "1 or more", std::to_string(card_sms));
  return warm_up(problems, options, card_sms, {});
}

int warm_up(const std::vector<Problem>& problems, const Options& options, int card_sms,
            const Variant& variant) {
  if (card_sms < 0) refuse("card_sms", "0 or more", std::to_string(card_sms));
  return compile_all(problems, options, variant, warm_up_target(options, card_sms));
}

}  // namespace stepgemm
