// Launching a kernel that has Extents and an Output.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "steps/12_multicast/launch.h"
#include "steps/options/destination.h"

namespace stepgemm {

// The kernel that the library runs with this step's selector and plan. For the steps on the main
// loop, that is kernel.cu of this folder.
KernelSource library_source(const Step& step, const Shape& shape);

bool is_pinned(const Constants& pinned, const std::string& name, int value);

// Sets the constants that gemm.options ask for. It must precede `specialize`.
void pin_options(KernelSource& source, const Gemm& gemm);

// The kernel's Extents. M counts all rows of contiguous groups, and otherwise those of one group.
std::array<int, 3> extents(const Gemm& gemm);

// Throws InputError if D's stride does not fit an int.
Destination destination(const Gemm& gemm);

// What d_map takes. A kernel stores FP32 without its map of D, but the map must still be valid.
Gemm with_bf16_output(Gemm gemm);

// The options need registers, of which step 13's largest tiles have few to spare. Returns what
// `tiling` must give up for them, or nothing if ptxas would spill even so.
std::optional<Constants> room_for_options(const Tiling& tiling, const Constants& pinned);

template <typename... Values>
void add_arguments(Launch& launch, const Values&... values) {
  for (Argument& argument : arguments(values...)) launch.arguments.push_back(std::move(argument));
}

}  // namespace stepgemm
