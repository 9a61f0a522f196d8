#include "sass_tools/interleave.h"

#include <fmt/format.h>

#include <cstring>

#include "sass_tools/cubin.h"

namespace sass {
namespace {

bool is_plain_ffma(const Instruction& instruction) {
  return instruction[kOpcode] == kFfma && instruction[kOperandForm] == kThreeRegisters &&
         instruction[kPredicate] == kAlways;
}

void set_hints(Instruction& ffma, const Instruction& next, bool yield) {
  if (ffma[kStall] == 0 || ffma[kStall] > kLongestStallWithoutYield) return;
  const Instruction compiled = ffma;
  ffma.set(kKeepWarp, !yield);
  for (int slot = 0; slot < kSlots; ++slot) {
    // The warp that a yield lets in overwrites the cache, so an FFMA yields or reuses, never both.
    // The compiler's own flags stay: it knows every instruction, and can look further ahead.
    ffma.set(kReuse[slot], !yield && (compiled.reuses(slot) || may_reuse(ffma, next, slot)));
  }
}

}  // namespace

// A promotion is what follows the wait for one group of wgmmas, up to the fence before the next.
std::vector<Run> promotion_runs(std::span<const Instruction> code) {
  std::vector<Run> runs;
  for (size_t i = 0; i < code.size(); ++i) {
    if (code[i][kOpcode] == kWarpgroup) runs.emplace_back();
    if (code[i][kOpcode] == kFfma && !runs.empty()) runs.back().push_back(i);
  }
  std::erase(runs, Run());
  return runs;
}

bool may_reuse(const Instruction& ffma, const Instruction& next, int slot) {
  const int source = ffma[kSource[slot]];
  return is_plain_ffma(ffma) && is_plain_ffma(next) && !ffma.yields() &&
         next[kSource[slot]] == source && source != kZeroRegister &&
         // The cache would hold the old value of a register that this FFMA writes,
         source != ffma[kDestination] &&
         // or of one that a load writes while the next FFMA waits for it.
         next[kWaitMask] == 0;
}

void interleave(std::span<Instruction> code, int pattern) {
  if (pattern < kAsCompiled) throw Error(fmt::format("there is no pattern {}", pattern));
  if (pattern == kAsCompiled) return;
  for (const Run& run : promotion_runs(code)) {
    for (size_t place = 0; place < run.size(); ++place) {
      const size_t i = run[place];
      const Instruction next = i + 1 < code.size() ? code[i + 1] : Instruction();
      set_hints(code[i], next, pattern != kNeverYield && place % pattern == 0);
    }
  }
}

std::string interleave(std::string_view cubin, int pattern) {
  const Cubin original(cubin);
  std::string patched(cubin);
  for (Function function : original.functions()) {
    interleave(function.code, pattern);
    std::memcpy(&patched[function.offset], function.code.data(),
                std::span(function.code).size_bytes());
  }
  return patched;
}

}  // namespace sass
