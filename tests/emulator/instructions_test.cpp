// Small kernels for the instructions that the early steps do not use. The correct ones also run on
// a card, which shows that both bodies of each wrapper mean the same.
#include <numeric>

#include "common/numerics/formats.h"
#include "common/runtime/gpu_device.h"
#include "tests/emulator/small_kernel.h"

namespace stepgemm {
namespace {

std::vector<float> counting(size_t count, float first) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

// Each member runs one kernel, and checks its result.
class Instructions : public SmallKernel {
 protected:
  void take_turns(const Constants& constants = {}) {
    Launch launch = plan("turns", constants);
    const int* result = upload<int>({0});
    launch.arguments = arguments(result);
    EXPECT_EQ(run(launch, result, 1).front(), 121212);
  }

  void use_builtins(const Constants& constants = {}) {
    constexpr int kResults = 9;
    Launch launch = plan("builtins", constants);
    const int threads = launch.threads;
    std::vector<int> expected(kResults * threads);
    for (int t = 0; t < threads; ++t) {
      const std::array<int, kResults> column = {threads - 1 - t,
                                                (t + threads - 1) % threads,
                                                threads / 2,
                                                t / 8 * 8 + 3,
                                                t % 32 < 2 ? t : t - 2,
                                                t % 16 < 12 ? t + 4 : t,
                                                t ^ 5,
                                                8,
                                                2 * (t + 1)};
      for (int i = 0; i < kResults; ++i) expected[i * threads + t] = column.at(i);
    }
    const int* results = upload(std::vector<int>(expected.size()));
    launch.arguments = arguments(results);
    EXPECT_EQ(run(launch, results, expected.size()), expected);
  }

  void add_weights(const Constants& constants = {}, bool weights_are_constant = true) {
    Launch launch = plan("dependent", constants);
    const int count = launch.threads;
    const auto map = [&](const float* row) {
      return device_->tensor_map({.data = row,
                                  .element = Element::kFp32,
                                  .rows = 1,
                                  .columns = count,
                                  .row_stride = count,
                                  .box_rows = 1,
                                  .box_columns = count});
    };
    const float* weights = upload(counting(count, 0));
    const float* input = upload(std::vector<float>(count, 1));
    const float* output = upload(std::vector<float>(count));
    launch.arguments = arguments(map(weights), map(input), input, output);
    launch.dependent = true;
    if (weights_are_constant) launch.constant_inputs = {weights};
    EXPECT_EQ(run(launch, output, count), counting(count, 1));
  }

  void sum_over_clusters(int cluster_blocks, Constants constants = {}) {
    constants["kClusterBlocks"] = cluster_blocks;
    Launch launch = plan("cluster_sum", constants);
    launch.cluster_blocks = cluster_blocks;
    launch.blocks = 2 * cluster_blocks;
    const size_t part = 4 * launch.threads;
    const std::vector<float> input = counting(launch.blocks * part, 0);
    std::vector<float> expected(input.size());
    for (size_t i = 0; i < input.size(); ++i) {
      const size_t cluster_start = i - i % (cluster_blocks * part);
      for (int rank = 0; rank < cluster_blocks; ++rank) {
        expected[i] += input[cluster_start + rank * part + i % part];
      }
    }
    const float* output = upload(std::vector<float>(input.size()));
    launch.arguments = arguments(upload(input), output);
    EXPECT_EQ(run(launch, output, input.size()), expected);
  }

