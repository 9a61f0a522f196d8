#include "cli/facts/probe.h"

#include <fmt/format.h>

#include "common/runtime/emulator_device.h"
#include "common/runtime/source.h"

namespace stepgemm::facts {
namespace {

constexpr int64_t kMostRecords = int64_t{1} << 18;
// No record begins with a negative number, so one that is filled with this was not written.
constexpr uint8_t kUnwritten = 0xFF;

}  // namespace

void require_listable(int64_t entries) {
  if (entries <= kMostRecords) return;
  throw InputError(
      fmt::format("the shape is too large: it gives up to {} entries, and {} is the most", entries,
                  kMostRecords));
}

Records::Records(std::vector<std::string> names, int64_t at_most)
    : fields(std::move(names)), most(at_most) {
  require_listable(most);
}

Probe::Probe(const std::string& name, Constants constants, int sm_count)
    : source_{.file = source_root() / "cli/facts/probes" / (name + ".cu"),
              .constants = std::move(constants),
              .entry = "probe"},
      device_(open_emulator({.sm_count = sm_count, .counters = &counters_})) {}

Json Probe::run(const Records& records, Launch launch) {
  std::vector<int> values(records.most * records.fields.size());
  const size_t bytes = values.size() * sizeof(int);
  const Buffer output = device_->allocate(bytes);
  device_->fill(output.get(), kUnwritten, bytes);

  launch.kernel = device_->compile(source_);
  launch.arguments.insert(launch.arguments.begin(), arguments(output.get()).front());
  device_->launch(launch);
  device_->synchronize();
  device_->download(values.data(), output.get(), bytes);

  Json objects = Json::array();
  for (auto value = values.begin(); value != values.end() && *value >= 0;) {
    Json& object = objects.emplace_back();
    for (const std::string& field : records.fields) object[field] = *value++;
  }
  return objects;
}

}  // namespace stepgemm::facts
