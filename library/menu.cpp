#include "library/menu.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <limits>

#include "common/runtime/memo.h"
#include "steps/options/any_width.h"
#include "steps/options/recipes.h"

namespace stepgemm::library {
namespace {

using Menu = std::vector<Choice>;

// Without scales in its stages, a recipe has kernels of its own for so few rows, because TMA is
// slow to fill the rest with zeros.
constexpr std::array<int, 2> kShortLoads = {16, 32};

size_t menu_size(const Gemm& family) {
  if (can_choose_width(family)) return kMostKernels - kWidestTiles.size();
  return kMostKernels - (loads_scales(family.recipe) ? 0 : kShortLoads.size());
}

// The steps that could serve.
std::vector<const Step*> steps_for(const Gemm& gemm) {
  if (gemm.recipe == Recipe::kBf16Gradient) return {&kBf16Gradient};
  if (gemm.recipe == Recipe::kRow) {
    const GemmOptions& options = gemm.options;
    const bool may_split =
        gemm.shape.layout == Layout::kDense && !options.leaves_sms_free && !options.batch_invariant;
    if (may_split) return {&kRowScales, &kRowScalesSplit};
    return {&kRowScales};
  }
  if (!has_scales(gemm.recipe)) return {&find_step("bf16")};
  if (adds_to_d(gemm.recipe)) return {&find_step("weight_gradient")};
  if (gemm.shape.layout == Layout::kContiguous) return {&find_step("grouped_contiguous")};
  if (gemm.shape.layout == Layout::kMasked) return {&find_step("grouped_masked")};
  // The blocks of steps 17 and 21 are not persistent, so they would spread over all SMs.
  if (gemm.options.leaves_sms_free) return {&find_step("overlap")};
  // Step 17 can do without splitting K, which is all that step 21 is for.
  if (gemm.options.batch_invariant) return {&find_step("overlap"), &find_step("decode")};
  return top_steps();
}

// With exactly three K blocks, ptxas unrolls the loop of the largest tile, and then spills.
bool spills_when_unrolled(const Gemm& gemm, const Config& config) {
  constexpr int kLargestSide = 192;
  return has_scales(gemm.recipe) && k_blocks(gemm.shape) == 3 && config.block_m == kLargestSide &&
         config.block_n == kLargestSide;
}

// The selector's own choice, free of any menu.
Choice best_of(const Gemm& gemm, const std::vector<const Step*>& steps) {
  Choice best;
  double least = std::numeric_limits<double>::infinity();
  for (const Step* step : steps) {
    std::vector<Estimate> offers = step->selector(gemm, {});
    std::erase_if(offers,
                  [&](const Estimate& offer) { return spills_when_unrolled(gemm, offer.config); });
    const auto [config, time] = fastest(offers);
    if (time >= least) continue;
    best = {step, config};
    least = time;
  }
  return best;
}

double microseconds(const Choice& choice, const Gemm& gemm) {
  // The model does not know bands or stages, but the selector knows which it wants.
  constexpr double kUnwanted = 1.02;
  const auto [config, time] = fastest(choice.step->selector(gemm, choice.config));
  return time * (config == choice.config ? 1 : kUnwanted);
}

// `gemm` with so many rows, in each group if there are groups of rows.
Gemm with_rows(Gemm gemm, int32_t rows) {
  gemm.shape.m = gemm.options.has_guessed_counts ? 2 * rows : rows;  // room to be wrong in
  if (gemm.shape.layout != Layout::kAlongK) std::ranges::fill(gemm.shape.groups, rows);
  return gemm;
}

// Multiples of 8, then ever fewer, but always every multiple of 64 up to 4096.
std::vector<Gemm> samples(const Gemm& family) {
  constexpr int32_t kFinest = 8;
  constexpr int32_t kCoarsest = 64;
  constexpr int32_t kDenseUpTo = 4096;
  constexpr int32_t kTallest = 4 * kDenseUpTo;
  std::vector<Gemm> shapes;
  for (int32_t rows = kFinest; rows <= kTallest;) {
    shapes.push_back(with_rows(family, rows));
    const auto step = static_cast<int32_t>(std::bit_floor<uint32_t>(rows / kFinest));
    rows += rows >= kDenseUpTo ? rows : std::min(step < kFinest ? kFinest : step, kCoarsest);
  }
  return shapes;
}

// The row of `slowness` that leaves the least loss beside the `chosen` ones.
size_t most_helpful(const std::vector<std::vector<double>>& slowness,
                    const std::deque<size_t>& chosen) {
  std::vector<double> so_far(slowness.front().size(), std::numeric_limits<double>::infinity());
  for (const size_t index : chosen) {
    for (size_t i = 0; i < so_far.size(); ++i) so_far[i] = std::min(so_far[i], slowness[index][i]);
  }
  // Cubed, so that one M that is served badly counts for more than several that lose a little.
  const auto loss_with = [&](const std::vector<double>& row) {
    double loss = 0;
    for (size_t i = 0; i < row.size(); ++i) loss += std::pow(std::min(so_far[i], row[i]) - 1, 3);
    return loss;
  };
  return std::ranges::min_element(slowness, {}, loss_with) - slowness.begin();
}

// Of the kernels that are the best for some M, it takes again and again the one that helps most.
Menu make_menu(const Gemm& family) {
  const std::vector<Gemm> shapes = samples(family);
  Menu candidates;
  std::vector<double> ideal;
  for (const Gemm& shape : shapes) {
    const Choice best = best_of(shape, steps_for(shape));
    ideal.push_back(microseconds(best, shape));
    if (std::ranges::count(candidates, best) == 0) candidates.push_back(best);
  }
  if (candidates.size() <= menu_size(family)) return candidates;

  // For each candidate and shape, its time over the best one's.
  std::vector<std::vector<double>> slowness;
  for (const Choice& candidate : candidates) {
    std::vector<double>& row = slowness.emplace_back();
    for (size_t i = 0; i < shapes.size(); ++i) {
      row.push_back(microseconds(candidate, shapes[i]) / ideal[i]);
    }
  }
  // An early choice may be needless once the later ones are made, so each is then made again.
  constexpr size_t kRounds = 3;
  std::deque<size_t> chosen;
  for (size_t turn = 0; turn < kRounds * menu_size(family); ++turn) {
    if (chosen.size() == menu_size(family)) chosen.pop_front();
    chosen.push_back(most_helpful(slowness, chosen));
  }
  Menu menu;
  for (const size_t index : chosen) menu.push_back(candidates[index]);
  return menu;
}

// What the shapes that share a menu have in common. An extent that is not compiled in should not
// bring new kernels with each of its values, so it counts as the next power of two.
Gemm family_of(const Gemm& gemm) {
  const auto coarse = [](int64_t extent, bool is_compiled) {
    return is_compiled ? extent : static_cast<int64_t>(std::bit_ceil<uint64_t>(extent));
  };
  Gemm family = with_rows(gemm, 0);
  family.strides = {};
  Shape& shape = family.shape;
  shape.cut_rows = 0;
  shape.n = coarse(shape.n, gemm.options.compile_n);
  shape.k = coarse(shape.k, gemm.options.compile_k);
  if (shape.layout == Layout::kAlongK) {
    std::ranges::fill(shape.groups, ceil_div(shape.k, group_count(shape)));
  }
  return family;
}

Choice best_on_menu(const Gemm& family, const Gemm& gemm) {
  static auto& menus = *new Memo<Gemm, Menu>;
  return std::ranges::min(menus.get(family, [&] { return make_menu(family); }), {},
                          [&](const Choice& offer) { return microseconds(offer, gemm); });
}

}  // namespace

Choice choose_kernel(Gemm gemm) {
  const Gemm family = family_of(gemm);
  Shape& shape = gemm.shape;
  const bool is_contiguous = shape.layout == Layout::kContiguous;
  // With few rows, most groups are empty, and the others hold a whole tile.
  if (is_contiguous) std::erase(shape.groups, 0);
  const GemmOptions& options = gemm.options;
  const bool has_own_kernel = options.compile_m && options.compile_n && options.compile_k;
  Choice choice = has_own_kernel ? best_of(gemm, steps_for(gemm)) : best_on_menu(family, gemm);
  if (can_choose_width(gemm)) {
    const Choice flexible = best_of(gemm, {&kAnyWidth});
    if (is_worth_choosing(gemm, flexible.config, choice.config)) return flexible;
  }
  if (!loads_scales(gemm.recipe)) {
    const auto* const rows = std::ranges::lower_bound(kShortLoads, shape.m);
    const bool is_short = rows != kShortLoads.end() && !is_contiguous && !options.transposed_a;
    choice.config.loaded_rows = is_short ? *rows : choice.config.block_m;
  }
  return choice;
}

}  // namespace stepgemm::library
