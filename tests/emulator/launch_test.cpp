// What the emulator refuses before a kernel runs, and when it gives up on one.
#include <functional>

#include "tests/emulator/small_kernel.h"

namespace stepgemm {
namespace {

using Launching = SmallKernel;

TEST_F(Launching, RefusesBlocksThatDoNotFillTheirClusters) {
  Launch launch = plan("turns");
  launch.arguments = arguments(upload<int>({0}));
  launch.blocks = 3;
  launch.cluster_blocks = 2;
  EXPECT_THAT([&] { device_->launch(launch); }, faults_with("launch over the card's limits"));
}

TEST_F(Launching, RefusesOtherParametersThanTheKernelHas) {
  Launch launch = plan("turns");
  launch.arguments = arguments(1);
  EXPECT_THAT([&] { device_->launch(launch); }, faults_with("wrong parameters"));
}

TEST_F(Launching, RefusesTensorMapsThatTheDriverWould) {
  const uint8_t* matrix = upload(std::vector<uint8_t>(256));
  const TensorMapSpec valid = {.data = matrix,
                               .rows = 2,
                               .columns = 64,
                               .row_stride = 64,
                               .box_rows = 256,
                               .box_columns = 64,
                               .swizzle_bytes = 64};
  EXPECT_NO_THROW(device_->tensor_map(valid));
  const std::vector<std::function<void(TensorMapSpec&)>> changes = {
      [&](TensorMapSpec& spec) { spec.data = matrix + 8; },
      [](TensorMapSpec& spec) { spec.rows = 0; },
      [](TensorMapSpec& spec) { spec.row_stride = 72; },
      [](TensorMapSpec& spec) { spec.box_rows = 257; },
      [](TensorMapSpec& spec) { spec.box_columns = 24; },
      [](TensorMapSpec& spec) { spec.swizzle_bytes = 32; },
      [](TensorMapSpec& spec) { spec.swizzle_bytes = 256; },
  };
  for (const auto& change : changes) {
    TensorMapSpec spec = valid;
    change(spec);
    EXPECT_THAT([&] { device_->tensor_map(spec); }, faults_with("invalid tensor map"));
  }
}

TEST_F(Launching, LendsOverlappingMemoryOnlyWhileItIsBorrowed) {
  std::vector<int> counts(4);
  Launch launch = plan("slow_walk", {{"kStride", 1}});
  launch.arguments = arguments(counts.data(), 4);
  const Buffer front = device_->borrow(counts.data(), 3 * sizeof(int), Permission::kReadAndWrite);
  Buffer back = device_->borrow(&counts[1], 3 * sizeof(int), Permission::kReadAndWrite);
  device_->launch(launch);
  EXPECT_THAT(counts, testing::Each(testing::Gt(0)));
  back.reset();
  EXPECT_THAT([&] { device_->launch(launch); }, faults_with("global access out of bounds"));
}

TEST_F(Launching, IsPatientOnlyWithAKernelThatGetsFurther) {
  constexpr int kSize = 400;
  device_ = open_emulator({.patience_seconds = 0.1});
  const int* counts = upload(std::vector<int>(kSize));
  const auto walk = [&](int stride) {
    Launch launch = plan("slow_walk", {{"kStride", stride}});
    launch.arguments = arguments(counts, kSize);
    return run(launch, counts, kSize);
  };
  EXPECT_THAT(walk(1), testing::Each(testing::Gt(0)));
  EXPECT_THAT([&] { walk(0); }, faults_with("endless loop"));
}

}  // namespace
}  // namespace stepgemm
