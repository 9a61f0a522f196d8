// However M varies, few kernels serve, and by the selector's model they are nearly the best.
#include "library/menu.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace stepgemm::library {
namespace {

constexpr int kWholeCard = 132;
constexpr std::array<std::array<int64_t, 2>, 5> kWeights = {
    {{4096, 7168}, {7168, 2048}, {2112, 7168}, {32768, 512}, {136, 272}}};

template <typename ShapeOf>
size_t count_kernels(Recipe recipe, const ShapeOf& shape_of, int64_t step = 1) {
  std::vector<Choice> seen;
  for (int64_t m = 1; m <= 4096; m += step) {
    const Choice choice = choose_kernel({shape_of(m), recipe, kWholeCard});
    if (std::ranges::count(seen, choice) == 0) seen.push_back(choice);
  }
  return seen.size();
}

TEST(Menu, m_from_1_to_4096_needs_at_most_24_kernels) {
  for (const auto& [n, k] : kWeights) {
    for (const Recipe recipe :
         {Recipe::kBlock, Recipe::kBf16, Recipe::kGradient, Recipe::kRow, Recipe::kBf16Gradient}) {
      EXPECT_LE(count_kernels(recipe, [&](int64_t m) { return Shape{m, n, k}; }), 24)
          << n << 'x' << k << ' ' << recipe_name(recipe);
    }
  }
}

TEST(Menu, so_do_groups) {
  for (const Layout layout : {Layout::kContiguous, Layout::kMasked}) {
    const auto shape_of = [&](int64_t m) {
      return Shape{m, 4096, 7168, std::vector(8, static_cast<int32_t>(m)), 128, layout};
    };
    for (const Recipe recipe : {Recipe::kBlock, Recipe::kBf16}) {
      EXPECT_LE(count_kernels(recipe, shape_of, 7), 24) << layout_name(layout);
    }
  }
}

TEST(Menu, the_model_finds_little_lost_to_the_selectors_free_choice) {
  for (const auto& [n, k] : kWeights) {
    double worst = 0;
    double logarithms = 0;
    int count = 0;
    for (Shape shape = {1, n, k}; shape.m <= 4096; shape.m += 1 + shape.m / 32, ++count) {
      const Gemm gemm = {shape, Recipe::kBlock, kWholeCard};
      const auto time = [&](const Step& step, const Config& pinned) {
        return fastest(step.selector(gemm, pinned)).microseconds;
      };
      const auto [step, config] = choose_kernel(gemm);
      const double slowness = time(*step, config) / time(select_step(shape, kWholeCard), {});
      worst = std::max(worst, slowness);
      logarithms += std::log(slowness);
    }
    EXPECT_LT(std::exp(logarithms / count), 1.02) << n << 'x' << k;
    EXPECT_LT(worst, 1.10) << n << 'x' << k;
  }
}

TEST(Menu, withholds_the_tile_that_would_spill_with_three_k_blocks) {
  for (const int64_t n : {192, 2112}) {
    for (int64_t m = 192; m < 40'000; m *= 2) {
      const Config config =
          choose_kernel({{m, n, 304}, Recipe::kBlock, 1, {}, {.compile_m = true}}).config;
      EXPECT_LT(config.block_m * config.block_n, 192 * 192) << m << "x" << n;
    }
  }
}

TEST(Menu, a_caller_who_keeps_sms_free_gets_a_persistent_kernel) {
  Gemm gemm = {{16, 4096, 7168}, Recipe::kBlock, 100};
  EXPECT_EQ(choose_kernel(gemm).step->name, "decode");
  gemm.options.leaves_sms_free = true;
  EXPECT_EQ(choose_kernel(gemm).step->name, "overlap");
}

Gemm with_hint(int64_t capacity, int groups, int32_t hint, GemmOptions options = {}) {
  options.has_guessed_counts = true;
  const Shape shape = {capacity, 4096, 7168, std::vector(groups, hint), 128, Layout::kMasked};
  return {shape, Recipe::kBlock, kWholeCard, {}, options};
}

TEST(Menu, the_gpu_chooses_the_tile_where_the_counts_could_change_the_waves) {
  EXPECT_EQ(choose_kernel(with_hint(1408, 1, 1024)).step->name, "any_width");
  EXPECT_EQ(choose_kernel(with_hint(768, 2, 512)).step->name, "any_width");
  EXPECT_EQ(choose_kernel(with_hint(128, 16, 96)).step->name, "grouped_masked");
  EXPECT_EQ(choose_kernel(with_hint(4096, 32, 20)).step->name, "grouped_masked");
}

TEST(Menu, or_else_a_hint_does_not_get_a_tile_that_only_just_fills_its_wave) {
  const auto [step, config] = choose_kernel(with_hint(1408, 1, 1024, {.fp32_output = true}));
  EXPECT_EQ(step->name, "grouped_masked");
  EXPECT_GT(ceil_div(1024, config.block_m) * ceil_div(4096, config.block_n), kWholeCard);
}

TEST(Menu, counts_that_are_no_guess_get_the_tile_that_just_fills_its_wave) {
  Gemm gemm = with_hint(1408, 1, 1024);
  gemm.options.has_guessed_counts = false;
  const Config config = choose_kernel(gemm).config;
  EXPECT_EQ(ceil_div(1024, config.block_m) * ceil_div(4096, config.block_n), 128);
}

TEST(Menu, all_hints_together_need_at_most_24_kernels) {
  for (const int groups : {1, 4}) {
    std::vector<Choice> seen;
    for (int32_t hint = 1; hint <= 4096; hint += 1 + hint / 32) {
      const Choice choice = choose_kernel(with_hint(4096, groups, hint));
      if (std::ranges::count(seen, choice) == 0) seen.push_back(choice);
    }
    EXPECT_LE(seen.size(), 24) << groups;
  }
}

TEST(Menu, has_a_kernel_for_any_groups_on_any_number_of_sms) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same in every run
  const auto up_to_two_to_the = [&](int bits) {
    const uint32_t most = 2U << random() % bits;
    return static_cast<int32_t>(1 + random() % most);
  };
  for (int turn = 0; turn < 240; ++turn) {
    const Layout layout = turn % 2 == 0 ? Layout::kMasked : Layout::kContiguous;
    const Recipe recipe = turn % 3 == 0 ? Recipe::kBf16 : Recipe::kBlock;
    const int32_t rows = up_to_two_to_the(12);
    const Shape shape = {rows + up_to_two_to_the(10),
                         8L * up_to_two_to_the(12),
                         16L * up_to_two_to_the(10),
                         std::vector(up_to_two_to_the(6), rows),
                         128,
                         layout};
    const GemmOptions options = {.has_guessed_counts = layout == Layout::kMasked,
                                 .transposed_b = recipe == Recipe::kBf16 && turn % 5 < 3};
    const Config config = choose_kernel({shape, recipe, up_to_two_to_the(7), {}, options}).config;
    EXPECT_GE(config.stages, 2) << "turn " << turn;
  }
}

TEST(Menu, step_21_serves_neither_such_a_caller_nor_a_batch_invariant_one) {
  const auto step = [](const GemmOptions& options) {
    return choose_kernel({{1024, 512, 7168}, Recipe::kBlock, kWholeCard, {}, options}).step->name;
  };
  EXPECT_EQ(step({}), "stream_k");
  EXPECT_EQ(step({.leaves_sms_free = true}), "overlap");
  EXPECT_NE(step({.batch_invariant = true}), "stream_k");
}

}  // namespace
}  // namespace stepgemm::library
