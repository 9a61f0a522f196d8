#include <fmt/format.h>

#include <map>

#include "cli/facts/probe.h"
#include "cli/outcome.h"
#include "common/runtime/emulator_device.h"

namespace stepgemm::facts {

// One block of step 06, with one consumer warpgroup, goes through the shape's K.
Json barriers(const FactsOptions& options) {
  constexpr int kSide = 64;
  constexpr int kMostEventsInKBlock = 32;
  require_listable(k_blocks(options.shape) * kMostEventsInKBlock);
  Contender contender =
      parse_contender(fmt::format("06:kBlockM={0},kBlockN={0},kStages={1}", kSide, options.stages));
  if (!options.kernel.empty()) contender.use_kernel(options.kernel);
  emulator::Counters counters;
  const std::unique_ptr<Device> device = open_emulator({.counters = &counters});
  const Shape shape = {.m = kSide, .n = kSide, .k = options.shape.k};
  const Outcome outcome = outcome_of(*device, tasks_of(contender, {shape}).front(), shape);
  if (counters.empty()) throw InputError(outcome.failure());  // it has not even been launched

  std::map<uint32_t, std::string> names;
  Json events = Json::array();
  for (const emulator::BarrierEvent& event : counters.front().barrier_events) {
    events.push_back({{"what", event.what},
                      {"warp", event.warp},
                      {"barrier", names.emplace(event.offset, event.name).first->second},
                      {"phase", event.phase},
                      {"missing_arrivals", event.missing_arrivals},
                      {"expected_bytes", event.expected_bytes},
                      {"landed_bytes", event.landed_bytes}});
  }
  return {{"events", events}, {"failure", outcome.failure()}};
}

}  // namespace stepgemm::facts
