// The patch on the kernels that NVRTC compiles, in the cache, and on a card.
#include "bench/check/verify.h"
#include "common/files/shapes.h"
#include "common/numerics/parallel.h"
#include "common/numerics/test_data.h"
#include "common/runtime/gpu_device.h"
#include "common/runtime/planning_device.h"
#include "common/runtime/source.h"
#include "sass_tools/interleave.h"
#include "sass_tools/patch_check.h"
#include "steps/16_ffma_interleave/launch.h"
#include "steps/options/launch.h"
#include "tests/runtime/scratch.h"

namespace stepgemm {
namespace {

constexpr Shape kShape = {.m = 1000, .n = 2112, .k = 2048};
constexpr int kSms = 132;
constexpr std::array kPatterns = {0, 1, 2, 4, 8, 16};

Contender with_pattern(Contender contender, int pattern) {
  contender.source.constants[kPatternConstant] = pattern;
  return contender;
}

std::string cubin_of(const Contender& contender, const Shape& shape = kShape, int sms = kSms) {
  PlanningDevice device(sms);
  return planned_cubin(contender.plan(device, shape)).bytes;
}

class Patch : public Scratch, public testing::WithParamInterface<const char*> {};

TEST_P(Patch, ChangesOnlyHintsAndIsIdempotent) {
  const Contender plain = parse_contender(GetParam());
  const std::string original = cubin_of(plain);
  for (const int pattern : kPatterns) {
    const std::string patched = cubin_of(with_pattern(plain, pattern));
    const int changed = sass::check_patch(original, patched);
    EXPECT_TRUE(changed > 0 || pattern == 2) << "only ptxas's own pattern may change nothing";
    EXPECT_TRUE(sass::interleave(patched, pattern) == patched) << pattern;
  }
}

TEST_P(Patch, GivesTheSameBitsOnTheGpu) {
  if (const auto reason = why_no_gpu()) GTEST_SKIP() << *reason;
  const std::unique_ptr<Device> gpu = open_gpu();
  const Operands operands = test_operands(kShape, Recipe::kBlock, DataKind::kScaled);
  DeviceGemm buffers(*gpu, operands);
  const auto output = [&](const Contender& contender) {
    EXPECT_TRUE(verify(*gpu, contender, operands, buffers).passed()) << contender.label();
    return buffers.download_output();
  };
  const Contender plain = parse_contender(GetParam());
  const std::vector<uint16_t> expected = output(plain);
  for (const int pattern : kPatterns) {
    EXPECT_TRUE(output(with_pattern(plain, pattern)) == expected) << pattern;
  }
  Contender ready = with_pattern(plain, sass::kNeverYield);
  ready.use_kernel(write("ready.cubin", cubin_of(plain, kShape, gpu->sm_count())));
  EXPECT_TRUE(output(ready) == expected);
}

INSTANTIATE_TEST_SUITE_P(Tiles, Patch,
                         testing::Values("13:kBlockM=128,kBlockN=256", "13:kBlockM=128,kBlockN=112",
                                         "13:kBlockM=192,kBlockN=192"));

TEST(LibraryPatch, KeepsTheBitsOfEveryLayoutAndWidthOnTheGpu) {
  if (const auto reason = why_no_gpu()) GTEST_SKIP() << *reason;
  const std::unique_ptr<Device> gpu = open_gpu();
  std::vector<std::pair<Contender, Shape>> cases;
  const auto add = [&](const std::string& name, const char* file, const char* shape) {
    Contender contender = parse_contender(name);
    contender.use_kernel(options_kernel().replace_filename(file));
    cases.emplace_back(contender, contender.arrange(parse_shape(shape)));
  };
  for (const char* tile : {"128", "144,kParts=1", "160", "160,kParts=1", "176,kParts=1", "192",
                           "192,kParts=1", "224", "256"}) {
    const std::string pins = std::string(":kBlockM=128,kBlockN=") + tile;
    add("13" + pins, "kernel.cu", "2000x4224x1408");
    add("14" + pins + ",kLayout=1", "kernel.cu", "1000x4224x1408:1000,0,777");
    add("15" + pins + ",kLayout=2", "kernel.cu", "1000x4224x1408:1000,0,777");
    add("21" + pins + ",kSplit=2", "kernel.cu", "500x2112x2816");
  }
  // On 132 SMs, each count takes another width.
  for (const char* shape : {"1024x4096x1408:500", "1024x4096x1408:640", "1024x4096x1408:750",
                            "1024x4032x1408:890", "1024x4096x1408:1024"}) {
    add("15:kBlockM=128,kBlockN=256,kClusterBlocks=1,kWidths=5", "any_width.cu", shape);
  }
  parallel_for(std::ssize(cases), [&](int64_t index) {
    cubin_of(cases[index].first, cases[index].second, gpu->sm_count());
  });
  for (const auto& [plain, shape] : cases) {
    const Operands operands = test_operands(shape, Recipe::kBlock, DataKind::kScaled);
    DeviceGemm buffers(*gpu, operands);
    EXPECT_TRUE(verify(*gpu, plain, operands, buffers).passed()) << plain.label();
    const std::vector<uint16_t> expected = buffers.download_output();
    EXPECT_TRUE(verify(*gpu, with_pattern(plain, kYieldPeriod), operands, buffers).passed());
    EXPECT_TRUE(buffers.download_output() == expected) << plain.label();
  }
}

class Pass : public Scratch {
 protected:
  static constexpr Shape kTiny = {.m = 8, .n = 16, .k = 256};
};

TEST_F(Pass, CachesEachPatternAndCompilesOnce) {
  const std::string original = cubin_of(parse_contender("13"), kTiny);
  EXPECT_TRUE(cubin_of(parse_contender("16:kPattern=-1"), kTiny) == original);
  EXPECT_EQ(cached_cubins(), 1);
  for (const int pattern : {1, 0, 1}) {
    EXPECT_TRUE(cubin_of(with_pattern(parse_contender("16"), pattern), kTiny) ==
                sass::interleave(original, pattern));
  }
  EXPECT_EQ(cached_cubins(), 3);
  EXPECT_FALSE(cubin_of(parse_contender("16"), kTiny) == original);
}

// A device keeps its loaded kernels under this key.
TEST_F(Pass, KeepsKernelsApartThatDifferOnlyInPatternOrCubin) {
  const Contender plain = parse_contender("13");
  std::set keys = {kernel_key(plain.source)};
  for (const int pattern : kPatterns) keys.insert(kernel_key(with_pattern(plain, pattern).source));
  for (const char* name : {"a.cubin", "b.cubin"}) {
    for (const int n : {8, 16}) keys.insert(kernel_key({write(name, ""), {{"kN", n}}}));
  }
  EXPECT_EQ(keys.size(), 1 + kPatterns.size() + 4);
}

TEST_F(Pass, TakesTheReadyCubinThatFitsTheLaunch) {
  constexpr Shape kLonger = {.m = 8, .n = 16, .k = 384};
  const Contender plain = parse_contender("13");
  // Marked by a pattern, so that it cannot pass for what NVRTC would give.
  const std::string marked = cubin_of(with_pattern(plain, 1), kTiny);
  Contender ready = plain;
  ready.use_kernel(write("tiny.cubin", marked));
  EXPECT_TRUE(cubin_of(ready, kTiny) == marked);
  EXPECT_TRUE(cubin_of(with_pattern(ready, 0), kTiny) == sass::interleave(marked, 0));
  EXPECT_THAT([&] { cubin_of(ready, kLonger); }, refuses("no cubin was compiled for this launch"));

  const std::string longer = cubin_of(plain, kLonger);
  ready.use_kernel(write("longer.cubin", longer).parent_path());
  EXPECT_TRUE(cubin_of(ready, kTiny) == marked);
  EXPECT_TRUE(cubin_of(ready, kLonger) == longer);
  write("stale.cubin", cubin_of(plain, kTiny));
  EXPECT_THAT([&] { cubin_of(ready, kTiny); }, refuses("several different cubins"));
  write("stale.cubin", marked.substr(0, marked.size() - 1));
  EXPECT_THAT([&] { cubin_of(ready, kTiny); }, refuses("stale.cubin: the cubin is truncated"));
}

TEST_F(Pass, TakesTheFastestReadyTileIfNoCubinHasTheSelectorsChoice) {
  const auto ready = [&](const char* name) {
    Contender contender = parse_contender(name);
    contender.use_kernel(path(""));
    return cubin_of(contender);
  };
  const auto add = [&](const std::string& name) {
    std::string cubin = cubin_of(parse_contender(name));
    write(name + ".cubin", cubin);
    return cubin;
  };
  const std::string slow = add("13:kBlockM=64,kBlockN=16");
  const std::string better = add("13:kBlockM=64,kBlockN=64");
  const std::string earlier_step = add("12:kBlockM=64,kBlockN=32");
  add("17");
  EXPECT_TRUE(ready("13") == better);
  EXPECT_TRUE(ready("13:kBlockN=16") == slow);
  EXPECT_TRUE(ready("12") == earlier_step);
  EXPECT_THAT([&] { ready("13:kBlockN=32"); }, refuses("no cubin was compiled"));
  const std::string usual = add("13");
  EXPECT_TRUE(ready("13") == usual);
}

TEST_F(Pass, KeepsAReadyCubinsStagesThoughTheSelectorNowWantsOthers) {
  const std::string older = cubin_of(parse_contender("13:kBlockM=128,kBlockN=160,kStages=5"));
  Contender ready = parse_contender("13");
  ready.use_kernel(write("older.cubin", older));
  EXPECT_TRUE(cubin_of(ready) == older);
}

}  // namespace
}  // namespace stepgemm
