#include "cli/exercise/check_hints.h"

#include <fmt/format.h>

#include <array>
#include <vector>

#include "bench/quantize/check.h"
#include "common/runtime/emulator_device.h"
#include "common/table.h"
#include "sass_tools/interleave.h"

namespace stepgemm::exercise {
namespace {

using sass::Instruction;
using Sources = std::array<int, sass::kSlots>;

constexpr int kAlwaysYield = 1;  // the pattern that yields on every FFMA
constexpr int kFadd = 0x021;
constexpr int kSum = 24;
constexpr int kOtherSum = 25;

// Each pair is an FFMA to patch and the instruction after it.
struct Pairs {
  std::vector<Instruction> ffmas;
  std::vector<Instruction> nexts;
  std::vector<uint8_t> yields;
};

Instruction make_ffma(int destination, const Sources& sources) {
  Instruction ffma;
  ffma.set(sass::kOpcode, sass::kFfma);
  ffma.set(sass::kOperandForm, sass::kThreeRegisters);
  ffma.set(sass::kPredicate, sass::kAlways);
  ffma.set(sass::kDestination, destination);
  for (int slot = 0; slot < sass::kSlots; ++slot) ffma.set(sass::kSource[slot], sources[slot]);
  ffma.set(sass::kStall, 1);
  ffma.set(sass::kKeepWarp, 1);
  return ffma;
}

Instruction with(Instruction instruction, sass::Field field, int value) {
  instruction.set(field, value);
  return instruction;
}

// The plainest come first, so that the first wrong pair shows one rule alone.
std::vector<Instruction> variants(int destination) {
  constexpr int kScale = 4;
  constexpr int kPartial = 88;
  const Instruction plain = make_ffma(destination, {kScale, kPartial + destination, destination});
  return {plain,
          make_ffma(destination, {kPartial + destination, kScale, destination}),
          make_ffma(destination, {kScale, kPartial, kPartial + 1}),
          make_ffma(destination, {kScale, kPartial + destination, sass::kZeroRegister}),
          make_ffma(destination, {kScale, kPartial + destination, kSum}),
          with(plain, sass::kKeepWarp, 0),
          with(plain, sass::kWaitMask, 1),
          with(plain, sass::kReuse[1], 1),
          with(plain, sass::kPredicate, 0),
          with(plain, sass::kStall, 0),
          with(plain, sass::kStall, sass::kLongestStallWithoutYield),
          with(plain, sass::kStall, sass::kLongestStallWithoutYield + 1)};
}

Pairs all_pairs() {
  std::vector<Instruction> nexts = variants(kOtherSum);
  nexts.push_back(with(nexts.front(), sass::kOpcode, kFadd));
  Pairs pairs;
  for (const Instruction& ffma : variants(kSum)) {
    for (const Instruction& next : nexts) {
      for (const bool yield : {false, true}) {
        pairs.ffmas.push_back(ffma);
        pairs.nexts.push_back(next);
        pairs.yields.push_back(yield ? 1 : 0);
      }
    }
  }
  return pairs;
}

Instruction really_patched(const Instruction& ffma, const Instruction& next, bool yield) {
  std::array code = {with({}, sass::kOpcode, sass::kWarpgroup), ffma, next};
  sass::interleave(code, yield ? kAlwaysYield : sass::kNeverYield);
  return code[1];
}

// As a disassembler would write it, but with reuse flags even beside a yield.
void describe(Table& table, std::string_view title, const Instruction& instruction) {
  std::string text = fmt::format(
      "{}{} R{}", instruction[sass::kPredicate] == sass::kAlways ? "" : "@P0 ",
      instruction[sass::kOpcode] == sass::kFfma ? "FFMA" : "FADD", instruction[sass::kDestination]);
  const int slots = instruction[sass::kOpcode] == sass::kFfma ? sass::kSlots : sass::kSlots - 1;
  for (int slot = 0; slot < slots; ++slot) {
    const int source = instruction[sass::kSource[slot]];
    text += source == sass::kZeroRegister ? ", RZ" : fmt::format(", R{}", source);
    if (instruction[sass::kReuse[slot]] != 0) text += ".reuse";
  }
  table.add(
      "", title, text,
      fmt::format("stall {}{}{}", instruction[sass::kStall], instruction.yields() ? ", yields" : "",
                  instruction[sass::kWaitMask] != 0 ? ", waits for a barrier" : ""));
}

}  // namespace

std::string check_hints(const std::filesystem::path& file) {
  const Pairs pairs = all_pairs();
  // The emulator runs any C++, and names the line if it crashes or never ends.
  const auto device = open_emulator();
  const Buffer ffmas = upload_all(*device, pairs.ffmas);
  const Buffer nexts = upload_all(*device, pairs.nexts);
  const Buffer yields = upload_all(*device, pairs.yields);
  device->launch({.kernel = device->compile({.file = file, .entry = "patch_pairs"}),
                  .arguments = arguments(ffmas.get(), nexts.get(), yields.get(),
                                         static_cast<int>(pairs.ffmas.size()))});
  std::vector<Instruction> patched(pairs.ffmas.size());
  device->download(patched.data(), ffmas.get(), std::span(patched).size_bytes());

  for (size_t i = 0; i < patched.size(); ++i) {
    const bool yield = pairs.yields[i] != 0;
    const Instruction expected = really_patched(pairs.ffmas[i], pairs.nexts[i], yield);
    if (patched[i] == expected) continue;
    const bool only_hints = patched[i].without_hints() == expected.without_hints();
    Table table("<<<<");
    describe(table, "as compiled", pairs.ffmas[i]);
    describe(table, "the next", pairs.nexts[i]);
    table.add();
    describe(table, "yours", patched[i]);
    describe(table, "expected", expected);
    return fmt::format("Wrong {} from set_hints, with yield = {}.\n{}",
                       only_hints ? "hints" : "bits, outside the hints,", yield, table.take());
  }
  return "";
}

}  // namespace stepgemm::exercise
