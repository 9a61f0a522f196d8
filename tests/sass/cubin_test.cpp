#include <cstddef>

#include "tests/sass/made_cubin.h"

namespace sass {
namespace {

const std::string kCubin = made_cubin(promotion(4));

template <typename Value>
std::string with(size_t offset, Value value, std::string bytes = kCubin) {
  std::memcpy(&bytes[offset], &value, sizeof(value));
  return bytes;
}

// Of the header of the section with the code.
size_t code_header(size_t field) { return kCubin.size() - 7 * sizeof(Elf64_Shdr) + field; }

auto reading(const std::string& bytes) {
  return [bytes] { return Cubin(bytes).functions().size(); };
}

TEST(Cubin, ReadsFunctionsVariablesAndPtx) {
  const Cubin cubin(kCubin);
  ASSERT_EQ(cubin.functions().size(), 1);
  const Function& gemm = cubin.functions()[0];
  EXPECT_EQ(gemm.name, "gemm");
  EXPECT_EQ(gemm.code, promotion(4));
  EXPECT_EQ(gemm.registers, 168);
  EXPECT_EQ(gemm.stack_bytes, 24);
  EXPECT_EQ(cubin.variable("word"), "word");
  EXPECT_EQ(cubin.variable("zeros"), std::string(3, '\0'));
  EXPECT_EQ(cubin.variable("absent"), std::nullopt);
  EXPECT_THAT(cubin.ptx_lines(), testing::ElementsAre("fma;", "", "ret;"));
}

TEST(Cubin, ReadsTheFlagsOfCuda12) {
  const std::string old =
      with(offsetof(Elf64_Ehdr, e_flags), 0x005a0d5a, with(EI_ABIVERSION, '\7'));
  EXPECT_EQ(reading(old)(), 1);
}

TEST(Cubin, RefusesEveryTruncation) {
  for (size_t size = SELFMAG; size < kCubin.size(); ++size) {
    EXPECT_THAT(reading(kCubin.substr(0, size)), refuses("truncated")) << size;
  }
}

TEST(Cubin, RefusesForeignFiles) {
  EXPECT_THAT(reading(""), refuses("not an ELF file"));
  EXPECT_THAT(reading(".version 9.0\n"), refuses("not an ELF file"));
  EXPECT_THAT(reading(with(offsetof(Elf64_Ehdr, e_machine), uint16_t{EM_X86_64})),
              refuses("not for a 64-bit NVIDIA GPU"));
  EXPECT_THAT(reading(with(offsetof(Elf64_Ehdr, e_flags), 0x0a006404)), refuses("sm_100"));
}

TEST(Cubin, RefusesCorruptTables) {
  const size_t offset = code_header(offsetof(Elf64_Shdr, sh_offset));
  const size_t size = code_header(offsetof(Elf64_Shdr, sh_size));
  EXPECT_THAT(reading(with(offset, uint64_t{0})), refuses("overlap"));
  EXPECT_THAT(reading(with(size, UINT64_MAX)), refuses("a section would end after"));
  EXPECT_THAT(reading(with(size, uint64_t{24})), refuses("an instruction would end after"));
  EXPECT_THAT(reading(with(code_header(0), 9999)), refuses("a name lies outside"));
  EXPECT_THAT(reading(with(offsetof(Elf64_Ehdr, e_shstrndx), uint16_t{8})), refuses("lacks"));
}

// FFMA R168, R27, R204.reuse, R168, with every control field given a value of its own.
TEST(Instruction, DecodesItsFields) {
  const Instruction bits = {{0x000000cc1ba87223, 0x0a5ae600000000a8}};
  EXPECT_EQ(bits[kOpcode], kFfma);
  EXPECT_EQ(bits[kDestination], 168);
  EXPECT_EQ(bits[kSource[0]], 27);
  EXPECT_EQ(bits[kSource[1]], 204);
  EXPECT_EQ(bits[kSource[2]], 168);
  EXPECT_EQ(bits[kStall], 3);
  EXPECT_FALSE(bits.yields());
  EXPECT_EQ(bits[kWriteBarrier], 3);
  EXPECT_EQ(bits[kReadBarrier], 5);
  EXPECT_EQ(bits[kWaitMask], 0b100101);
  EXPECT_EQ((std::array{bits.reuses(0), bits.reuses(1), bits.reuses(2)}),
            (std::array{false, true, false}));
}

}  // namespace
}  // namespace sass
