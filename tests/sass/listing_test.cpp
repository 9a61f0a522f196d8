#include "sass_tools/report.h"
#include "tests/sass/made_listing.h"

namespace sass {
namespace {

using testing::HasSubstr;

TEST(Listing, FindsTheInnermostLoopThatMultiplies) {
  const Listing listing = made_listing();
  const std::span<const Line> loop = listing.main_loop();
  ASSERT_EQ(loop.size(), 3);
  EXPECT_EQ(loop.front().address, 0x10);
  EXPECT_EQ(loop.back().mnemonic(), "BRA");
}

TEST(Listing, TakesTheInnermostLineOfTheKernelsOwnFile) {
  const Listing listing = made_listing();
  EXPECT_EQ(listing.cuda_file, "kernel.cu");
  const std::array<std::string_view, 3> source = {"one", "two", "three"};
  EXPECT_EQ(source_lines(listing.main_loop(), &Line::cuda_line, source), "    2  two\n");
}

TEST(Listing, RefusesADisassemblyThatStopsShort) {
  EXPECT_THAT([] { made_listing(kDisassembly.substr(0, kDisassembly.find("/*0050"))); },
              refuses("lists 5 of the 7"));
}

TEST(Listing, AnnotatesControlBits) {
  Line line = made_listing().lines[2];
  line.bits.words[1] = 0x025ac60000000065;
  EXPECT_THAT(annotate({&line, 1}),
              HasSubstr("     20     3     Y 025        3    5     2     2  FFMA R101"));
}

TEST(Listing, ComparesHintsOrElseCounts) {
  const std::vector<Line> lines = made_listing().lines;
  std::vector<Line> other = lines;
  EXPECT_THAT(compare(lines, other), HasSubstr("bit for bit"));
  other[2].bits.set(kKeepWarp, 0);
  EXPECT_THAT(compare(lines, other), HasSubstr("in 1 of 7 instructions"));
  other[2].bits.set(kStall, 2);
  EXPECT_THAT(compare(lines, other), HasSubstr("The mnemonics are the same"));
  other.pop_back();
  EXPECT_THAT(compare(lines, other), testing::ContainsRegex("BRA +3 +2\n"));
}

}  // namespace
}  // namespace sass
