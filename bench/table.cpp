#include "bench/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/files/shapes.h"
#include "common/text.h"

namespace stepgemm {
namespace {

using Figure = std::optional<double>;

std::string cell(Figure value, int decimals) {
  return value ? fmt::format("{:.{}f}", *value, decimals) : "-";
}

Figure ratio(const std::vector<Measurement>& rows, const Measurement& row) {
  const Measurement* baseline = find_baseline(rows, row);
  if (baseline == nullptr || !row.microseconds) return std::nullopt;
  return *baseline->microseconds / *row.microseconds;
}

// "128x256, 4 stages, 132 blocks/2, 168 regs"
std::string describe(const KernelFacts& kernel) {
  const Constants& constants = kernel.constants;
  std::string text;
  if (constants.contains("kBlockM") && constants.contains("kBlockN")) {
    text += fmt::format("{}x{}, ", constants.at("kBlockM"), constants.at("kBlockN"));
  }
  if (constants.contains("kStages")) text += fmt::format("{} stages, ", constants.at("kStages"));
  text += fmt::format("{} blocks", kernel.blocks);
  if (kernel.cluster_blocks != 1) text += fmt::format("/{}", kernel.cluster_blocks);
  text += fmt::format(", {} regs", kernel.registers);
  if (kernel.spilled_bytes != 0) text += fmt::format(", {} B spilled", kernel.spilled_bytes);
  return text;
}

std::string remarks(const Measurement& row) {
  const std::string verdict = row.passed() ? "" : row.microseconds ? "WRONG " : "FAILED ";
  const bool selected = row.entry->contender && row.entry->contender->automatic;
  const std::string step = selected ? row.entry->contender->step->folder_name() + ", " : "";
  return verdict + step + (row.kernel ? describe(*row.kernel) : "");
}

size_t name_width(const Trial& trial, std::string_view title) {
  size_t width = title.size();
  for (const Entry& entry : trial.entries) width = std::max(width, entry.name.size());
  return width;
}

// Empty unless there are `count` figures.
Figure geometric_mean(const std::vector<Figure>& figures, size_t count) {
  if (figures.size() != count) return std::nullopt;
  double logarithms = 0;
  for (const Figure& figure : figures) {
    if (!figure) return std::nullopt;
    logarithms += std::log(*figure);
  }
  return std::exp(logarithms / static_cast<double>(count));
}

std::string mean_table(const std::vector<Measurement>& rows, const Trial& first) {
  std::set<const Trial*> trials;
  for (const Measurement& row : rows) {
    if (row.trial->group == first.group) trials.insert(row.trial);
  }
  const size_t count = trials.size();
  if (count == 1) return "";

  const std::string title = fmt::format("{}, geometric mean of {}", first.group, count);
  const auto line = [width = name_width(first, title)](const auto&... cells) {
    return fmt::format("{1:<{0}} {2:>7} {3:>7} {4:>6}\n", width, cells...);
  };
  std::string table = "\n" + line(title, "TFLOPS", "sust.", "ratio");
  for (const Entry& entry : first.entries) {
    std::vector<Figure> speeds;
    std::vector<Figure> sustained;
    std::vector<Figure> ratios;
    for (const Measurement& row : rows) {
      if (!trials.contains(row.trial) || row.entry->name != entry.name || !row.passed()) continue;
      speeds.push_back(row.tflops());
      sustained.push_back(row.sustained_tflops());
      ratios.push_back(ratio(rows, row));
    }
    table +=
        line(entry.name, cell(geometric_mean(speeds, count), 1),
             cell(geometric_mean(sustained, count), 1), cell(geometric_mean(ratios, count), 3));
  }
  return table;
}

}  // namespace

const Measurement* find_baseline(const std::vector<Measurement>& rows, const Measurement& row) {
  const auto found = std::ranges::find_if(rows, [&](const Measurement& other) {
    return other.trial == row.trial && other.entry->name == row.entry->baseline.name &&
           other.microseconds;
  });
  return found == rows.end() || !row.entry->contender ? nullptr : &*found;
}

std::string trial_table(const std::vector<Measurement>& rows) {
  if (rows.empty()) return "";
  const Trial& trial = *rows.front().trial;
  const std::string title = fmt::format("{} {}", trial.group, brief(trial.shape));
  const auto line = [width = name_width(trial, title)](const auto&... cells) {
    const std::string text =
        fmt::format("{1:<{0}} {2:>9} {3:>7} {4:>6} {5:>7} {6:>6} {7:>7}  {8}", width, cells...);
    return std::string(trim(text)) + '\n';
  };
  std::string table = "\n" + line(title, "us", "TFLOPS", "GB/s", "sust.", "ratio", "error", "");
  for (const Measurement& row : rows) {
    table += line(row.entry->name, cell(row.microseconds, 2), cell(row.tflops(), 1),
                  cell(row.gigabytes_per_second(), 0), cell(row.sustained_tflops(), 1),
                  cell(ratio(rows, row), 3), cell(row.relative_error, 5), remarks(row));
  }
  return table;
}

std::string mean_tables(const std::vector<Measurement>& rows) {
  std::string tables;
  std::set<std::string> seen;
  for (const Measurement& row : rows) {
    if (seen.insert(row.trial->group).second) tables += mean_table(rows, *row.trial);
  }
  return tables;
}

}  // namespace stepgemm
