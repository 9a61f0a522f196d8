#include "common/emulator/mma.h"

#include <bit>
#include <cstring>

#include "common/emulator/float_formats.h"
#include "common/emulator/fragments.h"
#include "common/emulator/warp_sync.h"

namespace emulator {
namespace {

constexpr int kMostRows = 32;

bool is_fp8(InputFormat format) { return format <= InputFormat::kE5m2; }

// As FP16, the first two bytes of each of the row's words, or the last two.
void widen_half_of(std::span<const OperandRow> rows, InputFormat format, size_t half,
                   std::span<OperandRow> widened) {
  for (size_t row = 0; row < rows.size(); ++row) {
    std::array<uint16_t, sizeof(OperandRow) / 2> elements = {};
    for (size_t i = 0; i < elements.size(); ++i) {
      const uint8_t bits = rows[row][i / 2 * sizeof(uint32_t) + half * 2 + i % 2];
      elements[i] = bits_of(kFloat16, value_of(format == InputFormat::kE4m3 ? kE4m3 : kE5m2, bits));
    }
    widened[row] = std::bit_cast<OperandRow>(elements);
  }
}

// Hopper's mma.sync has no FP8. ptxas makes two products in FP16 of it, and adds C afterwards.
void multiply_fp8(const Fragment& sums, const Arithmetic& arithmetic, std::span<const OperandRow> a,
                  std::span<const OperandRow> b) {
  std::array<std::array<uint32_t, MmaRegisters::kMost>, kWarpLanes> products = {};
  Fragment fragment = {};
  for (int lane = 0; lane < kWarpLanes; ++lane) fragment[lane] = products[lane].data();
  std::array<OperandRow, kMostRows> wide_a = {};
  std::array<OperandRow, kMostRows> wide_b = {};
  for (size_t half = 0; half < 2; ++half) {
    widen_half_of(a, arithmetic.a, half, wide_a);
    widen_half_of(b, arithmetic.b, half, wide_b);
    multiply_into(fragment, {InputFormat::kF16}, std::span(wide_a).first(a.size()),
                  std::span(wide_b).first(b.size()), true);
  }
  for (int lane = 0; lane < kWarpLanes; ++lane) {
    for (size_t i = 0; i < MmaRegisters::kMost; ++i) {
      sums[lane][i] = bits_of(
          kFloat32, std::bit_cast<float>(sums[lane][i]) + std::bit_cast<float>(products[lane][i]));
    }
  }
}

// ptxas makes two instructions of a wmma in TF32, each with half of K.
void multiply_in_halves(const Fragment& sums, const Arithmetic& arithmetic,
                        std::span<const OperandRow> a, std::span<const OperandRow> b) {
  for (const int first : {0, kChunkBytes}) {
    const auto half_of = [&](std::span<const OperandRow> rows) {
      std::vector<OperandRow> halves(rows.size());
      for (size_t row = 0; row < rows.size(); ++row) {
        std::copy_n(rows[row].begin() + first, kChunkBytes, halves[row].begin());
      }
      return halves;
    };
    multiply_into(sums, arithmetic, half_of(a), half_of(b), true);
  }
}

}  // namespace

bool is_modelled(const Mma& mma) {
  const auto [m, n, k] = mma.shape;
  return std::max(m, n) <= kMostRows &&
         m * n <= kWarpLanes * static_cast<int>(MmaRegisters::kMost) &&
         (mma.row_bytes() == kChunkBytes || mma.row_bytes() == sizeof(OperandRow)) &&
         bytes_of(mma.arithmetic.a) == bytes_of(mma.arithmetic.b) &&
         (!is_fp8(mma.arithmetic.a) || mma.arithmetic.sum == SumFormat::kF32);
}

void run_mma(Thread& thread, const Mma& mma, MmaRegisters& registers) {
  as_warp(thread, &registers, [&] {
    require_full_warp(thread);
    const auto fragment_of = [&](auto matrix) {
      Fragment fragment = {};
      for (const Thread* lane : thread.warp->lanes)
        fragment[lane->lane()] = (operands_of<MmaRegisters>(lane).*matrix).data();
      return fragment;
    };
    std::vector<OperandRow>& rows = thread.warp->operand_rows;
    rows.resize(mma.shape.m + mma.shape.n);
    const std::span a = std::span(rows).first(mma.shape.m);
    const std::span b = std::span(rows).last(mma.shape.n);
    gather_operand(fragment_of(&MmaRegisters::a), mma.row_bytes(), a);
    gather_operand(fragment_of(&MmaRegisters::b), mma.row_bytes(), b);
    if (is_fp8(mma.arithmetic.a)) {
      multiply_fp8(fragment_of(&MmaRegisters::sums), mma.arithmetic, a, b);
    } else if (mma.is_wmma && mma.arithmetic.a == InputFormat::kTf32) {
      multiply_in_halves(fragment_of(&MmaRegisters::sums), mma.arithmetic, a, b);
    } else {
      multiply_into(fragment_of(&MmaRegisters::sums), mma.arithmetic, a, b, true);
    }
    thread.spend(kAccessNanoseconds * mma.shape.m * mma.shape.n);
  });
}

}  // namespace emulator
