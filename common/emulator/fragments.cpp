#include "common/emulator/fragments.h"

#include <algorithm>
#include <cstring>

namespace emulator {
namespace {

constexpr int kMostColumns = 256;
constexpr int kPatchColumns = 2 * kRowLanes;

}  // namespace

void gather_operand(const Fragment& fragment, int row_bytes, std::span<OperandRow> rows) {
  std::ranges::fill(rows, OperandRow{});
  const int height = static_cast<int>(rows.size());
  for (int patch = 0; patch < height / kSlabRows * row_bytes / kChunkBytes; ++patch) {
    for (int lane = 0; lane < kWarpLanes; ++lane) {
      const auto [row, word] = place_in_patch(patch, lane, height);
      std::memcpy(&rows[row][word * sizeof(uint32_t)], &fragment[lane][patch], sizeof(uint32_t));
    }
  }
}

void multiply_into(const Fragment& sums, const Arithmetic& arithmetic,
                   std::span<const OperandRow> a, std::span<const OperandRow> b, bool accumulates) {
  // Not on the stack, of which each fiber would then touch 8 KiB more.
  static thread_local std::array<SlabColumn, kMostColumns> all_columns;
  const std::span d = std::span(all_columns).first(b.size());
  const size_t slabs = a.size() / kSlabRows;
  const size_t bytes = arithmetic.sum == SumFormat::kF16 ? sizeof(uint16_t) : sizeof(uint32_t);

  for (size_t slab = 0; slab < slabs; ++slab) {
    const auto for_each_element = [&](const auto& copy) {
      for (int lane = 0; lane < kWarpLanes; ++lane) {
        auto* own = reinterpret_cast<std::byte*>(sums[lane]) + slab * 2 * bytes;
        for (size_t column = lane % kRowLanes * 2; column < b.size(); column += kPatchColumns) {
          copy(own, d[column][lane / kRowLanes]);
          copy(own + bytes, d[column + 1][lane / kRowLanes]);
          own += slabs * 2 * bytes;
        }
      }
    };
    const auto copy = [&](void* to, const void* from) {
      // With sizes that are known here, neither is a call.
      bytes == sizeof(uint16_t) ? std::memcpy(to, from, sizeof(uint16_t))
                                : std::memcpy(to, from, sizeof(uint32_t));
    };
    std::ranges::fill(d, SlabColumn{});
    if (accumulates) {
      for_each_element([&](const std::byte* own, uint32_t& element) { copy(&element, own); });
    }
    multiply_slab(arithmetic, a.subspan(slab * kSlabRows).first<kSlabRows>(), b, d);
    for_each_element([&](std::byte* own, const uint32_t& element) { copy(own, &element); });
  }
}

}  // namespace emulator
