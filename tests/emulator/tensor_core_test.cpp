// The emulator's wgmma against single instructions that were recorded on an H100.
#include "common/emulator/tensor_core.h"

#include <gtest/gtest.h>

#include <bit>
#include <fstream>
#include <string>
#include <vector>

#include "common/runtime/source.h"

namespace emulator {
namespace {

using Rows = std::array<OperandRow, kSlabRows>;
using Slab = std::array<SlabColumn, kSlabRows>;
using Bits = std::array<std::array<uint32_t, kSlabRows>, kSlabRows>;  // by column, as a slab is

struct Recording {
  Rows a;
  Rows b;
  Bits c;
  Bits d;
};

void read(std::istream& file, Rows& rows) {
  constexpr int kHexadecimal = 16;
  for (OperandRow& row : rows) {
    std::string digits;
    file >> digits;
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = std::stoi(digits.substr(2 * i, 2), nullptr, kHexadecimal);
    }
  }
}

void read(std::istream& file, Bits& bits) {
  for (int row = 0; row < kSlabRows; ++row) {
    for (auto& column : bits) file >> std::hex >> column.at(row);
  }
}

std::vector<Recording> recordings(const std::string& format) {
  std::ifstream file(stepgemm::source_root() / "tests/emulator/wgmma_vectors.txt");
  std::vector<Recording> found;
  for (std::string line; std::getline(file, line);) {
    if (line != format) continue;
    Recording& recording = found.emplace_back();
    read(file, recording.a);
    read(file, recording.b);
    read(file, recording.c);
    read(file, recording.d);
  }
  return found;
}

void expect_recorded_bits(const std::string& format, InputFormat input) {
  const std::vector<Recording> all = recordings(format);
  ASSERT_FALSE(all.empty());
  for (size_t index = 0; index < all.size(); ++index) {
    auto d = std::bit_cast<Slab>(all[index].c);
    multiply_slab({input}, all[index].a, all[index].b, d);
    EXPECT_EQ(std::bit_cast<Bits>(d), all[index].d) << "recording " << index;
  }
}

TEST(TensorCore, GivesTheCardsBitsInE4m3) { expect_recorded_bits("e4m3", InputFormat::kE4m3); }

TEST(TensorCore, GivesTheCardsBitsInBf16) { expect_recorded_bits("bf16", InputFormat::kBf16); }

TEST(TensorCore, KeepsANanToItsRowEvenBesideZeros) {
  constexpr uint8_t kNanInput = 0xFF;
  constexpr uint32_t kNanResult = 0x7FFF'FFFF;
  Rows a = {};
  a[2].back() = kNanInput;
  Slab d = {};
  multiply_slab({InputFormat::kE4m3}, a, Rows{}, d);
  Bits expected = {};
  for (auto& column : expected) column[2] = kNanResult;
  EXPECT_EQ(std::bit_cast<Bits>(d), expected);
}

}  // namespace
}  // namespace emulator
