// What the library does to contexts, cards and memory, on a mock machine with two cards.
#include <stepgemm.h>
#include <sys/mman.h>

#include <cstring>
#include <stdexcept>

#include "tests/library/mock_driver.h"
#include "tests/runtime/scratch.h"

namespace stepgemm {
namespace {

using enum Type;
using mock::contexts;
using mock::primary_contexts;
using mock::state;
using testing::ElementsAre;
using testing::IsEmpty;

auto is_refused(const std::string& cause) {
  return testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(cause));
}

// A persistent kernel has a block for each SM that it may use, as there are far more tiles.
class MockCards : public Scratch {
 protected:
  static constexpr int64_t kSide = 8192;
  static constexpr int64_t kK = 64;

  void SetUp() override {
    Scratch::SetUp();
    state = {};
    contexts.clear();
  }

  // Addresses that the host cannot read, as a card's are. The driver does not know them yet.
  static void* reserve() {
    constexpr size_t kBytes = kSide * kSide * sizeof(uint16_t);
    return mmap(nullptr, kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  }

  static const void* allocate(const mock::Allocation& kind, const void* address = reserve()) {
    state.allocations[address] = kind;
    return address;
  }

  static void multiply(int card, const Options& options, const void* b = nullptr) {
    gemm({{allocate({.card = card}), kBf16, {kSide, kK}}},
         {{b != nullptr ? b : allocate({.card = card}), kBf16, {kSide, kK}}},
         {allocate({.card = card}), kBf16, {kSide, kSide}}, options);
  }

  static void expect_launch(CUcontext context) {
    ASSERT_FALSE(state.launches.empty());
    EXPECT_EQ(state.launches.back().context, context);
    EXPECT_EQ(state.launches.back().blocks, context->sm_count);
  }

  CUcontext first_ = &primary_contexts[0];
  CUcontext second_ = &primary_contexts[1];
};

TEST_F(MockCards, a_thread_without_a_context_touches_only_the_card_that_is_meant) {
  for (const int device : {1, kCurrentGpu}) {
    multiply(1, {.device = device});
    expect_launch(second_);
    EXPECT_THAT(state.touched_cards, ElementsAre(1));
    EXPECT_THAT(contexts, IsEmpty());
  }
}

TEST_F(MockCards, a_context_may_be_unbound_between_calls) {
  contexts = {first_};
  multiply(0, {});
  contexts.clear();
  multiply(0, {});
  EXPECT_EQ(state.launches.size(), 2);
  EXPECT_THAT(contexts, IsEmpty());
}

TEST_F(MockCards, a_context_on_another_card_comes_back_even_after_a_refusal) {
  CUctx_st green = {.card = 0, .sm_count = 16, .id = 10};
  contexts = {first_, &green};
  multiply(1, {.device = 1});
  expect_launch(second_);
  EXPECT_THAT([] { multiply(0, {.device = 1}); }, is_refused("got memory of card 0"));
  EXPECT_THAT(contexts, ElementsAre(first_, &green));
  EXPECT_THAT(state.touched_cards, ElementsAre(1));
}

TEST_F(MockCards, a_green_context_stays_current_and_limits_the_sms) {
  CUctx_st green = {.card = 0, .sm_count = 16, .id = 11};
  contexts = {&green};
  multiply(0, {});
  expect_launch(&green);
  EXPECT_THAT(contexts, ElementsAre(&green));
  multiply(0, {.sm_count = 8});
  EXPECT_EQ(state.launches.back().blocks, 8);

  green = {.card = 0, .sm_count = 24, .id = 12};  // a new one, with the handle of the old
  multiply(0, {});
  expect_launch(&green);
}

TEST_F(MockCards, a_stream_brings_its_own_context) {
  CUctx_st green = {.card = 0, .sm_count = 16, .id = 13};
  CUstream_st stream = {.context = &green};
  contexts = {first_};
  multiply(0, {.stream = &stream});
  expect_launch(&green);
  multiply(0, {});
  expect_launch(first_);

  stream.context = second_;
  EXPECT_THAT([&] { multiply(0, {.stream = &stream}); },
              is_refused("the stream: expected one of card 0, got one of card 1"));
}

TEST_F(MockCards, memory_is_taken_if_a_kernel_can_reach_it) {
  const auto with_b = [](const void* b) { return [b] { multiply(0, {.device = 0}, b); }; };
  const std::vector<uint16_t> host(kSide * kK);
  EXPECT_THAT(with_b(allocate({.card = 1})), is_refused("card 1: enable peer access"));
  EXPECT_THAT(with_b(host.data()), is_refused("B: expected memory of card 0, got host memory"));
  EXPECT_THAT(with_b(reserve()), is_refused("got an address that is not allocated"));
  EXPECT_THAT(state.launches, IsEmpty());

  with_b(allocate({.card = 1, .is_mapped_everywhere = true}))();
  with_b(allocate({.type = CU_MEMORYTYPE_HOST, .card = 1, .is_mapped_everywhere = true}))();
  state.reaches_pageable_memory = true;
  with_b(host.data())();
  EXPECT_THAT(with_b(reserve()), is_refused("not allocated"));
  EXPECT_EQ(state.launches.size(), 3);
}

TEST_F(MockCards, a_capture_takes_what_the_graph_will_allocate_but_no_host_memory) {
  CUstream_st stream = {.context = first_, .is_capturing = true};
  const std::vector<uint16_t> host(kSide * kK);
  multiply(0, {.stream = &stream}, reserve());
  expect_launch(first_);
  EXPECT_THAT([&] { multiply(0, {.stream = &stream}, host.data()); }, is_refused("host memory"));
}

TEST_F(MockCards, values_are_read_only_on_request_and_never_in_a_capture) {
  const std::vector<int32_t> counts = {3, 9};
  CUstream_st stream = {.context = first_};
  const auto call = [&](bool check_values) {
    masked_gemm({{allocate({}), kBf16, {2, 8, kK}}}, {{allocate({}), kBf16, {2, 8, kK}}},
                {allocate({}), kBf16, {2, 8, 8}}, {allocate({}, counts.data()), kInt32, {2}}, 0,
                {.stream = &stream, .check_values = check_values});
  };
  call(false);
  stream.is_capturing = true;
  call(true);
  EXPECT_EQ(state.waits, 0);
  stream.is_capturing = false;
  EXPECT_THAT([&] { call(true); }, is_refused("counts, for group 1: expected 0 to 8"));
  EXPECT_EQ(state.launches.size(), 2);
}

TEST_F(MockCards, the_padding_of_the_first_release_s_options_switches_nothing_on) {
  constexpr size_t kReleasedBytes = 112;
  constexpr size_t kPadding = offsetof(Options, batch_invariant) + sizeof(bool);
  static_assert(sizeof(Options) == kReleasedBytes);
  for (const int garbage : {0x01, 0xFF}) {
    Options options;
    std::memset(reinterpret_cast<char*>(&options) + kPadding, garbage, kReleasedBytes - kPadding);
    masked_gemm({{allocate({}), kBf16, {2, 8, kK}}}, {{allocate({}), kBf16, {2, 8, kK}}},
                {allocate({}), kBf16, {2, 8, 8}}, {allocate({}), kInt32, {2}}, 0, options);
  }
  EXPECT_EQ(state.waits, 0);
}

// No other test has this N, so each of these kernels is new to the process, and goes to the cache.
TEST_F(MockCards, warm_up_compiles_what_a_call_on_that_card_will_use) {
  constexpr int64_t kM = 1024;
  constexpr int64_t kN = 4096;
  const std::vector<Problem> problems = {{.m = kM, .n = kN, .k = kK, .input = kBf16}};
  const auto call_on = [&](int card) {
    gemm({{allocate({.card = card}), kBf16, {kM, kK}}},
         {{allocate({.card = card}), kBf16, {kN, kK}}}, {allocate({.card = card}), kBf16, {kM, kN}},
         {.device = card});
  };
  warm_up(problems, {.device = 1});
  contexts = {second_};
  warm_up(problems);
  contexts.clear();
  warm_up(problems, {}, second_->sm_count);
  EXPECT_THAT(state.touched_cards, IsEmpty());
  call_on(1);
  EXPECT_EQ(cached_cubins(), 1);
  call_on(0);
  EXPECT_EQ(cached_cubins(), 2) << "the shape must be one for which the cards want other kernels";

  CUctx_st green = {.card = 0, .sm_count = 16, .id = 14};
  contexts = {&green};
  warm_up(problems);
  EXPECT_EQ(cached_cubins(), 3);
  call_on(0);
  EXPECT_EQ(cached_cubins(), 3);
}

TEST_F(MockCards, a_card_that_is_not_there_is_refused) {
  EXPECT_THAT([] { multiply(0, {.device = 2}); }, is_refused("a card from 0 to 1, got 2"));
}

}  // namespace
}  // namespace stepgemm
