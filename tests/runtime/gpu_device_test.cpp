// A card as a Device. Skipped without one.
#include "common/runtime/gpu_device.h"

#include <array>

#include "tests/runtime/fill_kernel.h"
#include "tests/runtime/scratch.h"

namespace stepgemm {
namespace {

class Gpu : public Scratch {
 protected:
  void SetUp() override {
    Scratch::SetUp();
    if (const auto reason = why_no_gpu()) GTEST_SKIP() << *reason;
    gpu_ = open_gpu();
  }

  std::shared_ptr<const Kernel> fill_kernel(int value) {
    return gpu_->compile({write("kernel.cu", kFillKernel), {{"kValue", value}}});
  }

  std::unique_ptr<Device> gpu_;
};

TEST_F(Gpu, RunsAKernelWithItsConstant) {
  std::array values = {1, 2, 3};
  const Buffer buffer = gpu_->allocate(sizeof(values));
  gpu_->upload(buffer.get(), values.data(), sizeof(values));
  gpu_->launch({.kernel = fill_kernel(7), .threads = 3, .arguments = arguments(buffer.get(), 2)});
  gpu_->download(values.data(), buffer.get(), sizeof(values));
  EXPECT_THAT(values, testing::ElementsAre(7, 7, 3));
}

TEST_F(Gpu, LoadsEachKernelOnce) {
  EXPECT_EQ(fill_kernel(2), fill_kernel(2));
  EXPECT_NE(fill_kernel(2), fill_kernel(3));
}

TEST_F(Gpu, WorksOnAfterItRefusedTooMuchMemory) {
  EXPECT_THAT([&] { gpu_->allocate(size_t{1} << 42); }, refuses("allocating"));
  EXPECT_NO_THROW(gpu_->synchronize());
}

TEST_F(Gpu, WorksOnAfterItRefusedTooManyThreads) {
  int* const out = nullptr;
  const Launch launch = {.kernel = fill_kernel(1), .threads = 1025, .arguments = arguments(out, 0)};
  EXPECT_THROW(gpu_->launch(launch), KernelFault);
  EXPECT_NO_THROW(gpu_->synchronize());
}

}  // namespace
}  // namespace stepgemm
