// The selector of any_width.cu.
#pragma once

#include <array>

#include "steps/09_jit/selector.h"

namespace stepgemm {

// Each is one kernel, which also holds narrower tiles of that height.
constexpr std::array<Tiling, 7> kWidestTiles = {
    {{64, 96}, {64, 128}, {64, 256}, {128, 96}, {128, 128}, {128, 256}, {192, 192}}};

// A configuration is that of the widest tile.
extern const Step kAnyWidth;

// It serves masked groups whose counts are a guess, and has few of kernel.cu's options.
bool can_choose_width(const Gemm& gemm);

// Whether the groups could well turn out so that it beats step 15 with a fixed tile.
bool is_worth_choosing(const Gemm& gemm, const Config& widest, const Config& fixed);

}  // namespace stepgemm
