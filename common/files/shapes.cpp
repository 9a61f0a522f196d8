#include "common/files/shapes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <optional>

#include "common/errors.h"
#include "common/numerics/layout_rules.h"
#include "common/text.h"

namespace stepgemm {
namespace {

constexpr size_t kExtents = 3;

// Commas or spaces separate the groups.
std::vector<int32_t> parse_groups(std::string_view text) {
  std::vector<int32_t> groups;
  std::string_view before = "0";
  for (const std::string_view between_commas : split(text, ',')) {
    const std::string_view words = trim(between_commas);
    for (const std::string_view word : split(words, ' ')) {
      if (word.empty() && !words.empty()) continue;
      const std::optional<int32_t> rows = parse_number<int32_t>(word);
      if (!rows) {
        throw InputError(fmt::format(
            "bad groups: group {} has '{}', but needs a whole number from 0 to M, or along K to K",
            groups.size(), word));
      }
      if (word.size() > 1 && word.starts_with('0') && !before.starts_with('0')) {
        throw InputError(fmt::format(
            "bad groups: {} and {} may be one number or two groups: write each in plain digits",
            before, word));
      }
      groups.push_back(*rows);
      before = word;
    }
  }
  return groups;
}

constexpr std::string_view kSkewed = "-skewed";

// "8of128". If it is skewed, the odds of expert e are 1 / (e + 1)^2, so a few get most tokens.
void read_routing(std::string_view text, Shape& shape) {
  constexpr int32_t kMostExperts = 1 << 12;
  const bool is_skewed = text.ends_with(kSkewed);
  const std::string_view counts = text.substr(0, text.size() - (is_skewed ? kSkewed.size() : 0));
  const size_t of = counts.find("of");
  shape.top = parse_number<int32_t>(trim(counts.substr(0, of))).value_or(0);
  const int32_t experts = parse_number<int32_t>(trim(counts.substr(of + 2))).value_or(0);
  if (shape.top < 1 || shape.top > experts || experts > kMostExperts) {
    throw InputError(fmt::format(
        "bad routing '{}': write 8of128 or 8of128{} for tokens that each choose 8 of 128 experts, "
        "with at most {} experts",
        text, kSkewed, kMostExperts));
  }
  for (int32_t rank = 1; rank <= experts; ++rank) {
    shape.groups.push_back(is_skewed ? kMostExperts * kMostExperts / (rank * rank) : 1);
  }
}

}  // namespace

std::string to_string(const Shape& shape) {
  std::string text = fmt::format("{}x{}x{}", shape.m, shape.n, shape.k);
  if (shape.top != 0) {
    return fmt::format("{}:{}of{}{}", text, shape.top, shape.groups.size(),
                       shape.groups.front() > 1 ? kSkewed : "");
  }
  if (!shape.groups.empty()) text += fmt::format(":{}", fmt::join(shape.groups, ","));
  if (shape.alignment != kDefaultAlignment) text += fmt::format("@{}", shape.alignment);
  return text;
}

std::string brief(const Shape& shape) {
  if (shape.top != 0) return to_string(shape);
  const std::string extents = to_string({shape.m, shape.n, shape.k});
  const size_t groups = shape.groups.size();
  return groups == 0 ? extents
                     : fmt::format("{}, {} group{}", extents, groups, groups > 1 ? "s" : "");
}

Shape GroupOptions::apply(Shape shape) const {
  if (!rows.empty()) {
    if (!shape.groups.empty()) throw InputError(brief(shape) + " has its groups already");
    if (rows.find("of") != std::string::npos) {
      read_routing(trim(rows), shape);
    } else {
      shape.groups = parse_groups(rows);
    }
  }
  if (shape.top != 0 && !(alignment + layout).empty()) {
    throw InputError("a layer of experts lays its rows out itself: give no alignment or layout");
  }
  if (!alignment.empty()) {
    if (shape.groups.empty()) throw InputError("an alignment needs groups to align");
    shape.alignment = parse_number<int32_t>(alignment).value_or(0);
    require_alignment(shape.alignment, alignment);
  }
  if (!layout.empty()) {
    if (shape.groups.empty()) throw InputError("a layout needs groups to lay out");
    shape.layout = layout == layout_name(Layout::kMasked) ? Layout::kMasked : Layout::kContiguous;
    if (layout != layout_name(shape.layout)) {
      throw InputError(fmt::format("bad layout '{}': it must be contiguous or masked", layout));
    }
  }
  return shape;
}

void validate_shape(const Shape& shape) {
  if (const auto rule = broken_shape_rule(shape)) {
    throw InputError(fmt::format("bad shape {}: {}", to_string(shape), *rule));
  }
}

Shape shape_from_digits(std::string_view m, std::string_view n, std::string_view k) {
  const auto size = [](std::string_view digits) {
    return parse_number<int64_t>(digits).value_or(std::numeric_limits<int64_t>::max());
  };
  const Shape shape{.m = size(m), .n = size(n), .k = size(k)};
  if (const auto rule = broken_shape_rule(shape)) {
    throw InputError(fmt::format("bad shape {}x{}x{}: {}", m, n, k, *rule));
  }
  return shape;
}

Shape parse_shape(std::string_view text) {
  const size_t colon = std::min(text.find(':'), text.size());
  const std::vector<std::string_view> grouping =
      split(text.substr(std::min(colon + 1, text.size())), '@');
  if (colon != text.size() && (grouping.size() > 2 || std::ranges::count(grouping, "") > 0)) {
    throw InputError(
        fmt::format("bad shape '{}': write groups as MxNxK:3,0,5 or MxNxK:3,0,5@64", text));
  }
  const GroupOptions groups = {std::string(grouping.front()),
                               std::string(grouping.size() > 1 ? grouping.back() : "")};

  const std::string plain = replace_all(lower_case(text.substr(0, colon)), "\u00D7", "x");
  std::vector<std::string_view> sizes = split(plain, 'x');
  std::ranges::transform(sizes, sizes.begin(), trim);
  if (sizes.size() != kExtents || !std::ranges::all_of(sizes, is_digits)) {
    throw InputError(fmt::format(
        "bad shape '{}': write MxNxK with three positive whole numbers, such as 256x512x1024",
        text));
  }
  return groups.apply(shape_from_digits(sizes[0], sizes[1], sizes[2]));
}

}  // namespace stepgemm
