#include "library/value_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <span>
#include <vector>

#include "common/numerics/problem.h"
#include "library/tensor_rules.h"

namespace stepgemm::library {
namespace {

using Table = std::span<const int32_t>;

enum class Setting : uint8_t {
  kUsual,
  kOnCardsToo,
  kClamp,  // a value out of range is no fault, and means what the kernels make of it
};

Setting setting() {
  static const Setting read = [] {
    constexpr const char* kVariable = "STEPGEMM_CHECK_VALUES";
    const char* const given = std::getenv(kVariable);
    const std::string_view text = given != nullptr ? given : "";
    if (text.empty() || text == "0") return Setting::kUsual;
    if (text == "1") return Setting::kOnCardsToo;
    if (text == "clamp") return Setting::kClamp;
    refuse(kVariable, "0, 1 or clamp", fmt::format("'{}'", text));
  }();
  return read;
}

// The size of a group, as the kernel will take it.
int64_t group_size(const Call& call, Table sizes, size_t group, char dimension, int64_t most) {
  const int64_t size = std::clamp<int64_t>(sizes[group], 0, most);
  if (size != sizes[group] && setting() != Setting::kClamp) {
    refuse(fmt::format("{}, for group {}", call.name(call.table()), group),
           fmt::format("0 to {}, which is {}", most, dimension), std::to_string(sizes[group]));
  }
  return size;
}

void require_counts(const Call& call, Table counts) {
  for (size_t group = 0; group < counts.size(); ++group) {
    group_size(call, counts, group, 'M', call.tensors[kA]->shape[1]);
  }
}

// A tile has one B, which its first row names. So groups may come in any order, and more than once,
// and padding may carry the index of the group above it.
void require_row_groups(const Call& call, Table row_groups) {
  const int64_t groups = call.tensors[kB]->shape[0];
  const int64_t alignment = call.options.alignment;
  for (int64_t row = 0; row < std::ssize(row_groups); ++row) {
    const int32_t group = row_groups[row];
    if (group < 0 || (group >= groups && setting() == Setting::kClamp)) continue;
    const auto name = [&] { return fmt::format("{}, at row {}", call.name(call.table()), row); };
    if (group >= groups) {
      refuse(name(), fmt::format("a group from 0 to {}, or -1 for padding", groups - 1),
             std::to_string(group));
    }
    if (row % alignment != 0 && group != row_groups[row - 1]) {
      refuse(name(),
             fmt::format("each group to begin on a multiple of the alignment, {} rows", alignment),
             fmt::format("group {} after {}: pad each group with -1, or set the alignment", group,
                         row_groups[row - 1]));
    }
  }
}

// A group is empty if it ends where it begins, or where the group before it did.
void require_group_ends(const Call& call, Table ends) {
  if (setting() == Setting::kClamp) return;
  const int64_t m = call.tensors[kA]->shape[0];
  for (size_t group = 0; group < ends.size(); ++group) {
    const int32_t least = group == 0 ? 0 : ends[group - 1];
    if (ends[group] >= least && ends[group] <= m) continue;
    refuse(fmt::format("{}, for group {}", call.name(call.table()), group),
           fmt::format("{} to {}, which is M, as the ends never fall", least, m),
           std::to_string(ends[group]));
  }
}

template <typename Id>
void require_ids(const Call& call, const Fetch& fetch) {
  const Tensor& given = *call.tensors[call.table()];
  const int64_t experts = call.tensors[kB]->shape[0];
  std::vector<Id> ids(given.shape[0] * given.shape[1]);
  const size_t bytes = std::span(ids).size_bytes();
  fetch(ids.data(), {static_cast<const std::byte*>(given.data), 1, bytes, bytes});
  const auto wrong = std::ranges::find_if(ids, [&](Id id) { return id < -1 || id >= experts; });
  if (wrong == ids.end() || setting() == Setting::kClamp) return;
  refuse(fmt::format("{}, for token {}", call.name(call.table()),
                     (wrong - ids.begin()) / given.shape[1]),
         fmt::format("an expert from 0 to {}, or -1 for one that is elsewhere", experts - 1),
         std::to_string(*wrong));
}

// The worst that a column of an operand holds.
enum class Content : uint8_t { kZeros, kNumbers, kNotFinite };

Content content_of(Type type, uint16_t bits) {
  constexpr uint16_t kE4m3Nan = 0x7F;
  constexpr uint16_t kMagnitude16 = 0x7FFF;
  constexpr uint16_t kBf16Infinity = 0x7F80;
  constexpr uint16_t kFp16Infinity = 0x7C00;
  const bool is_fp8 = type == Type::kE4m3;
  const int magnitude = bits & (is_fp8 ? kE4m3Nan : kMagnitude16);
  const int infinity = type == Type::kBf16 ? kBf16Infinity : kFp16Infinity;
  if (magnitude == 0) return Content::kZeros;
  return magnitude < (is_fp8 ? kE4m3Nan : infinity) ? Content::kNumbers : Content::kNotFinite;
}

// For each column from `begin` to `end`. The operand lies by rows, or by columns.
std::vector<Content> contents(const Tensor& values, int64_t begin, int64_t end,
                              const Fetch& fetch) {
  const size_t size = type_bytes(values.type);
  const auto rows = static_cast<size_t>(values.shape[0]);
  const auto columns = static_cast<size_t>(end - begin);
  const bool by_rows = values.strides[1] == 1;
  const auto [lines, length] = by_rows ? std::pair(rows, columns) : std::pair(columns, rows);
  const size_t pitch = lines == 1 ? length : values.strides[by_rows ? 0 : 1];
  std::vector<std::byte> bytes(rows * columns * size);
  fetch(bytes.data(),
        {static_cast<const std::byte*>(values.data) + begin * values.strides[1] * size, lines,
         length * size, pitch * size});
  std::vector<Content> worst(columns);
  for (size_t i = 0; i < rows * columns; ++i) {
    uint16_t bits = 0;
    std::memcpy(&bits, &bytes[i * size], size);
    Content& of_column = worst[by_rows ? i % columns : i / rows];
    of_column = std::max(of_column, content_of(values.type, bits));
  }
  return worst;
}

// The padding is multiplied too. Zeros in one operand make it harmless, unless the other has a NaN.
void require_zero_padding(const Call& call, size_t group, int64_t begin, int64_t end,
                          const Fetch& fetch) {
  if (begin == end) return;
  const std::vector<Content> a = contents(*call.tensors[kA], begin, end, fetch);
  const std::vector<Content> b = contents(*call.tensors[kB], begin, end, fetch);
  for (size_t i = 0; i < a.size(); ++i) {
    const bool has_nan = std::max(a[i], b[i]) == Content::kNotFinite;
    if (!has_nan && std::min(a[i], b[i]) == Content::kZeros) continue;
    const bool is_fp8 = call.tensors[kA]->type == Type::kE4m3;
    const char* const not_finite = is_fp8 ? "a NaN" : "a NaN or an infinity";
    refuse(fmt::format("the padding of group {}", group),
           fmt::format("zeros in the columns {} to {} of A and B", begin, end - 1),
           fmt::format("{} in column {}", has_nan ? not_finite : "other values", begin + i));
  }
}

void require_group_ks(const Call& call, Table group_ks, const Fetch& fetch) {
  const int64_t all = call.tensors[kA]->shape[1];
  int64_t begin = 0;
  for (size_t group = 0; group < group_ks.size(); ++group) {
    const int64_t k = group_size(call, group_ks, group, 'K', all);
    const int64_t end = begin + round_up(k, kScaleBlock);
    if (end > all) {
      refuse(fmt::format("{}, for group {}", call.name(call.table()), group),
             fmt::format("at most the {} columns that are left of K = {}, as each group is padded "
                         "with zeros to a multiple of {}",
                         all - begin, all, kScaleBlock),
             std::to_string(group_ks[group]));
    }
    if (call.has(kWorkspace) && begin + k != end) {
      refuse(fmt::format("{}, for group {}", call.name(call.table()), group),
             fmt::format("a multiple of {}, as the groups are packed", kScaleBlock),
             std::to_string(k));
    }
    require_zero_padding(call, group, begin + k, end, fetch);
    begin = end;
  }
}

}  // namespace

bool asks_to_check_values(const Options& options) {
  return options.check_values || setting() == Setting::kOnCardsToo;
}

void require_values(const Call& call, const Fetch& fetch) {
  setting();  // a misspelt one is refused here too
  const Tensor& given = *call.tensors[call.table()];
  if (given.type == Type::kInt64) return require_ids<int64_t>(call, fetch);
  if (call.is_layer()) return require_ids<int32_t>(call, fetch);
  std::vector<int32_t> table(given.shape[0]);
  const size_t bytes = std::span(table).size_bytes();
  fetch(table.data(), {static_cast<const std::byte*>(given.data), 1, bytes, bytes});
  if (call.operation == Operation::kContiguous) return require_row_groups(call, table);
  if (call.operation == Operation::kMasked) return require_counts(call, table);
  if (call.operation == Operation::kPrefixSum) return require_group_ends(call, table);
  require_group_ks(call, table, fetch);
}

}  // namespace stepgemm::library
