#include "cli/quantize.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "bench/check/capacity.h"
#include "bench/quantize/check.h"
#include "bench/quantize/timing.h"
#include "bench/result_file.h"
#include "common/runtime/gpu_device.h"

namespace stepgemm {
namespace {

constexpr Shape kLargeShape = {.m = 16384, .n = 16384, .k = 7168};
constexpr Shape kMediumShape = {.m = 4096, .n = 4096, .k = 7168};
constexpr std::array kVariants = {"kInputBytes=4", "kGranularity=32", "kPowerOfTwo=1",
                                  "kHints=0",      "kHints=1",        "kThreads=128",
                                  "kThreads=256",  "kThreads=512"};

std::vector<CastRequest> requests_for(const Shape& shape, std::vector<std::string> constants = {}) {
  return cast_requests({.step = "", .constants = std::move(constants), .file = {}}, shape);
}

void require_room(const Device& device, const Shape& shape) {
  // At worst FP32 on the host and on the device, a slot to read and one to write, and the results.
  constexpr double kBytesForEachValue = 20;
  const auto rows = static_cast<double>(std::max(shape.m, shape.n));
  require_bytes(device, shape, rows * static_cast<double>(shape.k) * kBytesForEachValue);
}

// A kernel fault ends the checks, because a GPU runs nothing after one.
std::vector<CastCheck> check_all(Device& device, std::span<const CastRequest> requests,
                                 uint64_t seed) {
  std::vector<CastCheck> checks;
  try {
    for (const CastRequest& request : requests) {
      const auto input = cast_input(request.cast, request.type, DataKind::kScaled, seed);
      CastCheck& check = checks.emplace_back(CastCheck{request.label() + ' ' + request.matrix()});
      check.failure = check_cast(device, request, input, upload_input(device, request.type, input));
    }
    const Cast& first = requests.front().cast;
    const auto k_blocks = static_cast<int32_t>(ceil_div(first.columns, first.granularity));
    checks.push_back({fmt::format("scale layouts {}x{}", first.rows, k_blocks)});
    checks.back().failure = check_scale_layouts(device, {first.rows, {k_blocks}}, seed);
  } catch (const KernelFault& fault) {
    checks.back().failure = fmt::format("Kernel fault: {}\n", fault.what());
  }
  return checks;
}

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

Json result_json(const Device& gpu, const std::vector<CastTime>& casts,
                 const std::vector<HotTableTime>& hot_table) {
  Json document = result_header("stepgemm-quantize", gpu);
  document["casts"] = Json::array();
  for (const CastTime& time : casts) {
    document["casts"].push_back(
        {{"matrix", time.request.matrix()},
         {"scaling", time.request.scaling()},
         {"settings", time.request.settings()},
         {"passed", time.failure.empty()},
         {"bytes", time.request.traffic()},
         {"microseconds", rounded(time.microseconds)},
         {"memcpy_microseconds", rounded(time.memcpy_microseconds)},
         {"copy_kernel_microseconds", rounded(time.copy_kernel_microseconds)}});
  }
  document["hot_table"] = Json::array();
  for (const HotTableTime& time : hot_table) {
    document["hot_table"].push_back({{"table_bytes", time.table_bytes},
                                     {"stream_bytes", kHotStreamBytes},
                                     {"hints", time.hints},
                                     {"passed", time.failure.empty()},
                                     {"microseconds", rounded(time.microseconds)}});
  }
  return document;
}

}  // namespace

std::vector<CastCheck> run_quantize(Device& device, std::span<const CastRequest> requests,
                                    const Shape& shape, uint64_t seed) {
  require_room(device, shape);
  const std::vector<CastCheck> checks = check_all(device, requests, seed);
  for (const CastCheck& check : checks) {
    fmt::print("{} {} on {}: {}\n", QuantizeStep::kFolder, check.name, device.name(),
               check.passed() ? "passed, bit for bit" : "FAILED");
    std::fflush(stdout);
    fmt::print(stderr, "{}", check.failure);
  }
  return checks;
}

bool bench_quantize(const BenchOptions& options) {
  if (!std::ranges::all_of(options.contenders, QuantizeStep::is_named)) {
    throw InputError(
        fmt::format("{} is timed in GB/s, apart from the GEMMs", QuantizeStep::kFolder));
  }
  if (!options.benchmark_flags.empty()) {
    throw InputError(
        fmt::format("{} does not take {}", QuantizeStep::kFolder, options.benchmark_flags.front()));
  }
  const std::vector<Shape> shapes =
      options.shapes.empty() ? std::vector{kLargeShape, kMediumShape} : options.shapes;
  std::vector<CastRequest> requests;
  const auto add = [&](const std::vector<CastRequest>& more) {
    requests.insert(requests.end(), more.begin(), more.end());
  };
  for (const Shape& shape : shapes) {
    for (const std::string& step : options.contenders) {
      add(cast_requests({step, {}, options.kernel}, shape));
    }
  }
  const bool whole_lesson =
      options.shapes.empty() && options.kernel.empty() &&
      std::ranges::all_of(requests, [](const auto& request) { return request.pinned.empty(); });
  if (whole_lesson) {
    for (const char* variant : kVariants) add(requests_for(kLargeShape, {variant}));
  }

  const std::unique_ptr<Device> gpu = open_gpu();
  for (const Shape& shape : shapes) require_room(*gpu, shape);
  fmt::print("{}; memcpy and copy are in GB/s, and ratio is to the faster\n", gpu->name());
  const std::vector<CastTime> casts = time_casts(*gpu, requests, options.seed);
  bool passed = print_times(casts);
  std::vector<HotTableTime> hot_table;
  if (whole_lesson) {
    hot_table = time_hot_table(*gpu, options.seed);
    passed = print_times(hot_table) && passed;
  }
  if (!options.out.empty()) write_result_file(options.out, result_json(*gpu, casts, hot_table));
  return passed;
}

bool check_quantize_for_ladder(Device& device, const Shape& shape, Table& table) {
  const std::vector<CastCheck> checks = check_all(device, requests_for(shape), 0);
  for (const CastCheck& check : checks) fmt::print(stderr, "{}", check.failure);
  const bool passed = std::ranges::all_of(checks, &CastCheck::passed);
  table.add(QuantizeStep::kFolder, passed ? "passed" : "FAILED", passed ? "exact" : "-",
            QuantizeStep::kIdea);
  table.print();
  return passed;
}

bool time_quantize_for_ladder(Device& gpu, const Shape& shape) {
  require_room(gpu, shape);
  fmt::print("\n{}, beside two copies of the same traffic, in GB/s\n\n", QuantizeStep::kFolder);
  return print_times(time_casts(gpu, requests_for(shape), 0));
}

}  // namespace stepgemm
