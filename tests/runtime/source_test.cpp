// The text that a compiler gets for a kernel.
#include "common/runtime/source.h"

#include "tests/runtime/scratch.h"

namespace stepgemm {
namespace {

using testing::HasSubstr;
using testing::Not;

class Source : public Scratch {
 protected:
  std::string unit(std::string_view text, const Constants& constants) {
    return translation_unit({.file = write("kernel.cu", text), .constants = constants});
  }
};

TEST_F(Source, ReplacesOnlyTheNamedConstant) {
  EXPECT_THAT(unit("// constexpr int kN = 0;\n"
                   "constexpr int kNext = 1;\n"
                   "constexpr int kN = 2;  // why\n"
                   "constexpr int kTwice = 2 * kN;\n",
                   {{"kN", -7}}),
              HasSubstr("// constexpr int kN = 0;\n"
                        "constexpr int kNext = 1;\n"
                        "constexpr int kN = -7;  // why\n"
                        "constexpr int kTwice = 2 * kN;\n"));
}

TEST_F(Source, ReplacesTheLineThatTheCompilerSees) {
  const auto with = [](const std::string& value) {
    return "/*\nconstexpr int kN = 0;\n*/\nauto text = R\"(\nconstexpr int kN = 1;\n)\";\n"
           "struct Other {\n  static constexpr int kN = 2;\n};\n"
           "#if 0\nconstexpr int kN = " +
           value + ";\n#else\nconstexpr int kN = " + value + ";\n#endif\n";
  };
  EXPECT_THAT(unit(with("3 /* ; */ + 4"), {{"kN", 9}}), HasSubstr(with("9")));
}

TEST_F(Source, TakesAnySpacingAndLineEnds) {
  EXPECT_THAT(unit("\xEF\xBB\xBF"
                   "constexpr int kA=1;\r\n\r\n  constexpr\tint  kB = 2 ;\r\n",
                   {{"kA", 3}, {"kB", 4}}),
              HasSubstr("\nconstexpr int kA= 3;\r\n\r\n  constexpr\tint  kB = 4;\r\n"));
}

TEST_F(Source, KeepsTheLineNumbersAfterALongValue) {
  EXPECT_THAT(unit("constexpr int kA =\n  1 +\n  2;\nfourth", {{"kA", 5}}),
              HasSubstr("constexpr int kA = 5\n\n;\nfourth"));
}

TEST_F(Source, ListsItsConstantsWhenOneIsMissing) {
  const auto pin = [&] { unit("constexpr int kA = 1;\nconstexpr int kB = 2;\n", {{"kC", 1}}); };
  EXPECT_THAT(pin, refuses("`constexpr int kC = ...;`. Its constants: kA, kB"));
}

TEST_F(Source, RefusesAValueThatWouldWrap) {
  const auto pin = [&] { unit("constexpr int kA = 1;\n", {{"kA", int64_t{1} << 31}}); };
  EXPECT_THAT(pin, refuses("does not fit an int"));
}

TEST_F(Source, RefusesAMissingFileAndAFolder) {
  EXPECT_THAT([&] { translation_unit({.file = path("absent.cu")}); }, refuses("no such file"));
  EXPECT_THAT([&] { translation_unit({.file = path("")}); }, refuses("not a readable file"));
}

TEST_F(Source, FollowsIncludesBesideTheFileAndFromTheRoot) {
  write("first.h", "#include \"second.h\"\nint first;\n");
  write("second.h", "#include \"first.h\"\n  # include \"common/errors.h\"\nint second;\n");
  write("unused.h", "int unused;\n");
  const std::string text = included_text("#include \"first.h\"\n", path(""));
  EXPECT_THAT(text, HasSubstr("int first;"));
  EXPECT_THAT(text, HasSubstr("int second;"));
  EXPECT_THAT(text, HasSubstr("class InputError"));
  EXPECT_THAT(text, Not(HasSubstr("int unused;")));
}

}  // namespace
}  // namespace stepgemm
