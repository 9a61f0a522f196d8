// Blocks that meet in global memory: the right ways raise no alarm, and the wrong ones always do.
#include <stdexcept>

#include "common/runtime/gpu_device.h"
#include "tests/emulator/small_kernel.h"

namespace stepgemm {
namespace {

using testing::HasSubstr;

// As in kernels/flags.cu.
enum Way : uint8_t { kAtomics, kTicket, kVolatileTicket, kChain, kLock, kGridBarrier, kPlain };

constexpr int kBlocks = 20;
constexpr int kTotal = kBlocks * (kBlocks + 1) / 2;

class Flags : public SmallKernel {
 protected:
  int add_up(Way way, Constants constants = {}, int blocks = kBlocks) {
    constants["kWay"] = way;
    Launch launch = plan("flags", constants);
    launch.blocks = blocks;
    total_ = upload<int>({0});
    const std::vector<int> zeros(blocks);
    launch.arguments = arguments(total_, upload(zeros), upload(zeros));
    return run(launch, total_, 1).front();
  }

  const int* total_ = nullptr;
};

class FlagsInAnyOrder : public Flags, public testing::WithParamInterface<int> {
  void SetUp() override {
    device_ = open_emulator({.schedule = static_cast<uint64_t>(GetParam())});
  }
};

INSTANTIATE_TEST_SUITE_P(Emulator, FlagsInAnyOrder, testing::Range(0, 4));

TEST_P(FlagsInAnyOrder, RaiseNoAlarm) {
  testing::internal::CaptureStderr();
  for (const Way way : {kAtomics, kTicket, kVolatileTicket, kChain, kLock, kGridBarrier}) {
    EXPECT_EQ(add_up(way), kTotal) << int{way};
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST_P(FlagsInAnyOrder, NeedTheWritersFence) {
  for (const Way way : {kTicket, kChain, kLock, kGridBarrier}) {
    EXPECT_THAT(([&] { add_up(way, {{"kWriterFences", 0}, {"kReaderFences", 0}}); }),
                faults_with("race in global memory"))
        << int{way};
  }
  EXPECT_THAT([&] { add_up(kTicket, {{"kWriterFences", 0}}); },
              faults_with("race in global memory"));
  EXPECT_THAT([&] { add_up(kVolatileTicket, {{"kWriterFences", 0}}); },
              faults_with("missing __threadfence"));
}

TEST_F(Flags, add_up_on_gpu) {
  if (const auto reason = why_no_gpu()) GTEST_SKIP() << *reason;
  device_ = open_gpu();
  for (const Way way : {kAtomics, kTicket, kVolatileTicket, kChain, kLock, kGridBarrier}) {
    EXPECT_EQ(add_up(way), kTotal) << int{way};
  }
}

TEST_F(Flags, OnlyWarnOfAReaderWithoutAFence) {
  testing::internal::CaptureStderr();
  EXPECT_EQ(add_up(kVolatileTicket, {{"kReaderFences", 0}}), kTotal);
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  testing::internal::CaptureStderr();
  EXPECT_EQ(add_up(kTicket, {{"kReaderFences", 0}}), kTotal);
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::StartsWith("Kernel warning: no fence after the flag"));
}

TEST_F(Flags, ARaceGetsTheSameWordsOnEveryRun) {
  const auto report = [&]() -> std::string {
    try {
      return std::to_string(add_up(kPlain));
    } catch (const KernelFault& fault) {
      return fault.what();
    }
  };
  const std::string first = report();
  EXPECT_THAT(first, testing::StartsWith("race in global memory, in block 1, "));
  EXPECT_THAT(first, HasSubstr("a store by block 0"));
  for (int again = 0; again < 10; ++again) EXPECT_EQ(report(), first);
}

TEST_F(Flags, BlocksThatWaitForEachOtherMustFitOnTheCard) {
  constexpr int kBlocksOfOneSm = 32;
  device_ = open_emulator({.sm_count = 1, .patience_seconds = 0.1});
  EXPECT_EQ(add_up(kChain, {}, kBlocksOfOneSm), kBlocksOfOneSm * (kBlocksOfOneSm + 1) / 2);
  EXPECT_THAT([&] { add_up(kChain, {}, kBlocksOfOneSm + 1); },
              faults_with("deadlock: waits for a flag"));
}

TEST_F(Flags, AnInterruptedLaunchLeavesMemoryAsItWas) {
  device_ = open_emulator(
      {.patience_seconds = 1e6, .while_waiting = [] { throw std::range_error("interrupted"); }});
  Launch launch = plan("slow_walk", {{"kStride", 0}});
  const int* counts = upload<int>({7});
  launch.arguments = arguments(counts, 1);
  EXPECT_THROW(device_->launch(launch), std::range_error);
  EXPECT_EQ(*counts, 7);
}

}  // namespace
}  // namespace stepgemm
