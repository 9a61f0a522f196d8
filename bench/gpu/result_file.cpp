#include "bench/gpu/result_file.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cstdlib>
#include <ctime>
#include <nlohmann/json.hpp>

#include "bench/gpu/card.h"
#include "bench/gpu/shell.h"
#include "bench/output_file.h"
#include "bench/shapes.h"
#include "bench/text.h"
#include "common/runtime/source.h"

namespace stepgemm {
namespace {

constexpr int kResultVersion = 1;

// A bundle's launcher sets the variable, for machines that have the sources without their history.
std::string commit() {
  const std::string described =
      first_output_line(fmt::format("git -C '{}' describe --always --dirty",
                                    replace_all(source_root().string(), "'", R"('\'')")));
  if (!described.empty()) return described;
  const char* bundled = std::getenv("STEPGEMM_COMMIT");
  return bundled != nullptr && *bundled != '\0' ? bundled : "unknown";
}

}  // namespace

Json result_header(std::string_view format, const Device& device) {
  Json environment = {{"card", device.name()}, {"sms", device.sm_count()}};
  if (device.kind() == DeviceKind::kGpu) {
    const CardFacts card = card_facts();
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

Json measurement_json(const Measurement& measurement) {
  const Entry& entry = *measurement.entry;
  Json row = {{"group", measurement.trial->group},
              {"shape", to_string(measurement.trial->shape)},
              {"contender", entry.name},
              {"step", entry.contender ? Json(entry.contender->step->number) : Json()},
              {"baseline", entry.baseline.name},
              {"passed", measurement.passed()}};
  const auto add = [&](const char* name, std::optional<double> value) {
    if (value) row[name] = std::stod(fmt::format("{:.6g}", *value));
  };
  add("relative_error", measurement.relative_error);
  add("microseconds", measurement.microseconds);
  add("tflops", measurement.tflops());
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
  // A compiler's message may quote a line that is not UTF-8.
  write_atomically(path, {document.dump(1, ' ', false, Json::error_handler_t::replace), "\n"});
}

}  // namespace stepgemm
