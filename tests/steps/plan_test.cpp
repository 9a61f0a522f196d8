// What a plan describes, how it is bound, and what release 0.1.0 was promised about it.
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <cstring>

#include "bench/check/verify.h"
#include "common/emulator/tensor_map.h"
#include "common/runtime/emulator_device.h"
#include "common/runtime/planning_device.h"
#include "common/runtime/ready_cubin.h"
#include "tests/runtime/scratch.h"
#include "tests/steps/hard_cases.h"

namespace stepgemm {
namespace {

template <typename Value>
Value value_of(const Argument& argument) {
  Value value = {};
  EXPECT_EQ(argument.size(), sizeof(value));
  std::memcpy(static_cast<void*>(&value), argument.data(),
              std::min(argument.size(), sizeof(value)));
  return value;
}

TEST(Binder, LaysOutStructsAsACompilerDoesAndServesAnyAddresses) {
  struct Padded {
    int32_t first;
    const void* address;
    int32_t last;
  };
  const MapOf map = {
      kB, {.rows = 3, .columns = 16, .row_stride = 32, .box_rows = 1, .box_columns = 16}};
  const Plan plan = {.source = {},
                     .kernel = {},
                     .parameters = parameters(5, map, Parameter{6, kD, 7}, Zeros{}, int64_t{-8}),
                     .constant_inputs = {kB}};
  const auto device = open_emulator();
  const Binder binder(*device, plan);
  for (const Buffer& buffer : {device->allocate(256), device->allocate(256)}) {
    Addresses addresses = {};
    addresses[kB] = buffer.get();
    addresses[kD] = buffer.get() + 128;
    const Launch launch = binder.launch(addresses);
    ASSERT_EQ(launch.arguments.size(), 5);
    EXPECT_EQ(value_of<int32_t>(launch.arguments[0]), 5);
    const auto tensor =
        emulator::decode_tensor_map(launch.arguments[1].data()).value_or(emulator::Tensor());
    EXPECT_EQ(std::pair(tensor.data, tensor.strides[0]), std::pair(addresses[kB], uint64_t{32}));
    const auto [first, address, last] = value_of<Padded>(launch.arguments[2]);
    EXPECT_EQ(std::tuple(first, address, last), std::tuple(6, addresses[kD], 7));
    EXPECT_EQ(value_of<const void*>(launch.arguments[3]), nullptr);
    EXPECT_EQ(value_of<int64_t>(launch.arguments[4]), -8);
    EXPECT_THAT(launch.constant_inputs, testing::ElementsAre(addresses[kB]));
  }
}

TEST(Release, StepsTakeTheirExtentsEitherWay) {
  const auto device = open_emulator({.sm_count = 2});
  for (const char* name : {"13:kM=70", "13:kN=0", "13:kK=0,kConsumerRegisters=224", "16:kM=0"}) {
    const CheckResult check =
        verify(*device, parse_contender(name), scaled_data({70, 24, 144}, Recipe::kBlock));
    EXPECT_TRUE(check.passed()) << name << "\n" << describe_failure(check);
  }
}

// What `stepgemm sass STEP --shape 256x512x1024 --out FILE` wrote into its cubins.
struct ReleasedCubin {
  const char* contender;
  std::string constants;
  std::string exports;
  std::vector<size_t> parameter_bytes;
};

// It stands in for one of those.
class ReleasedKernel final : public Kernel, public PlanningDevice {
 public:
  explicit ReleasedKernel(int count) : PlanningDevice(132), count_(count) {}

  std::shared_ptr<const Kernel> compile(const KernelSource& /*source*/) override {
    return std::make_shared<ReleasedKernel>(count_);
  }
  [[nodiscard]] int exported(const std::string& /*expression*/) const override { return 1; }
  [[nodiscard]] int parameter_count() const override { return count_; }

 private:
  int count_;
};

using ReleasedCubins = Scratch;

TEST_F(ReleasedCubins, StillMatchTheirPlansThoughTheSelectorHasChanged) {
  if (!have_nvrtc()) GTEST_SKIP() << "NVRTC is not installed";
  const Shape shape = {256, 512, 1024};
  const std::string tile = "kBandTiles=64,kBlockM=64,kBlockN=16,kClusterBlocks=2,";
  const std::string fp8 = tile + "kK=1024,kN=512,kStages=12,kStagingColumns=16";
  const std::string box = "kWarpRows,StagingTile<kWgmmaN>::kBoxColumns";
  const std::string paired = "kClusterBlocks," + box;
  const std::vector<size_t> dense = {128, 128, 128, 8, 128, 12, 24};
  const std::vector<size_t> grouped = {128, 128, 128, 8, 128, 12, 24, 8, 4};
  const std::vector<ReleasedCubin> cubins = {
      {"13", fp8, paired, dense},
      {"13:kN=0,kK=0", tile + "kK=0,kN=0,kStages=12,kStagingColumns=16", paired, dense},
      {"14", fp8, paired, grouped},
      {"15", fp8, paired, grouped},
      {"16", fp8, paired, dense},
      {"17",
       "kBlockM=32,kK=1024,kN=512,kSplit=2,kStages=8",
       "kSplit,kDependentLaunch,kConstantWeights",
       {128, 128, 128, 8, 12, 24}},
      {"18",
       "kBandTiles=32,kBlockM=64,kBlockN=32,kClusterBlocks=2,kK=1024,kN=512,kSendInterval=8,"
       "kStages=8,kStagingBoxes=1",
       "kClusterBlocks,kWarpRows,kBoxColumns",
       {128, 128, 128, 128, 128, 12, 8, 4}},
      {"19",
       tile + "kK=1024,kLayout=0,kLoadedRows=64,kN=512,kStages=16,kStagingColumns=16",
       "kClusterBlocks,kLoadedRows," + box,
       {128, 128, 128, 12, 24, 8, 4}}};
  for (const auto& [name, constants, exports, parameter_bytes] : cubins) {
    Contender contender = parse_contender(name);
    Contender as_released = contender;
    as_released.pin(constants);
    PlanningDevice compiler(132);
    contender.use_kernel(
        write("ready.cubin", planned_cubin(as_released.plan(compiler, shape)).bytes));
    ReleasedKernel device(std::ssize(parameter_bytes));
    const Plan plan = contender.plan(device, shape);
    EXPECT_EQ(plan.source.file, path("ready.cubin")) << name;
    EXPECT_THAT(settings_definition(plan.source),
                testing::HasSubstr(fmt::format("\"{} (v1: gemm exports kStages,{},kBlockM,kBlockN,"
                                               "kBlockK,kThreads,sizeof(SharedStorage))\"",
                                               constants, exports)));
    std::vector<size_t> given;
    for (const Argument& argument : Binder(device, plan).launch({}).arguments) {
      given.push_back(argument.size());
    }
    EXPECT_EQ(given, parameter_bytes) << name;
  }
}

}  // namespace
}  // namespace stepgemm
