#include "bench/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/files/shapes.h"
#include "common/table.h"

namespace stepgemm {
namespace {

using Figure = std::optional<double>;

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

  Table table("<>>>");
  table.add(fmt::format("{}, geometric mean of {}", first.group, count), "TFLOPS", "sust.",
            "ratio");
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
    table.add(entry.name, fixed(geometric_mean(speeds, count), 1),
              fixed(geometric_mean(sustained, count), 1), fixed(geometric_mean(ratios, count), 3));
  }
  return '\n' + table.take();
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
  Table table("<>>>>>><");
  table.add(trial.group + ' ' + brief(trial.shape), "us", "TFLOPS", "GB/s", "sust.", "ratio",
            "error");
  for (const Measurement& row : rows) {
    table.add(row.entry->name, fixed(row.microseconds, 2), fixed(row.tflops(), 1),
              fixed(row.gigabytes_per_second(), 0), fixed(row.sustained_tflops(), 1),
              fixed(ratio(rows, row), 3), fixed(row.relative_error, 5), remarks(row));
  }
  return '\n' + table.take();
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
