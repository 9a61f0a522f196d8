// A program as a user of release 0.1.0 wrote it. It is built with that release's header and with
// today's, and both run with today's library. Do not bring it up to date.
#include <stepgemm.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>

namespace {

using stepgemm::Operand;
using stepgemm::Tensor;
using stepgemm::Type;

constexpr int64_t kGroups = 2;
constexpr int64_t kM = 64;
constexpr int64_t kN = 16;
constexpr int64_t kK = 128;

int failures = 0;

void expect(bool holds, const char* what) {
  if (!holds) failures += std::printf("wrong: %s\n", what);
}

// Whether so many values are `first`, and all after them `rest`. It then clears them.
bool holds(std::vector<float>& d, int64_t count, float first, float rest = 0) {
  const auto is_near = [](float wanted) {
    return [wanted](float got) { return got >= wanted * 0.999F && got <= wanted * 1.001F; };
  };
  const bool right = std::all_of(d.begin(), d.begin() + count, is_near(first)) &&
                     std::all_of(d.begin() + count, d.end(), is_near(rest));
  std::fill(d.begin(), d.end(), 0);
  return right;
}

}  // namespace

int main() {
  stepgemm::Options options = {stepgemm::kEmulator, nullptr, 2, "nk", 64, Tensor(), false};

  // Every value is 2, so every sum over K is 4 K.
  constexpr float kSum = 4 * kK;
  const std::vector<float> twos(kGroups * kM * kK, 2);
  std::vector<uint8_t> codes(twos.size());
  std::vector<float> scales(kGroups * kM);
  const Tensor input(twos.data(), Type::kFp32, {kGroups * kM, kK});
  const Operand tall = {{codes.data(), Type::kE4m3, {kGroups * kM, kK}},
                        {scales.data(), Type::kFp32, {kGroups * kM, 1}, {1, kGroups * kM}}};
  const Operand block = {tall.values, {scales.data(), Type::kFp32, {1, 1}}};
  stepgemm::quantize_blocks(input, block, stepgemm::Rounding::kPowerOfTwo, options);
  expect(scales[0] == 1.0F / 128, "quantize_blocks");
  stepgemm::quantize_channels(input, tall, stepgemm::Rounding::kExact, options);
  expect(holds(scales, kGroups * kM, 2.0F / 448), "quantize_channels");
  stepgemm::transpose_scales({twos.data(), Type::kFp32, {kGroups * kM, 1}}, tall.scales, options);
  expect(holds(scales, kGroups * kM, 2), "transpose_scales");
  stepgemm::quantize_tokens(input, tall, stepgemm::Rounding::kExact, options);

  const auto tokens = [&](int64_t rows) {
    return Operand{{codes.data(), Type::kE4m3, {rows, kK}},
                   {scales.data(), Type::kFp32, {rows, 1}, {1, stepgemm::scale_stride(rows)}}};
  };
  const Operand b = {tokens(kN).values, block.scales};
  const Operand as = {{codes.data(), Type::kE4m3, {kGroups, kM, kK}},
                      {scales.data(), Type::kFp32, {kGroups, kM, 1}, {kM, 1, kM}}};
  const Operand bs = {{codes.data(), Type::kE4m3, {kGroups, kN, kK}},
                      {scales.data(), Type::kFp32, {kGroups, 1, 1}}};
  std::vector<float> d(kGroups * kM * kN);
  const Tensor one_d(d.data(), Type::kFp32, {kM, kN});
  const Tensor all_d(d.data(), Type::kFp32, {kGroups, kM, kN});

  stepgemm::batched_gemm(as, bs, all_d, options);
  expect(holds(d, kM * kN, kSum, kSum), "batched_gemm");
  const std::vector<int32_t> counts = {3, 0};
  stepgemm::masked_gemm(as, bs, all_d, {counts.data(), Type::kInt32, {kGroups}}, kM, options);
  expect(holds(d, 3 * kN, kSum), "masked_gemm");
  const std::vector<int32_t> row_groups(kM, 1);
  stepgemm::contiguous_gemm(tokens(kM), bs, one_d, {row_groups.data(), Type::kInt32, {kM}},
                            options);
  expect(holds(d, kM * kN, kSum), "contiguous_gemm");

  stepgemm::weight_gradient(tokens(kM), tokens(kN), one_d, options);
  const std::vector<int32_t> group_ks = {kK, 0};
  stepgemm::grouped_weight_gradient(tokens(kM), tokens(kN), all_d,
                                    {group_ks.data(), Type::kInt32, {kGroups}}, options);
  expect(holds(d, kM * kN, 2 * kSum), "both weight gradients");

  options.bias = Tensor(twos.data(), Type::kFp32, {kN});
  const stepgemm::Problem problem = {kM, kN, kK,          stepgemm::Problem::Operation::kGemm,
                                     1,  0,  Type::kE4m3, Type::kFp32};
  expect(stepgemm::warm_up({problem, problem}, options) == 1, "warm_up");
  stepgemm::gemm(tokens(kM), b, one_d, options);
  expect(holds(d, kM * kN, kSum + 2), "gemm");
  try {
    stepgemm::gemm(tokens(kM), b, all_d, options);
    expect(false, "a D with groups was taken");
  } catch (const std::invalid_argument&) {
    expect(holds(d, 0, 0), "a refused call");
  }
  expect(*stepgemm::version() != '\0', "version");
  return failures == 0 ? 0 : 1;
}
