// Step 20's kernels against the CPU, bit for bit, on both devices.
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <regex>

#include "bench/quantize/check.h"
#include "cli/device_choice.h"
#include "common/numerics/formats.h"
#include "common/numerics/parallel.h"
#include "common/runtime/files.h"
#include "common/runtime/gpu_device.h"
#include "common/runtime/source.h"

namespace stepgemm {
namespace {

// Each band of 128 rows has a trouble of its own, so that it also reaches whole blocks.
std::vector<float> hard_input(const Cast& cast, Element type) {
  std::mt19937 random(1);
  std::vector<float> input(cast.rows * cast.columns);
  for (int64_t index = 0; index < std::ssize(input); ++index) {
    const auto bits = static_cast<uint32_t>(random());
    const uint32_t sign = bits & kFp32Sign;
    const std::array<uint32_t, 6> troubles = {
        sign,                                          // zeros
        bits & 0x807F'FFFF,                            // subnormal inputs
        (bits & 0x8FFF'FFFF) + 0x3800'0000,            // subnormal results
        bits,                                          // any size, and NaNs of every kind
        bits % 97 == 0 ? sign | kFp32Infinity : bits,  // infinities
        bits | kFp32Infinity | 0x0001'0000};           // only NaNs
    const uint32_t kept = type == Element::kBf16 ? 0xFFFF'0000 : ~0U;
    input[index] = std::bit_cast<float>(troubles.at(index / cast.columns / kScaleBlock) & kept);
  }
  return input;
}

class Quantize : public testing::TestWithParam<DeviceKind> {
 protected:
  void SetUp() override {
    if (GetParam() == DeviceKind::kGpu) {
      if (const auto reason = why_no_gpu()) GTEST_SKIP() << *reason;
    }
    device_ = open_device({.kind = GetParam()});
  }

  void expect_exact(const CastRequest& request, const std::vector<float>& input) {
    EXPECT_EQ(check_cast(*device_, request, input, upload_input(*device_, request.type, input)), "")
        << request.label() << ' ' << request.matrix();
  }

  template <typename Value>
  std::vector<Value> download(const Buffer& buffer, size_t count) {
    std::vector<Value> values(count);
    device_->download(values.data(), buffer.get(), count * sizeof(Value));
    return values;
  }

  // Runs a kernel of probes.cu, whose threads each write one Value.
  template <typename Value>
  std::vector<Value> probe(const std::string& entry, int blocks, int threads) {
    const Buffer results = device_->allocate(sizeof(Value) * blocks * threads);
    const KernelSource source = {.file = source_root() / "tests/quantize/probes.cu",
                                 .entry = entry};
    device_->launch({.kernel = device_->compile(source),
                     .blocks = blocks,
                     .threads = threads,
                     .arguments = arguments(results.get())});
    return download<Value>(results, blocks * threads);
  }

  std::unique_ptr<Device> device_;
};

TEST_P(Quantize, EveryRecipeIsExactOnRaggedAndHardInputs) {
  std::vector<CastRequest> requests;
  for (const Scaling scaling : {Scaling::kToken, Scaling::kBlock, Scaling::kChannel}) {
    for (const int bytes : {2, 4}) {
      for (const int granularity : {128, 32}) {
        for (const int power : {0, 1}) {
          requests.push_back(cast_request(
              scaling, 1, 8,
              {{"kInputBytes", bytes}, {"kGranularity", granularity}, {"kPowerOfTwo", power}}));
        }
      }
    }
  }
  parallel_for(std::ssize(requests), [&](int64_t index) {
    const CastRequest& request = requests[index];
    plan_cast(*device_, request.cast, request.type, request.source);
  });

  for (CastRequest& request : requests) {
    Cast& cast = request.cast;
    for (const auto& extents : {std::pair(1, 8), {33, 40}, {128, 128}, {157, 296}}) {
      std::tie(cast.rows, cast.columns) = extents;
      expect_exact(request, cast_input(cast, request.type, DataKind::kScaled, 0));
    }
    std::tie(cast.rows, cast.columns) = std::pair(6 * kScaleBlock, 72);
    expect_exact(request, hard_input(cast, request.type));
  }
}

TEST_P(Quantize, ALearnersKernelMayTakeNoStrideOfTheInput) {
  const std::filesystem::path copy = testing::TempDir() + "stepgemm-without-stride.cu";
  for (const Scaling scaling : {Scaling::kToken, Scaling::kBlock, Scaling::kChannel}) {
    CastRequest request = cast_request(scaling, 157, 296, {});
    const std::string text = std::regex_replace(try_read_file(request.source.file).value(),
                                                std::regex(", (int64_t )?input_stride"), "");
    ASSERT_TRUE(try_write_file(copy, text));
    request.source.file = copy;
    ASSERT_EQ(device_->compile(request.source)->parameter_count(), 7);
    expect_exact(request, cast_input(request.cast, request.type, DataKind::kScaled, 0));
  }
  std::filesystem::remove(copy);
}

TEST_P(Quantize, TheConversionIsTheCpusOnEveryBf16Value) {
  const std::vector<uint16_t> pairs = probe<uint16_t>("convert", 256, 256);
  for (int bits = 0; bits <= UINT16_MAX; ++bits) {
    ASSERT_EQ(pairs[bits] & 0xFF, float_to_e4m3(bf16_to_float(bits))) << bits;
    ASSERT_EQ(pairs[bits] >> 8, float_to_e4m3(bf16_to_float(~bits))) << bits;
  }
}

TEST_P(Quantize, TheDividerIsExactBesideEveryTieOfEveryScale) {
  int64_t corrected = 0;
  int64_t uncorrected = 0;
  for (const auto& [with, without] : probe<std::array<int, 2>>("divide", 256, 32)) {
    corrected += with;
    uncorrected += without;
  }
  EXPECT_EQ(corrected, 0);
  EXPECT_GT(uncorrected, 0);
}

TEST_P(Quantize, ScalesSurviveEveryLayout) {
  for (const PackedLayout& layout :
       {PackedLayout{1, {1}}, {70, {35}}, {33, {8, 16, 4, 6}}, {5, {0, 3, 0, 0, 5, 1, 0}}}) {
    EXPECT_EQ(check_scale_layouts(*device_, layout, 0), "") << layout.rows;
  }
}

TEST_P(Quantize, AScaleThatUe8m0CannotHoldComesBackAsNan) {
  const PackedLayout layout = {8, {1}};
  const Buffer groups = upload_all(*device_, layout.group_blocks);
  const std::vector<float> given = {0x1p-127F, 0x1p127F, 0, -1, 3, 0x1p-128F, INFINITY, NAN};
  const Buffer scales = upload_all(*device_, given);
  const Buffer words = device_->allocate(given.size() * sizeof(uint32_t));
  const auto run = [&](const Plan& plan, const Buffer& from, const Buffer& to) {
    const Addresses addresses = cast_addresses(from.get(), nullptr, to.get(), groups.get());
    device_->launch(Binder(*device_, plan).launch(addresses));
  };
  run(plan_pack_scales(*device_, layout), scales, words);
  run(plan_unpack_scales(*device_, layout), words, scales);
  const std::vector<uint32_t> codes = {0, 254, 255, 255, 255, 255, 255, 255};
  EXPECT_EQ(download<uint32_t>(words, given.size()), codes);
  EXPECT_EQ(pack_on_cpu(layout, given), codes);
  const std::vector<float> back = download<float>(scales, given.size());
  for (size_t i = 0; i < given.size(); ++i) {
    EXPECT_TRUE(i < 2 ? back[i] == given[i] : std::isnan(back[i])) << i;
  }
}

TEST_P(Quantize, TheYardsticksDoTheirWork) {
  constexpr int64_t kChunks = 1500;
  EXPECT_EQ(HotTable(*device_, kChunks * 16, 0).check(2, 1024), "");

  const auto input =
      cast_input({.rows = 1, .columns = kChunks * 4}, Element::kFp32, DataKind::kNormal, 0);
  const Buffer from = upload_all(*device_, input);
  const Buffer to = upload_all(*device_, std::vector<float>(input.size()));
  Launch copy = plan_stream(*device_, "copy", 0, kChunks);
  copy.arguments = arguments(from.get(), to.get(), kChunks);
  device_->launch(copy);
  EXPECT_EQ(download<float>(to, input.size()), input);
}

INSTANTIATE_TEST_SUITE_P(On, Quantize, testing::Values(DeviceKind::kEmulator, DeviceKind::kGpu),
                         [](const auto& info) { return std::string(to_string(info.param)); });

}  // namespace
}  // namespace stepgemm
