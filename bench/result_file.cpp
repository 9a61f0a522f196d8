#include "bench/result_file.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include "bench/card.h"
#include "common/files/output_file.h"
#include "common/files/shapes.h"
#include "common/process.h"
#include "common/runtime/source.h"
#include "common/text.h"

namespace stepgemm {
namespace {

// The last line that a program prints, because its warnings come before. Empty if it fails.
std::string answer_of(const std::vector<std::string>& command) {
  const ProcessResult result = run_process(command);
  return std::string(result.succeeded() ? split(trim(result.output), '\n').back() : "");
}

// The CUDA runtime knows neither the driver's own version nor the power limit.
CardFacts with_nvidia_smi(CardFacts card) {
  // A container may show its card under another address.
  for (const std::string& id : {card.bus, std::string("0")}) {
    const std::string answer = answer_of({"nvidia-smi", "--query-gpu=driver_version,power.limit",
                                          "--format=csv,noheader", "--id=" + id});
    const std::vector<std::string_view> parts = split(answer, ',');
    if (parts.size() != 2) continue;
    card.driver = parts[0];
    card.power_limit = trim(parts[1]);
    break;
  }
  return card;
}

// A bundle's launcher sets the variable, for machines that have the sources without their history.
std::string commit() {
  // An installation may lie inside some other repository, whose commit git would give.
  if (std::filesystem::exists(source_root() / ".git")) {
    std::string described =
        answer_of({"git", "-C", source_root(), "describe", "--always", "--dirty"});
    if (!described.empty()) return described;
  }
  const char* bundled = std::getenv("STEPGEMM_COMMIT");
  return bundled != nullptr && *bundled != '\0' ? bundled : "unknown";
}

// A compiler's message may quote a line that is not UTF-8.
std::string one_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// Breaks lines only in what holds an array or is one of rows, so that each row has one line.
std::string layout(const Json& json, const std::string& indent) {
  const auto nests = [&](const Json& part) {
    return json.is_array() ? part.is_structured() : part.is_array();
  };
  if (!json.is_structured() || std::ranges::none_of(json, nests)) return one_line(json);
  const std::string deeper = indent + ' ';
  std::vector<std::string> lines;
  for (const auto& part : json.items()) {
    const std::string key = json.is_object() ? one_line(part.key()) + ": " : "";
    lines.push_back(deeper + key + layout(part.value(), deeper));
  }
  const std::string_view brackets = json.is_object() ? "{}" : "[]";
  return fmt::format("{}\n{}\n{}{}", brackets[0], fmt::join(lines, ",\n"), indent, brackets[1]);
}

}  // namespace

Json result_header(std::string_view format, const Device& device) {
  Json environment = {{"card", device.name()}, {"sms", device.sm_count()}};
  if (device.kind() == DeviceKind::kGpu) {
    const CardFacts card = with_nvidia_smi(card_facts());
    environment["driver"] = card.driver;
    environment["cuda"] = card.cuda;
    environment["nvrtc"] = card.nvrtc;
    environment["cublaslt"] = card.cublaslt;
    environment["sm_clock_mhz"] = card.sm_clock_mhz;
    environment["memory_clock_mhz"] = card.memory_clock_mhz;
    environment["power_limit"] = card.power_limit;
  }
  environment["commit"] = commit();
  environment["date"] = fmt::format("{:%F}", fmt::gmtime(std::time(nullptr)));
  return {{"format", format}, {"version", kResultVersion}, {"environment", environment}};
}

double rounded(double figure) { return std::stod(fmt::format("{:.6g}", figure)); }

Json measurement_json(const Measurement& measurement) {
  const Entry& entry = *measurement.entry;
  Json row = {{"group", measurement.trial->group},
              {"shape", to_string(measurement.trial->shape)},
              {"contender", entry.name},
              {"step", entry.contender ? Json(entry.contender->step->number) : Json()},
              {"baseline", entry.baseline.name},
              {"passed", measurement.passed()}};
  const auto add = [&](const char* name, std::optional<double> value) {
    if (value) row[name] = rounded(*value);
  };
  add("relative_error", measurement.relative_error);
  add("microseconds", measurement.microseconds);
  add("tflops", measurement.tflops());
  if (!measurement.trial->shape.groups.empty()) {
    add("gigabytes_per_second", measurement.gigabytes_per_second());
  }
  add("sustained_tflops", measurement.sustained_tflops());
  if (const auto& kernel = measurement.kernel) {
    row["constants"] = kernel->constants;
    row["blocks"] = kernel->blocks;
    row["registers"] = kernel->registers;
    row["spilled_bytes"] = kernel->spilled_bytes;
  }
  if (!measurement.passed()) row["failure"] = measurement.failure;
  return row;
}

void write_result_file(const std::filesystem::path& path, const Json& document) {
  write_atomically(path, {layout(document, ""), "\n"});
}

ResultWriter::ResultWriter(const std::filesystem::path& path, std::string_view format,
                           std::string field, const Device& device)
    : path_(path), partial_(path.string() + ".partial"), field_(std::move(field)) {
  if (path.empty()) return;
  // nvidia-smi takes a moment, which the kernels' compilation hides.
  header_ = std::async(std::launch::async, result_header, std::string(format), std::cref(device));
}

void ResultWriter::add(const std::vector<Json>& items) {
  items_.insert(items_.end(), items.begin(), items.end());
  // A pipe or a device has no folder to keep a second file in.
  if (!path_.empty() && !std::filesystem::is_other(path_)) write(partial_, Json::object());
}

void ResultWriter::finish(const Json& more) const {
  if (path_.empty()) return;
  write(path_, more);
  std::error_code ignored;
  std::filesystem::remove(partial_, ignored);
}

void ResultWriter::write(const std::filesystem::path& path, const Json& more) const {
  Json document = header_.get();
  document[field_] = items_;
  document.update(more);
  write_result_file(path, document);
}

}  // namespace stepgemm
