// FFMA interleaving: decides where a warp that promotes lets another warp take its turn.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sass_tools/instruction.h"

namespace sass {

// Patched cubins are cached under this number. Raise it with any change to what the patch does.
constexpr int kPatchVersion = 1;

// A pattern N above 0 yields on every Nth FFMA of a promotion. The others:
constexpr int kNeverYield = 0;
constexpr int kAsCompiled = -1;

// The FFMAs of one promotion, as indices into the code. Other instructions may lie between them.
using Run = std::vector<size_t>;

std::vector<Run> promotion_runs(std::span<const Instruction> code);

// Whether the next instruction may take the operand in `slot` from the cache that this one fills.
bool may_reuse(const Instruction& ffma, const Instruction& next, int slot);

void interleave(std::span<Instruction> code, int pattern);

// A copy of the cubin with every function patched. Throws Error.
std::string interleave(std::string_view cubin, int pattern);

}  // namespace sass
