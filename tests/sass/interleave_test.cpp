#include "sass_tools/interleave.h"

#include <random>

#include "sass_tools/patch_check.h"
#include "tests/sass/made_cubin.h"

namespace sass {
namespace {

using Code = std::vector<Instruction>;

Code patched(Code code, int pattern) {
  interleave(code, pattern);
  return code;
}

// A letter for each FFMA: Y if it yields, else the first slot that it reuses, else a dot.
std::string hints(const Code& code) {
  std::string letters;
  for (const Instruction& bits : code) {
    if (bits[kOpcode] != kFfma) continue;
    letters += bits.yields()    ? 'Y'
               : bits.reuses(0) ? 'a'
               : bits.reuses(1) ? 'b'
               : bits.reuses(2) ? 'c'
                                : '.';
  }
  return letters;
}

Instruction with(Instruction bits, Field field, int value) {
  bits.set(field, value);
  return bits;
}

TEST(Interleave, YieldsOnEveryNthFfmaAndReusesOnTheOthers) {
  EXPECT_EQ(hints(patched(promotion(8), kAsCompiled)), "........");
  EXPECT_EQ(hints(patched(promotion(8), kNeverYield)), "bbbbbbb.");
  EXPECT_EQ(hints(patched(promotion(8), 1)), "YYYYYYYY");
  EXPECT_EQ(hints(patched(promotion(8), 2)), "YbYbYbY.");
  EXPECT_EQ(hints(patched(promotion(8), 4)), "YbbbYbb.");
  EXPECT_THAT([] { patched(promotion(8), -2); }, refuses("no pattern -2"));
}

TEST(Interleave, WorksInBothDirections) {
  const Code plain = patched(promotion(8), kNeverYield);
  EXPECT_EQ(patched(patched(plain, 2), kNeverYield), plain);
}

TEST(Interleave, CountsEachPromotionAfreshAndLeavesEarlierFfmas) {
  const Instruction one = ffma(1, 2, 3, 1);
  EXPECT_EQ(hints(patched({one, kWait, one, kNop, one, kNop, one, kWait, one}, 2)), ".Y.YY");
}

TEST(Interleave, ReusesOnlyWhereItIsSafe) {
  const auto first = [](Instruction one, Instruction next) {
    return hints(patched({kWait, one, next}, kNeverYield))[0];
  };
  const Instruction one = ffma(1, 2, 3, 4);
  const Instruction next = ffma(5, 6, 3, 7);
  EXPECT_EQ(first(one, next), 'b');
  EXPECT_EQ(first(one, ffma(5, 2, 6, 7)), 'a');
  EXPECT_EQ(first(one, ffma(5, 6, 7, 4)), 'c');
  EXPECT_EQ(first(one, ffma(5, 3, 2, 7)), '.') << "the registers change slots";
  EXPECT_EQ(first(ffma(3, 2, 3, 4), next), '.') << "it overwrites the register";
  EXPECT_EQ(first(ffma(1, 2, 3, 255), ffma(5, 6, 7, 255)), '.') << "RZ is no register";
  EXPECT_EQ(first(one, with(next, kWaitMask, 1)), '.') << "a load may write it";
  EXPECT_EQ(first(with(one, kPredicate, 0), next), '.') << "it may not run";
  EXPECT_EQ(first(one, with(next, kPredicate, 0)), '.') << "the next may not run";
  EXPECT_EQ(first(one, with(next, kOperandForm, 4)), '.') << "the next has an immediate there";
  EXPECT_EQ(first(one, with(next, kOpcode, 0x024)), '.') << "the next is no FFMA";
}

TEST(Interleave, KeepsAYieldThatTheStallNeeds) {
  for (const int stall : {0, 12, 15}) {
    const Code code = {kWait, with(with(ffma(1, 2, 3, 1), kKeepWarp, 0), kStall, stall)};
    EXPECT_EQ(patched(code, kNeverYield), code);
  }
}

// Few registers, so that operands often meet.
Code random_code(std::mt19937& random) {
  Code code;
  for (int i = 0; i < 64; ++i) {
    Instruction bits = ffma(random() % 3, random() % 3, random() % 3, random() % 3);
    bits.set(kKeepWarp, static_cast<int>(random() % 2));
    code.push_back(random() % 8 == 0 ? kWait : random() % 8 == 0 ? kNop : bits);
  }
  return code;
}

// Runs the code with a model of the reuse cache: each register holds the index of its last writer.
void expect_no_stale_operand(const Code& code) {
  std::array<size_t, 3> registers = {};
  std::array<std::optional<std::pair<int, size_t>>, kSlots> cache;
  for (size_t i = 0; i < code.size(); ++i) {
    for (int slot = 0; slot < kSlots; ++slot) {
      const int source = code[i][kSource[slot]];
      const std::pair operand(source, registers.at(source));
      EXPECT_TRUE(!cache[slot] || (code[i][kOpcode] == kFfma && cache[slot] == operand)) << i;
      cache[slot] = code[i][kReuse[slot]] != 0 ? std::optional(operand) : std::nullopt;
      EXPECT_FALSE(cache[slot] && code[i].yields()) << i;
    }
    if (code[i][kOpcode] == kFfma) registers.at(code[i][kDestination]) = i + 1;
  }
}

TEST(Interleave, IsIdempotentSafeAndChangesOnlyItsBitsInRandomCode) {
  constexpr uint64_t kHintBits = 0x1c00200000000000;
  std::mt19937 random(16);
  for (int round = 0; round < 100; ++round) {
    const Code code = random_code(random);
    const std::string cubin = made_cubin(code);
    for (const int pattern : {0, 1, 2, 3, 8}) {
      const Code result = patched(code, pattern);
      EXPECT_EQ(interleave(cubin, pattern), made_cubin(result));
      EXPECT_EQ(patched(result, pattern), result);
      EXPECT_GT(check_patch(cubin, made_cubin(result)), 0);
      expect_no_stale_operand(result);
      for (size_t i = 0; i < code.size(); ++i) {
        EXPECT_EQ(result[i].words[0], code[i].words[0]);
        EXPECT_EQ((result[i].words[1] ^ code[i].words[1]) &
                      (code[i][kOpcode] == kFfma ? ~kHintBits : UINT64_MAX),
                  0);
      }
    }
  }
}

TEST(CheckPatch, NamesEachKindOfBadPatch) {
  Code code = promotion(3);
  code[2] = with(with(code[2], kKeepWarp, 0), kStall, 12);
  const std::string cubin = made_cubin(code);
  const auto changing = [&](size_t index, Field field, int value) {
    Code changed = code;
    changed[index].set(field, value);
    return [&cubin, changed] { return check_patch(cubin, made_cubin(changed)); };
  };
  EXPECT_EQ(changing(1, kReuse[1], 1)(), 1);
  EXPECT_THAT(changing(1, kReuse[0], 1), refuses("unsafe reuse flag at gemm+0x10"));
  EXPECT_THAT(changing(2, kReuse[1], 1), refuses("unsafe reuse flag at gemm+0x20"));
  EXPECT_THAT(changing(2, kKeepWarp, 1), refuses("drops a yield"));
  EXPECT_THAT(changing(1, kStall, 2), refuses("more than yield and reuse"));
  EXPECT_THAT(changing(0, kKeepWarp, 0), refuses("outside the promotions"));
  EXPECT_THAT([&] { check_patch(cubin, cubin + ' '); }, refuses("size"));
}

}  // namespace
}  // namespace sass
