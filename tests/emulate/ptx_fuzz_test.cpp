// Damaged PTX is either loaded or refused with its line. Anything else, the sanitizers report.
// For a longer run with other seeds: ptx_fuzz_test --gtest_shuffle --gtest_repeat=100
#include <gmock/gmock.h>

#include <random>

#include "common/emulator/from_ptx/module.h"
#include "common/errors.h"
#include "common/runtime/files.h"
#include "common/text.h"

namespace emulator::from_ptx {
namespace {

std::string damage(std::string text, std::mt19937_64& random) {
  constexpr std::string_view kSeparators = " \t\n,;.[]{}()";
  const std::vector<std::string_view> odd_words =
      stepgemm::split("0 -1 4294967296 18446744073709551615 0f7FC00000 _ %tid {} [] b128 v4", ' ');
  // Of a word, a number or a register, so that much of the damage gets past the scanner.
  const auto some_word = [&] {
    const size_t begin = text.find_last_of(kSeparators, random() % text.size()) + 1;
    return std::pair(begin, std::min(text.find_first_of(kSeparators, begin), text.size()) - begin);
  };
  const auto [place, length] = some_word();
  const auto [other, other_length] = some_word();
  switch (random() % 6) {
    case 0:
      return text.erase(place, 1 + random() % 40);
    case 1:
      return text.replace(place, 1, 1, static_cast<char>(random()));
    case 2:
      return text.replace(place, length, odd_words[random() % odd_words.size()]);
    case 3:
      return text.insert(place, text.substr(other, random() % 40));
    default:
      return text.replace(place, length, text.substr(other, other_length));
  }
}

bool loads(const std::string& text) try {
  const Module module(text, "damaged.ptx");
  for (const std::string& name : module.kernel_names()) {
    EXPECT_EQ(module.kernel(name).parameter_bytes().size(),
              module.kernel(name).function().parameters.size());
  }
  return true;
} catch (const stepgemm::InputError& error) {
  EXPECT_THAT(error.what(), testing::ContainsRegex("damaged.ptx:[0-9]+"));
  return false;
}

class Fuzz : public testing::TestWithParam<const char*> {
 protected:
  const std::string intact =
      stepgemm::try_read_file(std::string(PTX_FOLDER) + "/" + GetParam() + ".ptx").value_or("");
  std::mt19937_64 random = std::mt19937_64(
      GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0);
};

TEST_P(Fuzz, GarbledText) {
  constexpr int kRounds = 50;
  ASSERT_TRUE(loads(intact));
  int refused = 0;
  for (int round = 0; round < kRounds; ++round) refused += loads(damage(intact, random)) ? 0 : 1;
  // Damage that is always refused, or never, would test only half of the code.
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, kRounds);
}

TEST_P(Fuzz, AKernelThatIsCutShortIsRefused) {
  const size_t begin = intact.rfind(".entry");
  const size_t end = intact.find("\n}", begin);
  for (int round = 0; round < 10; ++round) {
    EXPECT_FALSE(loads(intact.substr(0, begin + 1 + random() % (end - begin))));
  }
}

INSTANTIATE_TEST_SUITE_P(Ptx, Fuzz, testing::Values("ampere", "reduce", "specialized"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace emulator::from_ptx
