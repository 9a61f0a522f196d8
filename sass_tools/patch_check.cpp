#include "sass_tools/patch_check.h"

#include <fmt/format.h>

#include <cstring>
#include <string>

#include "sass_tools/cubin.h"
#include "sass_tools/interleave.h"

namespace sass {
namespace {

// Empty if nothing is wrong.
std::string_view fault_of(const Instruction& before, const Instruction& after,
                          const Instruction& next) {
  if (after.without_hints() != before.without_hints()) return "changes more than yield and reuse";
  if (!after.yields() && (after[kStall] == 0 || after[kStall] > kLongestStallWithoutYield)) {
    return "drops a yield that the stall needs";
  }
  for (int slot = 0; slot < kSlots; ++slot) {
    if (after[kReuse[slot]] == 0 || (before.reuses(slot) && !after.yields())) continue;
    if (!may_reuse(after, next, slot)) return "sets an unsafe reuse flag";
  }
  return "";
}

}  // namespace

int check_patch(std::string_view original, std::string_view patched) {
  if (patched.size() != original.size()) throw Error("the patch changes the cubin's size");
  const Cubin cubin(original);
  // Each sound change is undone in this copy, so that any other change remains.
  std::string undone(patched);
  int changed = 0;
  for (const Function& function : cubin.functions()) {
    const std::vector<Instruction>& code = function.code;
    for (const Run& run : promotion_runs(code)) {
      for (const size_t i : run) {
        char* const place = &undone[function.offset + i * sizeof(Instruction)];
        Instruction after;
        std::memcpy(&after, place, sizeof(after));
        if (after == code[i]) continue;
        const Instruction next = i + 1 < code.size() ? code[i + 1] : Instruction();
        if (const std::string_view fault = fault_of(code[i], after, next); !fault.empty()) {
          throw Error(fmt::format("the patch {} at {}+{:#x}", fault, function.name,
                                  i * sizeof(Instruction)));
        }
        std::memcpy(place, &code[i], sizeof(after));
        ++changed;
      }
    }
  }
  if (undone != original) throw Error("the patch changes bytes outside the promotions' FFMAs");
  return changed;
}

}  // namespace sass
