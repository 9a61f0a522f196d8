#include "bench/sweep.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "common/errors.h"
#include "common/files/shapes.h"
#include "common/table.h"

namespace stepgemm {
namespace {

void add_configurations(const Step& step, const std::vector<Estimate>& offers, Trial& trial,
                        double most_microseconds) {
  for (const Estimate& estimate : offers) {
    if (estimate.microseconds > most_microseconds) continue;
    Contender contender = {.step = &step, .source = step.source()};
    contender.source.constants = estimate.config.constants();
    const Entry entry = step_entry(contender);
    if (std::ranges::find(trial.entries, entry.name, &Entry::name) == trial.entries.end()) {
      trial.entries.push_back(entry);
    }
  }
}

Trial sweep_trial(std::span<const Step* const> steps, const Shape& shape, int sm_count) {
  Trial trial = {.group = "tune", .shape = shape, .entries = {}, .screened = true};
  // No best configuration has yet been estimated at more than 1.21 times the fastest estimate.
  constexpr double kHopeless = 1.5;
  double least = std::numeric_limits<double>::infinity();
  std::vector<std::vector<Estimate>> offers;
  for (const Step* step : steps) {
    offers.push_back(step->selector({step->arrange(shape), step->recipe, sm_count}, {}));
    for (const Estimate& offer : offers.back()) least = std::min(least, offer.microseconds);
  }
  for (size_t i = 0; i < steps.size(); ++i) {
    add_configurations(*steps[i], offers[i], trial, kHopeless * least);
  }
  if (trial.entries.empty()) {
    throw InputError(fmt::format("these steps have no configuration for {}", to_string(shape)));
  }
  const Step* pick = shape.groups.empty() ? &select_step(shape, sm_count) : nullptr;
  if (std::ranges::find(steps, pick) == steps.end()) pick = trial.entries.back().contender->step;
  trial.entries.insert(trial.entries.begin(), step_entry({.step = pick, .source = pick->source()}));
  return trial;
}

// What the launch set in the kernel's file, apart from the shape.
Constants configuration(const Measurement& row) {
  Constants constants = row.kernel ? row.kernel->settings : row.entry->contender->source.constants;
  for (const char* extent : {"kM", "kN", "kK"}) constants.erase(extent);
  return constants;
}

int step_number(const Measurement& row) { return row.entry->contender->step->number; }

// In the form that `bench` and `run` take.
std::string name_of(const Measurement& row) {
  return contender_name(step_number(row), configuration(row));
}

// Only what tells `row` from `other`.
std::string difference(const Measurement& row, const Measurement& other) {
  if (&row == &other) return "the pick";
  if (step_number(row) != step_number(other)) return name_of(row);
  const Constants others = configuration(other);
  std::vector<std::string> changes;
  for (const auto& [name, value] : configuration(row)) {
    if (others.contains(name) && others.at(name) == value) continue;
    changes.push_back(fmt::format("{}={}", name, value));
  }
  return fmt::format("{}", fmt::join(changes, ","));
}

// Finalists first, then the other configurations, then those that failed.
std::vector<const Measurement*> ranking(const Sweep& sweep) {
  std::vector<const Measurement*> rows;
  for (const Measurement& row : sweep.rows) rows.push_back(&row);
  std::ranges::stable_sort(rows, {}, [](const Measurement* row) {
    constexpr double kNever = std::numeric_limits<double>::infinity();
    return std::tuple(!row->passed(), row->microseconds.value_or(kNever),
                      row->screened_microseconds.value_or(kNever));
  });
  return rows;
}

std::string mean_gap_line(const std::vector<Sweep>& sweeps) {
  std::vector<double> gaps;
  for (const Sweep& sweep : sweeps) {
    const std::optional<double> gap = sweep.gap();
    if (!gap) return "There is no mean gap, because a pick failed\n";
    gaps.push_back(*gap);
  }
  if (gaps.size() < 2) return "";
  return fmt::format("Mean gap over {} shapes: {}. Largest: {}\n", gaps.size(),
                     percent(std::reduce(gaps.begin(), gaps.end()) / std::ssize(gaps)),
                     percent(std::ranges::max(gaps)));
}

}  // namespace

std::vector<const Step*> steps_to_sweep(const std::vector<std::string>& names) {
  std::vector<const Step*> steps = names.empty() ? top_steps() : std::vector<const Step*>();
  for (const std::string& name : names) steps.push_back(&find_step(name));
  for (const Step* step : steps) {
    if (step->selector != nullptr) continue;
    throw InputError(
        fmt::format("{} has no selector, and so nothing to tune: `stepgemm bench "
                    "{:02}:NAME=VALUE` times it with other constants",
                    step->folder_name(), step->number));
  }
  return steps;
}

std::vector<Trial> sweep_trials(std::span<const Step* const> steps,
                                const std::vector<Shape>& shapes, int sm_count) {
  std::vector<Trial> trials;
  for (const Shape& shape : shapes) {
    if (std::ranges::find(trials, shape, &Trial::shape) != trials.end()) continue;
    trials.push_back(sweep_trial(steps, shape, sm_count));
  }
  return trials;
}

const Measurement* Sweep::best() const {
  const Measurement* first = ranking(*this).front();
  return first->passed() ? first : nullptr;
}

std::optional<double> Sweep::gap() const {
  if (!pick().passed()) return std::nullopt;
  return *pick().microseconds / *best()->microseconds - 1;
}

std::string sweep_table(const Sweep& sweep) {
  Table table(">>><<");
  table.add("screen us", "final us", "blocks", "", "configuration");
  for (const Measurement* row : ranking(sweep)) {
    const std::string_view mark = !row->passed() ? "FAILED" : row == &sweep.pick() ? "pick" : "";
    table.add(fixed(row->screened_microseconds, 2), fixed(row->microseconds, 2),
              row->kernel ? std::to_string(row->kernel->blocks) : "-", mark, name_of(*row));
  }
  return table.take();
}

std::string summary_table(const std::vector<Sweep>& sweeps) {
  Table table("<>>><<");
  table.add("shape", "pick us", "best us", "gap", "pick", "best");
  for (const Sweep& sweep : sweeps) {
    const Measurement& pick = sweep.pick();
    const Measurement* best = sweep.best();
    const std::optional<double> gap = sweep.gap();
    table.add(brief(pick.trial->shape), fixed(pick.microseconds, 2),
              best != nullptr ? fixed(best->microseconds, 2) : "-", gap ? percent(*gap) : "FAILED",
              name_of(pick), best != nullptr ? difference(*best, pick) : "-");
  }
  return table.take() + mean_gap_line(sweeps);
}

Json sweep_json(const Sweep& sweep) {
  Json rows = Json::array();
  Json failures = Json::object();
  for (const Measurement* row : ranking(sweep)) {
    if (!row->passed()) {
      failures[name_of(*row)] = row->failure;
      continue;
    }
    rows.push_back(Json::array({name_of(*row), row->kernel->blocks, row->kernel->spilled_bytes,
                                rounded(*row->screened_microseconds),
                                row->microseconds ? Json(rounded(*row->microseconds)) : Json()}));
  }
  Json json = {{"shape", to_string(sweep.pick().trial->shape)},
               {"pick", name_of(sweep.pick())},
               {"configurations", rows}};
  if (!failures.empty()) json["failures"] = failures;
  return json;
}

}  // namespace stepgemm
