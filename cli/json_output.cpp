#include "cli/json_output.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "cli/device_choice.h"
#include "steps/20_quantize/launch.h"

namespace stepgemm {
namespace {

// It prints a NaN or an infinity as null.
using Json = nlohmann::ordered_json;

constexpr int kRunFormatVersion = 1;

double error_of(const Outcome& outcome) {
  return outcome.check ? outcome.check->relative_error : std::numeric_limits<double>::quiet_NaN();
}

Json run_fields(const Json& step, std::string_view name, const Constants& constants,
                const Device& device) {
  return {{"format_version", kRunFormatVersion},
          {"step", step},
          {"name", name},
          {"constants", constants},
          {"device", to_string(device.kind())},
          {"device_name", device.name()},
          {"sms", device.sm_count()}};
}

Json run_fields(const Contender& contender, const Device& device) {
  if (contender.automatic) return run_fields(nullptr, "auto", {}, device);
  return run_fields(contender.step->number, contender.step->name, contender.source.constants,
                    device);
}

Json traffic_fields(const emulator::Traffic& traffic) {
  return {{"thread_bytes", traffic.thread_bytes},
          {"sectors", traffic.sectors},
          {"tma_bytes", traffic.tma_bytes},
          {"bank_conflicts", traffic.bank_conflicts}};
}

Json counter_fields(const CounterTotals& totals) {
  return {{"loads", traffic_fields(totals.sum.loads)},
          {"stores", traffic_fields(totals.sum.stores)},
          {"wgmmas", totals.sum.wgmmas},
          {"multiplications", totals.sum.multiplications},
          {"blocks", totals.blocks},
          {"tiles", totals.tiles},
          {"tiles_for_each_sm",
           {{"fewest", totals.fewest_tiles_on_an_sm}, {"most", totals.most_tiles_on_an_sm}}},
          {"wave_occupancy", totals.wave_occupancy}};
}

Json outcome_fields(const Outcome& outcome) {
  Json fields = {{"m", outcome.shape.m},
                 {"n", outcome.shape.n},
                 {"k", outcome.shape.k},
                 {"passed", outcome.passed()},
                 {"relative_error", error_of(outcome)}};
  if (!outcome.shape.groups.empty()) fields["groups"] = outcome.shape.groups;
  if (outcome.shape.layout == Layout::kContiguous) fields["alignment"] = outcome.shape.alignment;
  if (outcome.selected != nullptr) {
    fields["step"] = outcome.selected->number;
    fields["name"] = outcome.selected->name;
  }
  if (outcome.check) {
    fields["wrong_elements"] = outcome.check->wrong_elements;
    fields["digest"] = outcome.digest;
  }
  if (outcome.counters) fields["counters"] = counter_fields(*outcome.counters);
  if (!outcome.passed()) fields["failure"] = outcome.failure();
  return fields;
}

// A fault's message may quote a path that is not UTF-8.
std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string steps_json() {
  Json steps = Json::array();
  for (const Step* step : whole_course()) {
    if (step == nullptr) {
      steps.push_back({{"number", QuantizeStep::kNumber},
                       {"name", QuantizeStep::kName},
                       {"folder", QuantizeStep::kFolder},
                       {"idea", QuantizeStep::kIdea},
                       {"recipe", nullptr},
                       {"layout", nullptr}});
      continue;
    }
    steps.push_back({{"number", step->number},
                     {"name", step->name},
                     {"folder", step->folder_name()},
                     {"idea", step->idea},
                     {"recipe", recipe_name(step->recipe)},
                     {"layout", step->any_layout ? "any" : layout_name(step->layout)}});
  }
  return to_text(steps);
}

std::string run_json(const Contender& contender, const Device& device, const Outcome& outcome) {
  Json run = run_fields(contender, device);
  run.update(outcome_fields(outcome));
  return to_text(run);
}

std::string run_json(const Contender& contender, const Device& device,
                     std::span<const Outcome> outcomes) {
  double worst_error = 0;
  Json results = Json::array();
  for (const Outcome& outcome : outcomes) {
    const double error = error_of(outcome);
    if (std::isnan(error) || error > worst_error) worst_error = error;
    results.push_back(outcome_fields(outcome));
  }
  Json run = run_fields(contender, device);
  run["passed"] = std::ranges::all_of(outcomes, &Outcome::passed);
  run["relative_error"] = worst_error;
  run["results"] = results;
  return to_text(run);
}

std::string run_json(const Constants& constants, const Device& device, const Shape& shape,
                     std::span<const CastCheck> checks) {
  Json run = run_fields(QuantizeStep::kNumber, QuantizeStep::kName, constants, device);
  const bool passed = std::ranges::all_of(checks, &CastCheck::passed);
  run.update(Json{{"m", shape.m},
                  {"n", shape.n},
                  {"k", shape.k},
                  {"passed", passed},
                  {"relative_error", passed ? Json(0.0) : Json()}});
  for (const CastCheck& check : checks) {
    run["checks"].push_back({{"name", check.name}, {"passed", check.passed()}});
    if (!check.passed()) run["failure"] = run.value("failure", "") + check.failure;
  }
  return to_text(run);
}

}  // namespace stepgemm
