// What warm_up leaves in the cache, and what a warm call does not do.
#include <cstdlib>

#include "common/runtime/nvrtc_compiler.h"
#include "tests/library/tensors.h"
#include "tests/runtime/scratch.h"

namespace {

constinit thread_local int allocations = 0;

}  // namespace

[[gnu::noinline]] void* operator new(size_t bytes) {
  ++allocations;
  if (void* const memory = std::malloc(std::max<size_t>(bytes, 1))) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*bytes*/) noexcept {
  std::free(memory);
}

namespace stepgemm {
namespace {

using enum Type;

class WarmUp : public Scratch {
 protected:
  void SetUp() override {
    Scratch::SetUp();
    if (!have_nvrtc()) GTEST_SKIP() << "there is no NVRTC";
  }
};

TEST_F(WarmUp, compiles_each_operation_without_a_card) {
  using enum Problem::Operation;
  std::vector<Problem> problems = {{.m = 4, .n = 24, .k = 128, .input = kBf16}};
  for (const auto operation :
       {kGemm, kBatched, kContiguous, kMasked, kWeightGradient, kGroupedWeightGradient}) {
    problems.push_back({.m = 4, .n = 24, .k = 128, .operation = operation, .groups = 2});
  }
  // A batch is masked groups, and a weight gradient is one group.
  EXPECT_EQ(warm_up(problems), 5);
  EXPECT_EQ(cached_cubins(), 5);
}

TEST_F(WarmUp, a_later_call_with_gaps_finds_its_kernel) {
  const Options options = {.device = kCompileOnly, .bias = {nullptr, kBf16, {40}}};
  ASSERT_EQ(warm_up({{.m = 6, .n = 40, .k = 256}}, options), 1);
  gemm({{nullptr, kE4m3, {5, 256}, {512, 1}}, {nullptr, kFp32, {5, 2}, {1, 64}}},
       {{nullptr, kE4m3, {40, 256}}, {nullptr, kFp32, {1, 2}}}, {nullptr, kBf16, {5, 40}, {80, 1}},
       options);
  EXPECT_EQ(cached_cubins(), 1);
}

TEST_F(WarmUp, a_dimension_that_is_not_compiled_in_brings_no_new_kernel) {
  const std::vector<Problem> problems = {{.m = 8, .n = 48, .k = 272}, {.m = 8, .n = 56, .k = 288}};
  EXPECT_EQ(warm_up(problems, {.compiled_dims = ""}), 1);
  EXPECT_EQ(warm_up(problems, {.compiled_dims = "k"}), 2);
}

TEST_F(WarmUp, refuses_a_bad_shape) {
  EXPECT_THAT([] { warm_up({{.m = 8, .n = 48, .k = 100}}); }, is_refused("K must be a positive"));
  EXPECT_THAT([] { warm_up({{.m = -1, .n = 48, .k = 128}}); }, is_refused("M must be at least"));
  EXPECT_THAT([] { warm_up({{.m = 8, .n = 48, .k = 128, .input = kFp32}}); },
              is_refused("A: expected E4M3 or BF16"));
  EXPECT_THAT([] { warm_up({}, {}, 0); }, is_refused("card_sms: expected 1 or more"));
}

// The emulator allocates its whole machine for each launch, so without a card this goes only as far
// as the plan.
class WarmCall : public OnDevice {};

TEST_P(WarmCall, allocates_nothing) {
  if (GetParam() == DeviceKind::kEmulator) {
    if (!have_nvrtc()) GTEST_SKIP() << "there is no NVRTC";
    options_.device = kCompileOnly;
  }
  const Tensors first = tensors_for({5, 40, 128});
  const Tensors second = tensors_for(first.operands.shape);
  const auto allocations_of = [&](const Tensors& t) {
    const int before = allocations;
    gemm(t.a, t.b, t.d, options_);
    return allocations - before;
  };
  EXPECT_GT(allocations_of(first), 0);
  EXPECT_EQ(allocations_of(second), 0);
}

INSTANTIATE_TEST_SUITE_P(On, WarmCall, testing::Values(DeviceKind::kEmulator, DeviceKind::kGpu),
                         device_name);

}  // namespace
}  // namespace stepgemm
