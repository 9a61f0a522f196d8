#include "bench/quantize/bench.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "bench/check/capacity.h"
#include "bench/quantize/timing.h"
#include "common/table.h"

namespace stepgemm {
namespace {

constexpr std::array kVariants = {"kInputBytes=4", "kGranularity=32", "kPowerOfTwo=1",
                                  "kHints=0",      "kHints=1",        "kThreads=128",
                                  "kThreads=256",  "kThreads=512"};

double gigabytes_per_second(int64_t bytes, double microseconds) {
  constexpr double kBytesPerMicrosecond = 1e3;  // at 1 GB/s
  return static_cast<double>(bytes) / microseconds / kBytesPerMicrosecond;
}

std::string remark(const std::string& failure) {
  return failure.empty() ? "" : "FAILED: " + failure;
}

bool print_times(const std::vector<CastTime>& times) {
  Table table("<<>>>>><");
  table.add("matrix", "kernel", "us", "GB/s", "memcpy", "copy", "ratio");
  for (const CastTime& time : times) {
    const auto speed = [&](double microseconds) {
      return fixed(gigabytes_per_second(time.request.traffic(), microseconds), 0);
    };
    const double copy = std::min(time.memcpy_microseconds, time.copy_kernel_microseconds);
    table.add(time.request.matrix(), time.request.label(), fixed(time.microseconds, 1),
              speed(time.microseconds), speed(time.memcpy_microseconds),
              speed(time.copy_kernel_microseconds), fixed(copy / time.microseconds, 3),
              remark(time.failure));
  }
  table.print();
  return std::ranges::all_of(times, [](const CastTime& time) { return time.failure.empty(); });
}

bool print_times(const std::vector<HotTableTime>& times) {
  Table table(">>><");
  table.add("table bytes", "kHints", "us");
  for (const HotTableTime& time : times) {
    table.add(time.table_bytes, time.hints, fixed(time.microseconds, 1), remark(time.failure));
  }
  fmt::print("\nA hot table beside a stream of {} bytes\n{}", kHotStreamBytes, table.take());
  return std::ranges::all_of(times, [](const HotTableTime& time) { return time.failure.empty(); });
}

Json cast_json(const CastTime& time) {
  return {{"matrix", time.request.matrix()},
          {"scaling", time.request.scaling()},
          {"settings", time.request.settings()},
          {"passed", time.failure.empty()},
          {"bytes", time.request.traffic()},
          {"microseconds", rounded(time.microseconds)},
          {"memcpy_microseconds", rounded(time.memcpy_microseconds)},
          {"copy_kernel_microseconds", rounded(time.copy_kernel_microseconds)}};
}

}  // namespace

bool bench_casts(Device& gpu, std::vector<Trial> trials, bool whole_lesson, uint64_t seed,
                 Json& fields) {
  if (whole_lesson) {
    Trial variants = {trials.front().group, kCastShapes.front(), {}};
    for (const char* variant : kVariants) {
      Contender contender = *trials.front().entries.front().contender;
      contender.pin(variant);
      variants.entries.push_back(step_entry(contender));
    }
    trials.push_back(variants);
  }
  std::vector<CastRequest> requests;
  Json& rows = fields["casts"];
  for (const Trial& trial : trials) {
    for (const Entry& entry : trial.entries) {
      require_capacity(gpu, trial.shape, *entry.contender->step);
      for (const CastRequest& request : cast_requests(*entry.contender, trial.shape)) {
        requests.push_back(request);
        rows.push_back({{"group", trial.group}, {"contender", entry.name}});
      }
    }
  }
  fmt::print("{}; memcpy and copy are in GB/s, and ratio is to the faster\n", gpu.name());
  const std::vector<CastTime> casts = time_casts(gpu, requests, seed);
  for (size_t i = 0; i < casts.size(); ++i) rows[i].update(cast_json(casts[i]));
  const bool passed = print_times(casts);
  fields["hot_table"] = Json::array();
  if (!whole_lesson) return passed;

  const std::vector<HotTableTime> hot_table = time_hot_table(gpu, seed);
  for (const HotTableTime& time : hot_table) {
    fields["hot_table"].push_back({{"table_bytes", time.table_bytes},
                                   {"stream_bytes", kHotStreamBytes},
                                   {"hints", time.hints},
                                   {"passed", time.failure.empty()},
                                   {"microseconds", rounded(time.microseconds)}});
  }
  return print_times(hot_table) && passed;
}

}  // namespace stepgemm
