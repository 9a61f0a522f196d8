// However M varies, few kernels serve, and by the selector's model they are nearly the best.
#include "library/menu.h"

#include <gtest/gtest.h>

#include <cmath>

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

TEST(Menu, a_hint_does_not_get_a_tile_that_only_just_fills_its_wave) {
  const auto tiles = [](bool is_guess, int64_t rows) {
    const Shape shape = {1408, 4096, 7168, {1024}, 128, Layout::kMasked};
    const Config config =
        choose_kernel({shape, Recipe::kBlock, kWholeCard, {}, {.has_guessed_counts = is_guess}})
            .config;
    return ceil_div(rows, config.block_m) * ceil_div(shape.n, config.block_n);
  };
  EXPECT_EQ(tiles(false, 1024), 128);
  EXPECT_GT(tiles(true, 1024), kWholeCard);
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
