// Damaged input is either read or refused with sass::Error. Anything else, the sanitizers report.
// For a longer run with other seeds: sass_tools_test --gtest_filter='Fuzz.*' --gtest_shuffle
// --gtest_repeat=100
#include <random>

#include "sass_tools/interleave.h"
#include "sass_tools/patch_check.h"
#include "sass_tools/report.h"
#include "tests/sass/made_listing.h"

namespace sass {
namespace {

// A vector has no byte to spare behind its last, so that a read of one too many is seen.
std::vector<char> damage(std::string_view intact, std::mt19937_64& random) {
  std::string bytes(intact);
  for (uint64_t edits = 1 + random() % 3; edits > 0 && !bytes.empty(); --edits) {
    const size_t place = random() % bytes.size();
    // Sizes and offsets that are just too large, or that wrap a sum.
    const std::array<uint64_t, 5> values = {0, random() % 16, bytes.size() - random() % 32,
                                            UINT64_MAX - random() % 64, random()};
    const size_t width = size_t{1} << random() % 4;
    const uint64_t kind = random() % 16;
    if (kind == 0) {
      bytes.resize(place);
    } else if (kind < 6) {
      bytes[place] = static_cast<char>(bytes[place] ^ 1 << random() % 8);
    } else {
      std::memcpy(&bytes[place], &values[random() % values.size()],
                  std::min(width, bytes.size() - place));
    }
  }
  return {bytes.begin(), bytes.end()};
}

template <typename Use>
void fuzz(std::string_view intact, int rounds, const Use& use) {
  std::mt19937_64 random(GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed()
                                                 : 0);
  int refused = 0;
  for (int round = 0; round < rounds; ++round) {
    const std::vector<char> bytes = damage(intact, random);
    try {
      use(std::string_view(bytes.data(), bytes.size()));
    } catch (const Error&) {
      ++refused;
    }
  }
  // Damage that is always refused, or never, would test only half of the code.
  EXPECT_GT(refused, rounds / 10);
  EXPECT_LT(refused, rounds - rounds / 10);
}

TEST(Fuzz, Cubin) {
  fuzz(made_cubin(promotion(6)), 10000, [](std::string_view bytes) {
    const Cubin cubin(bytes);
    const std::string patched = interleave(bytes, 2);
    EXPECT_NO_THROW(check_patch(bytes, patched));
    EXPECT_NO_THROW(EXPECT_EQ(interleave(patched, 2), patched));
    EXPECT_LE(cubin.ptx_lines().size(), bytes.size());
    EXPECT_LE(cubin.variable("word").value_or("").size(), size_t{1} << 20);
    EXPECT_LE(cubin.variable("zeros").value_or("").size(), size_t{1} << 20);
  });
}

TEST(Fuzz, Disassembly) {
  fuzz(kDisassembly, 2000, [](std::string_view text) {
    const Listing listing = made_listing(text);
    EXPECT_NE(summary({&listing, 1}) + annotate(listing.main_loop()), "");
  });
}

}  // namespace
}  // namespace sass
