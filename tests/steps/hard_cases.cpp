#include "tests/steps/hard_cases.h"

#include <algorithm>
#include <climits>

#include "common/numerics/formats.h"
#include "common/numerics/test_data.h"
#include "common/runtime/files.h"

namespace stepgemm {
namespace {

constexpr float kFarApart = 1000;
constexpr uint8_t kE4m3MaxBits = float_to_e4m3(kE4m3Max);
constexpr uint8_t kE4m3Fraction = (1 << kE4m3FractionBits) - 1;
constexpr uint16_t kBf16Sign = 0x8000;
constexpr uint16_t kBf16Fraction = 0x7F;
// A few hundred of its squares still fit FP32.
constexpr uint16_t kHugeBf16 = float_to_bf16(0x1p59F);

using Factor = float (*)(int64_t row, int64_t k);

float unchanged(int64_t /*row*/, int64_t /*k*/) { return 1; }

// Normal values, each multiplied by its factor before it is quantized.
Operands weighted_data(const Shape& shape, Recipe recipe, Factor of_a, Factor of_b) {
  const auto weighted = [&](Side side, Factor factor) {
    RealMatrix matrix = test_matrix(shape, side, DataKind::kNormal, 0);
    matrix.read_row = [read = matrix.read_row, factor](int64_t row, std::span<float> values) {
      read(row, values);
      for (int64_t k = 0; k < std::ssize(values); ++k) values[k] *= factor(row, k);
    };
    return matrix;
  };
  return quantize_operands(weighted(Side::kA, of_a), weighted(Side::kB, of_b), recipe);
}

Operands bands_of_a(const Shape& shape, Recipe recipe) {
  constexpr int64_t kBandRows = 64;
  const auto factor = [](int64_t row, int64_t) { return row / kBandRows % 2 == 0 ? 1 : kFarApart; };
  return weighted_data(shape, recipe, factor, unchanged);
}

Operands bands_of_b(const Shape& shape, Recipe recipe) {
  const auto factor = [](int64_t row, int64_t) {
    return row / kScaleBlock % 2 == 0 ? 1 : kFarApart;
  };
  return weighted_data(shape, recipe, unchanged, factor);
}

// Also a whole row, and a scale of exactly zero, which a checkpoint may hold.
Operands blocks_of_zeros(const Shape& shape, Recipe recipe) {
  const auto factor = [](int64_t row, int64_t k) {
    return row == 1 || (row < kScaleBlock && k < kScaleBlock) ? 0.0F : 1.0F;
  };
  Operands operands = weighted_data(shape, recipe, factor, factor);
  if (recipe == Recipe::kBlock || recipe == Recipe::kGradient) operands.b_scales.front() = 0;
  return operands;
}

// The first rows of A and B have the same signs, so their product is the largest that there is.
Operands saturated_rows(const Shape& shape, Recipe recipe) {
  Operands operands = scaled_data(shape, recipe);
  for (int64_t k = 0; k < shape.k; ++k) {
    if (recipe == Recipe::kBf16) {
      const uint16_t bits = (load_bf16(operands.a, k) & kBf16Sign) | kHugeBf16;
      store_bf16(operands.a, k, bits);
      store_bf16(operands.b, k, bits);
    } else {
      operands.a[k] = operands.b[k] = (operands.a[k] & kE4m3Sign) | kE4m3MaxBits;
    }
  }
  return operands;
}

Operands subnormals(const Shape& shape, Recipe recipe) {
  Operands operands = scaled_data(shape, recipe);
  if (recipe == Recipe::kBf16) {
    // The product of two subnormals is too small for D, so B is huge instead.
    for (int64_t i = 0; i < shape.m * shape.k; ++i) {
      store_bf16(operands.a, i, load_bf16(operands.a, i) & (kBf16Sign | kBf16Fraction));
    }
    for (int64_t i = 0; i < shape.n * shape.k; ++i) {
      store_bf16(operands.b, i,
                 (load_bf16(operands.b, i) & (kBf16Sign | kBf16Fraction)) | kHugeBf16);
    }
    return operands;
  }
  for (uint8_t& bits : operands.a) bits &= kE4m3Sign | kE4m3Fraction;
  for (uint8_t& bits : operands.b) bits &= kE4m3Sign | kE4m3Fraction;
  return operands;
}

// At the start of a row, where a load that runs past the end of the row above would meet it.
Operands one_nan(const Shape& shape, Recipe recipe) {
  Operands operands = scaled_data(shape, recipe);
  const int64_t index = shape.m / 2 * shape.k;
  if (recipe == Recipe::kBf16) {
    store_bf16(operands.a, index, kBf16Nan);
  } else {
    operands.a[index] = kE4m3Nan;
  }
  return operands;
}

Operands positive_data(const Shape& shape, Recipe recipe) {
  return test_operands(shape, recipe, DataKind::kPositive);
}

// Left alone, a selector may well avoid these.
const Pin kWidth112{.feature = "straddle.cuh", .name = "kBlockN", .value = 112};
const Pin kPairs{.feature = "tma_load_multicast", .name = "kClusterBlocks", .value = 2};

const Constants kTallPairs = {{"kBlockM", 128}, {"kBlockN", 128}, {"kClusterBlocks", 2}};
const Constants kShortPairs = {{"kBlockM", 64}, {"kBlockN", 64}, {"kClusterBlocks", 2}};
const Constants kThreeConsumers = {{"kBlockM", 192}, {"kBlockN", 192}};

HardCase grouped(Layout layout, const std::string& name, Shape shape, const Constants& constants,
                 int sms) {
  shape.layout = layout;
  return {.name = name, .shape = shape, .sms = sms, .constants = constants};
}

// So few SMs that each has several tiles.
HardCase contiguous(const std::string& name, const Shape& shape, const Constants& constants = {},
                    int sms = 4) {
  return grouped(Layout::kContiguous, "contiguous_" + name, shape, constants, sms);
}

HardCase masked(const std::string& name, const Shape& shape, const Constants& constants = {},
                int sms = 4) {
  return grouped(Layout::kMasked, "masked_" + name, shape, constants, sms);
}

HardCase along_k(const std::string& name, const Shape& shape, const Constants& constants = {},
                 int sms = 4) {
  return grouped(Layout::kAlongK, "along_k_" + name, shape, constants, sms);
}

// 128 groups of 0 to `most` rows.
Shape many_groups(int most, int64_t n, int64_t k) {
  constexpr int kGroups = 128;
  constexpr int kPrime = 37;
  Shape shape = {most, n, k};
  for (int group = 0; group < kGroups; ++group) shape.groups.push_back(group * kPrime % (most + 1));
  return shape;
}

}  // namespace

Operands scaled_data(const Shape& shape, Recipe recipe) {
  return test_operands(shape, recipe, DataKind::kScaled);
}

Contender HardCase::contender(const Step& step) const {
  Contender contender{.step = &step, .source = step.source()};
  contender.source.constants = constants;
  // The bits depend on the split, and should not change whenever the selector does.
  if (step.name == "stream_k") contender.source.constants["kSplit"] = 3;
  if (!pin) return contender;
  const std::string text = try_read_file(contender.source.file).value();
  if (text.find(pin->feature) != std::string::npos &&
      text.find("constexpr int " + pin->name + " =") != std::string::npos) {
    contender.source.constants[pin->name] = pin->value;
  }
  return contender;
}

const std::vector<HardCase>& small_cases() {
  // Cases that share a shape share their compiled kernels.
  constexpr Shape kRagged = {129, 136, 144};
  static const std::vector<HardCase> cases = {
      {"smallest", {1, 8, 16}},
      {"one_row", {1, 128, 128}},
      {"partial_scale_block", {7, 256, 576}},
      {"not_square", {64, 192, 256}},
      {"ragged_m_and_n", {200, 72, 384}},
      {"ragged_on_every_side", kRagged},
      {"narrow_n", {136, 16, 1664}},
      // Fewer tiles than SMs, and a K that no split divides evenly.
      {"few_rows_and_long_k", {5, 136, 2192}},
      {"ragged_rows_and_long_k", {100, 72, 1424}},
      {"five_k_blocks", {128, 256, 640}},
      // 9, 5, 3 and 3 tiles of 64, 128, 192 and 256 rows.
      {"odd_tiles_under_multicast", {520, 128, 256}, 4, scaled_data, kPairs},
      // With two SMs, the tallest tiles are the best choice.
      {"a_scales_far_apart", {512, 256, 512}, 2, bands_of_a},
      {"b_scales_far_apart", {256, 896, 512}, 16, bands_of_b, kWidth112},
      {"padded_a_scales", {130, 256, 256}},
      {"many_tiles_for_each_sm", {640, 640, 256}, 3},
      {"blocks_of_zeros", kRagged, 16, blocks_of_zeros},
      {"saturated_rows", kRagged, 16, saturated_rows},
      {"subnormals", kRagged, 16, subnormals},
      {"one_nan", kRagged, 16, one_nan},
      {"errors_that_never_cancel", {136, 16, 1664}, 16, positive_data},

      contiguous("padding", {256, 200, 400, {130, 0, 1, 256}}),
      contiguous("padding_in_pairs", {256, 200, 400, {130, 0, 1, 256}}, kTallPairs),
      contiguous("all_empty", {256, 200, 400, {0, 0}}, kTallPairs),
      // Of each group's four tiles, one has a peer that is all padding, and one pair has no row.
      contiguous("whole_tiles_of_padding", {256, 200, 400, {100, 7}, 512}, kTallPairs),
      contiguous("neighbours_of_different_groups", {384, 200, 400, {128, 120, 384, 9, 70}},
                 kTallPairs),
      contiguous("aligned_to_64", {256, 200, 400, {130, 0, 1, 256}, 64}, kShortPairs),
      contiguous("aligned_to_192", {256, 200, 400, {130, 0, 1, 256}, 192}, kThreeConsumers),
      contiguous("many_groups", many_groups(20, 24, 144)),

      masked("capacity_8", {8, 200, 400, {8, 3, 0, 8}}),
      masked("capacity_16", {16, 200, 400, {16, 15, 1, 16}}),
      masked("capacity_32", {32, 200, 400, {17, 32, 16, 31}}),
      masked("odd_capacity", {131, 200, 400, {131, 129, 67}}, kTallPairs),
      masked("batch", {72, 200, 400, {72, 72, 72}}),
      masked("some_empty", {8, 200, 400, {3, 0, 5, 2, 0, 1, 4, 0}}, kShortPairs),
      masked("all_empty", {8, 200, 400, {0, 0, 0, 0}}, kShortPairs),
      masked("mostly_empty", {256, 200, 400, {0, 0, 9, 0, 0, 0, 0, 256, 0, 0, 0, 0, 70, 0, 0, 0}},
             kTallPairs),
      masked("counts_out_of_range", {32, 200, 400, {33, -1, INT_MAX, INT_MIN, 5, 1000}}),
      masked("three_consumers", {400, 200, 400, {400, 60, 130}}, kThreeConsumers),
      masked("many_groups", many_groups(20, 24, 144)),

      along_k("ragged_m", {192, 200, 256, {128, 256}}, kTallPairs),
      along_k("boxes_overhang_a_group", {131, 200, 256, {256, 0, 130, 1}}, kTallPairs),
      along_k("empty_groups", {131, 200, 256, {0, 128, 0}}, kTallPairs),
      along_k("all_empty", {131, 200, 256, {0, 0}}, kTallPairs),
      along_k("two_parts", {131, 200, 256, {256, 128, 128, 256}},
              {{"kBlockM", 128}, {"kBlockN", 192}}),
      along_k("unequal_lengths", {72, 136, 2048, {1024, 2048, 512, 768}}, kTallPairs),
      along_k("many_groups", many_groups(20, 24, 144)),
  };
  return cases;
}

const std::vector<HardCase>& large_cases() {
  static const std::vector<HardCase> cases = {
      {"narrow_n", {576, 16, 7168}, 0},
      {"errors_that_never_cancel", {576, 16, 7168}, 0, positive_data},
      {"decode_one_row", {1, 7168, 2048}, 0},
      {"decode_batch", {50, 2112, 7168}, 0},
      {"nine_k_blocks", {128, 7168, 1152}, 0},
      {"odd_tiles_under_multicast", {1088, 2048, 2048}, 0, scaled_data, kPairs},
      {"more_than_2_to_the_31_outputs", {524416, 4096, 128}, 0},
      contiguous("many_groups", many_groups(200, 768, 2048), {}, 0),
      masked("many_groups", many_groups(200, 768, 2048), {}, 0),
      along_k("ragged_m", {192, 3072, 256, {128, 256}}, {}, 0),
      along_k("unequal_lengths", {2048, 2048, 2048, {1024, 2048, 512, 768}}, {}, 0),
  };
  return cases;
}

}  // namespace stepgemm