  void multiply_halves(const Constants& constants = {}) {
    constexpr int kSide = 128;  // A's rows, and K
    constexpr int kColumns = 16;
    Launch launch = plan("overlap", constants);
    // Small integers, whose sums the tensor cores hold exactly.
    const auto value = [](int row, int k) { return static_cast<float>((row * k + row) % 131 % 5); };
    const auto operand = [&](int first_row, int rows) {
      std::vector<uint8_t> bits(rows * kSide);
      for (int i = 0; i < rows * kSide; ++i) {
        bits[i] = float_to_e4m3(value(first_row + i / kSide, i % kSide));
      }
      return device_->tensor_map(
          {upload(bits), Element::kE4m3, rows, kSide, kSide, rows, kSide, kSide});
    };
    std::vector<uint16_t> expected(kSide * kColumns);
    for (int i = 0; i < kSide * kColumns; ++i) {
      float sum = 0;
      for (int k = 0; k < kSide; ++k)
        sum += value(i / kColumns, k) * value(kSide + i % kColumns, k);
      expected[i] = float_to_bf16(sum);
    }
    const uint16_t* d = upload(std::vector<uint16_t>(expected.size()));
    const TensorMap d_map =
        device_->tensor_map({d, Element::kBf16, kSide, kColumns, kColumns, kSide / 2, kColumns});
    launch.arguments = arguments(operand(0, kSide), operand(kSide, kColumns), d_map);
    EXPECT_EQ(run(launch, d, expected.size()), expected);
  }
};

// The parameter is a schedule of the emulator, or kOnGpu.
constexpr int kOnGpu = -1;

class CorrectKernel : public Instructions, public testing::WithParamInterface<int> {
  void SetUp() override {
    if (GetParam() != kOnGpu) {
      device_ = open_emulator({.schedule = static_cast<uint64_t>(GetParam())});
    } else if (const auto reason = why_no_gpu()) {
      GTEST_SKIP() << *reason;
    } else {
      device_ = open_gpu(0);
    }
  }
};

INSTANTIATE_TEST_SUITE_P(Emulator, CorrectKernel, testing::Range(0, 4));
INSTANTIATE_TEST_SUITE_P(Gpu, CorrectKernel, testing::Values(kOnGpu));

TEST_P(CorrectKernel, TakesTurnsThroughNamedBarriers) { take_turns(); }

TEST_P(CorrectKernel, UsesSharedVariablesShufflesAtomicsAndMath) { use_builtins(); }

TEST_P(CorrectKernel, ReadsConstantWeightsBeforeItsDependencyWait) {
  add_weights({{"kBarrierAfterWait", 0}});
}

TEST_P(CorrectKernel, LetsOneThreadWaitForTheWholeBlock) { add_weights({{"kWaitingThreads", 1}}); }

TEST_P(CorrectKernel, SumsOverClustersWithStAsync) {
  for (const int blocks : {2, 3, 8}) sum_over_clusters(blocks);
}

TEST_P(CorrectKernel, StoresAResultWhileAnotherWgmmaRuns) { multiply_halves(); }

using FaultyKernel = Instructions;

TEST_F(FaultyKernel, SkipsItsTurn) {
  EXPECT_THAT([&] { take_turns({{"kFirstGroupWaits", 0}}); },
              faults_with("named barrier reused too early"));
}

TEST_F(FaultyKernel, RacesOnASharedVariable) {
  EXPECT_THAT([&] { use_builtins({{"kSynchronizes", 0}}); },
              testing::AllOf(faults_with("missing barrier"),
                             testing::ThrowsMessage<KernelFault>(testing::HasSubstr("reversed"))));
}

TEST_F(FaultyKernel, LeavesANamedBarrierWaiting) {
  EXPECT_THAT([&] { take_turns({{"kLastArrival", 0}}); }, faults_with("deadlock"));
}

TEST_F(FaultyKernel, TouchesGlobalMemoryBeforeItsDependencyWait) {
  const auto is_caught = faults_with("global access before griddepcontrol.wait");
  EXPECT_THAT([&] { add_weights({{"kWritesEarly", 1}}); }, is_caught);
  EXPECT_THAT([&] { add_weights({{"kWaitingThreads", 0}}); }, is_caught);
  EXPECT_THAT([&] { add_weights({{"kWaitingThreads", 1}, {"kBarrierAfterWait", 0}}); }, is_caught);
  EXPECT_THAT([&] { add_weights({}, false); }, is_caught);
}

TEST_F(FaultyKernel, SendsToABlockThatMayNotHaveStarted) {
  EXPECT_THAT([&] { sum_over_clusters(2, {{"kSyncsFirst", 0}}); },
              faults_with("uninitialized mbarrier"));
}

TEST_F(FaultyKernel, MiscountsTheBytesOfStAsync) {
  EXPECT_THAT([&] { sum_over_clusters(2, {{"kExtraBytes", -16}}); },
              faults_with("wrong expect_tx count"));
  EXPECT_THAT([&] { sum_over_clusters(2, {{"kExtraBytes", 16}}); },
              faults_with("deadlock: wrong expect_tx count"));
}

TEST_F(FaultyKernel, ReadsBeforeStAsyncHasLanded) {
  EXPECT_THAT([&] { sum_over_clusters(2, {{"kWaits", 0}}); },
              faults_with("read before the load completed"));
}

TEST_F(FaultyKernel, HasTooLargeOrTooSmallACluster) {
  EXPECT_THAT([&] { sum_over_clusters(9); }, faults_with("launch over the card's limits"));
  EXPECT_THAT([&] { sum_over_clusters(1); }, faults_with("invalid operand"));
}

TEST_F(FaultyKernel, ReadsTheGroupThatIsStillInFlight) {
  const auto is_caught = faults_with("accumulator used before wgmma.wait_group");
  EXPECT_THAT([&] { multiply_halves({{"kHalfStoredFirst", 1}}); }, is_caught);
  EXPECT_THAT([&] { multiply_halves({{"kStillInFlight", 2}}); }, is_caught);
}

}  // namespace
}  // namespace stepgemm
