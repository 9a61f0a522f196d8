#include "cli/json_output.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/device_choice.h"

namespace stepgemm {
namespace {

// It prints a NaN or an infinity as null.
using Json = nlohmann::ordered_json;

constexpr int kRunFormatVersion = 1;

// NaN if any is, or if a kernel had a fault.
double worst_error(std::span<const Outcome> outcomes) {
  double worst = 0;
  for (const Outcome& outcome : outcomes) {
    const double error = outcome.check ? outcome.check->relative_error : NAN;
    if (std::isnan(error) || error > worst) worst = error;
  }
  return worst;
}

Json verdict_fields(std::span<const Outcome> outcomes) {
  return {{"passed", std::ranges::all_of(outcomes, &Outcome::passed)},
          {"relative_error", worst_error(outcomes)}};
}

Json traffic_fields(const emulator::Traffic& traffic) {
  return {{"thread_bytes", traffic.thread_bytes},
          {"sectors", traffic.sectors},
          {"tma_bytes", traffic.tma_bytes},
          {"bank_conflicts", traffic.bank_conflicts}};
}

Json counter_fields(const CounterTotals& totals) {
  Json fields = {{"loads", traffic_fields(totals.sum.loads)},
                 {"stores", traffic_fields(totals.sum.stores)},
                 {"wgmmas", totals.sum.wgmmas},
                 {"multiplications", totals.sum.multiplications},
                 {"blocks", totals.blocks},
                 {"tiles", totals.tiles},
                 {"tiles_for_each_sm",
                  {{"fewest", totals.fewest_tiles_on_an_sm}, {"most", totals.most_tiles_on_an_sm}}},
                 {"wave_occupancy", totals.wave_occupancy}};
  for (const NamedCount& count : counts_of_order(totals)) fields[count.key] = count.value;
  return fields;
}

void add_details(const Outcome& outcome, Json& fields) {
  if (outcome.check && !outcome.check->difference) {
    fields["wrong_elements"] = outcome.check->wrong_elements;
  }
  if (!outcome.digest.empty()) fields["digest"] = outcome.digest;
  if (outcome.counters) fields["counters"] = counter_fields(*outcome.counters);
}

Json shape_fields(std::span<const Outcome> outcomes) {
  const Outcome& first = outcomes.front();
  Json fields = {{"m", first.shape.m}, {"n", first.shape.n}, {"k", first.shape.k}};
  fields.update(verdict_fields(outcomes));
  if (!first.shape.groups.empty()) fields["groups"] = first.shape.groups;
  if (first.shape.layout == Layout::kContiguous) fields["alignment"] = first.shape.alignment;
  if (first.selected != nullptr) {
    fields["step"] = first.selected->number;
    fields["name"] = first.selected->name;
  }
  for (const Outcome& outcome : outcomes) {
    const Json check = {{"name", outcome.task}, {"passed", outcome.passed()}};
    add_details(outcome, outcome.task.empty() ? fields : fields["checks"].emplace_back(check));
    if (!outcome.passed()) fields["failure"] = fields.value("failure", "") + outcome.failure();
  }
  return fields;
}

// A fault's message may quote a path that is not UTF-8.
std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string steps_json() {
  Json steps = Json::array();
  for (const Step* step : all_steps()) {
    const auto of_gemm = [&](const char* text) {
      return step->work == Work::kGemm ? Json(text) : Json();
    };
    steps.push_back({{"number", step->number},
                     {"name", step->name},
                     {"folder", step->folder_name()},
                     {"idea", step->idea},
                     {"recipe", of_gemm(recipe_name(step->recipe))},
                     {"layout", of_gemm(step->any_layout ? "any" : layout_name(step->layout))}});
  }
  return to_text(steps);
}

std::string run_json(const Contender& contender, const Device& device,
                     std::span<const std::vector<Outcome>> shapes, bool from_file) {
  Json run = {{"format_version", kRunFormatVersion},
              {"step", contender.automatic ? Json() : Json(contender.step->number)},
              {"name", contender.automatic ? "auto" : contender.step->name},
              {"constants", contender.source.constants},
              {"device", to_string(device.kind())},
              {"device_name", device.name()},
              {"sms", device.sm_count()}};
  if (!from_file) {
    run.update(shape_fields(shapes.front()));
    return to_text(run);
  }
  std::vector<Outcome> all;
  for (const auto& outcomes : shapes) all.insert(all.end(), outcomes.begin(), outcomes.end());
  run.update(verdict_fields(all));
  for (const auto& outcomes : shapes) run["results"].push_back(shape_fields(outcomes));
  return to_text(run);
}

}  // namespace stepgemm
