// Compiling for Hopper, which needs no card.
#include "common/runtime/nvrtc_compiler.h"
#include "tests/runtime/fill_kernel.h"
#include "tests/runtime/scratch.h"

namespace stepgemm {
namespace {

using testing::HasSubstr;

class Nvrtc : public Scratch {
 protected:
  Cubin compile(std::string_view text, const Constants& constants = {},
                const std::vector<std::string>& exports = {}) {
    return compile_cubin({write("kernel.cu", text), constants, exports});
  }
};

TEST_F(Nvrtc, ReadsBackExportsThatFollowTheConstants) {
  const Cubin cubin = compile(kFillKernel, {{"kValue", 5}}, {"-kValue", "sizeof(SharedStorage)"});
  EXPECT_EQ(cubin.exports, (Constants{{"-kValue", -5}, {"sizeof(SharedStorage)", 20}}));
  EXPECT_EQ(cubin.warnings, "");
  EXPECT_EQ(spilled_bytes(cubin), 0);
}

// An array of zeros may have no bytes in the file.
TEST_F(Nvrtc, ReadsBackAZero) {
  EXPECT_EQ(compile(kFillKernel, {}, {"kValue - 1"}).exports, (Constants{{"kValue - 1", 0}}));
}

TEST_F(Nvrtc, HoldsArgumentsAgainstTheParameters) {
  const Cubin cubin = compile(kFillKernel);
  int* const out = nullptr;
  EXPECT_NO_THROW(check_arguments(cubin, arguments(out, 1)));
  EXPECT_THROW(check_arguments(cubin, arguments(out, int64_t{1})), KernelFault);
  EXPECT_THROW(check_arguments(cubin, arguments(out)), KernelFault);
}

TEST_F(Nvrtc, CachesACubinForEachSetOfConstants) {
  const Cubin first = compile(kFillKernel, {{"kValue", 2}});
  EXPECT_NE(compile(kFillKernel, {{"kValue", 3}}).bytes, first.bytes);
  EXPECT_EQ(compile(kFillKernel, {{"kValue", 2}}).bytes, first.bytes);
  EXPECT_EQ(cached_cubins(), 2);
}

TEST_F(Nvrtc, NoticesAnEditedHeader) {
  const std::string text = "#include \"own.cuh\"\n" + std::string(kFillKernel);
  for (const int value : {1, 2}) {
    write("own.cuh", "constexpr int kOwn = " + std::to_string(value) + ";\n");
    EXPECT_EQ(compile(text, {}, {"kOwn"}).exports.at("kOwn"), value);
  }
}

TEST_F(Nvrtc, PointsIntoTheKernelsOwnFile) {
  EXPECT_THAT([&] { compile(std::string(kFillKernel) + "int broken = unknown;\n"); },
              refuses("kernel.cu(6): error"));
}

TEST_F(Nvrtc, NamesAMissingEntryPoint) {
  EXPECT_THAT([&] { compile("__global__ void gemm() {}\n"); }, refuses("extern \"C\""));
}

TEST_F(Nvrtc, ReportsSpillsFromTheCacheToo) {
  constexpr std::string_view kSpilling = R"(
extern "C" __global__ void __launch_bounds__(1024) gemm(volatile float* data) {
  float held[128];
#pragma unroll
  for (int i = 0; i < 128; ++i) held[i] = data[i];
#pragma unroll
  for (int i = 0; i < 128; ++i) data[i] = held[127 - i];
})";
  const Cubin fresh = compile(kSpilling);
  EXPECT_GT(spilled_bytes(fresh), 0);
  EXPECT_THAT(fresh.warnings, HasSubstr("spill"));
  EXPECT_EQ(compile(kSpilling).warnings, fresh.warnings);
}

}  // namespace
}  // namespace stepgemm
