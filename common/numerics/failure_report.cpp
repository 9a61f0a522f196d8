// A failed check in words.
#include <fmt/format.h>

#include <cmath>

#include "common/numerics/check.h"
#include "common/numerics/groups.h"

namespace stepgemm {
namespace {

constexpr int64_t kMaxMapRows = 16;
constexpr int64_t kMaxMapColumns = 64;

std::string tile_map(const CheckResult& result) {
  const int64_t rows = ceil_div(stored_rows(result.shape), kCheckTile);
  const int64_t columns = ceil_div(result.shape.n, kCheckTile);
  const int64_t rows_per_mark = ceil_div(rows, kMaxMapRows);
  const int64_t columns_per_mark = ceil_div(columns, kMaxMapColumns);
  std::vector lines(ceil_div(rows, rows_per_mark),
                    std::string(ceil_div(columns, columns_per_mark), '.'));
  for (int64_t tile = 0; tile < std::ssize(result.wrong_tiles); ++tile) {
    if (result.wrong_tiles[tile] != 0) {
      lines[tile / columns / rows_per_mark][tile % columns / columns_per_mark] = 'X';
    }
  }
  std::string map = fmt::format("D in tiles of {}x{}, with X where one holds a wrong element:\n",
                                rows_per_mark * kCheckTile, columns_per_mark * kCheckTile);
  for (const std::string& line : lines) map += fmt::format("  {}\n", line);
  return map;
}

}  // namespace

std::string describe_failure(const CheckResult& result) {
  std::string text = result.difference.value_or("");
  if (result.guards.before) text += "The kernel wrote before the start of D.\n";
  if (result.guards.after) text += "The kernel wrote past the end of D.\n";
  if (const auto row = result.stray_row) {
    text +=
        fmt::format("The kernel wrote row {} of group {}, which lies past that group's count.\n",
                    *row % result.shape.m, *row / result.shape.m);
  }
  if (!result.first_wrong) return text;

  const WrongElement& first = *result.first_wrong;
  text += fmt::format("Wrong elements: {} of {}. The first is D[{}, {}] = {:.6g}, ",
                      result.wrong_elements, valid_rows(result.shape) * result.shape.n, first.row,
                      first.column, first.actual);
  text += std::isnan(first.expected)
              ? "expected NaN.\n"
              : fmt::format("expected {:.6g} +- {:.2g}.\n", first.expected, first.bound);
  if (std::isnan(first.actual)) {
    text += "D is filled with NaN before the launch, so the kernel may never have written it.\n";
  }
  return text + tile_map(result);
}

}  // namespace stepgemm
