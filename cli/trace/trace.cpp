#include <fmt/format.h>

#include <array>
#include <climits>
#include <memory>

#include "bench/check/capacity.h"
#include "bench/check/task.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/trace/timeline_output.h"
#include "common/errors.h"
#include "common/files/output_file.h"

namespace stepgemm {
namespace {

// Each launch overwrites the marks of the one before, so the trace shows warm caches.
constexpr int kGpuLaunches = 5;

bool report_failure(const CheckResult& check, std::string_view kernel) {
  if (!check.passed()) {
    fmt::print(stderr, "{} gives a wrong result, so no timeline was written.\n{}", kernel,
               describe_failure(check));
  }
  return !check.passed();
}

}  // namespace

bool trace_command(CommandLine& line) {
  KernelChoice kernel;
  DeviceChoice choice;
  std::optional<Shape> given_shape;
  GroupOptions groups;
  int block = 0;
  std::filesystem::path out = "trace.json";
  add_kernel_options(line, kernel);
  add_shape(line, given_shape, "Default: 4096x4096x4096 on a GPU, else " + to_string(kSmallShape));
  add_groups(line, groups);
  line.number("--block", block, 0, INT_MAX, "The block to follow (default: 0)");
  line.text("--out", "FILE", out, "The timeline (default: trace.json)");
  add_device_options(line, choice);
  line.parse();

  const Contender chosen = choose_contender(kernel);
  require_writable(out, std::array{chosen.source.file});
  const std::unique_ptr<Device> device = open_device(choice);
  const Shape shape = chosen.arrange(groups.apply(
      given_shape.value_or(usual_shape(*chosen.step, device->kind() == DeviceKind::kGpu, groups))));
  require_capacity(*device, shape, *chosen.step);
  const Contender contender = chosen.for_shape(shape, device->sm_count());
  const Task task = tasks_of(contender, {shape}).front();

  // The kernel runs without marks first, so that a fault is reported just as `run` reports it.
  if (report_failure(task.run(*device, {}), "The kernel")) return false;
  if (const int64_t blocks = task.plan(*device).blocks; block >= blocks) {
    throw InputError(
        fmt::format("--block is {}, but the launch has blocks 0 to {}", block, blocks - 1));
  }
  size_t room = size_t{2} * ptx::kTraceBytes;
  const Buffer memory = device->allocate(room);
  void* buffer = memory.get();
  std::align(ptx::kTraceBytes, ptx::kTraceBytes, buffer, room);
  device->fill(buffer, 0, ptx::kTraceBytes);
  const Attempt traced = {.trace = {.buffer = buffer, .block = block},
                          .launches = device->kind() == DeviceKind::kGpu ? kGpuLaunches : 1};
  if (report_failure(task.run(*device, traced), "With its marks, the kernel")) return false;
  std::vector<ptx::TraceEntry> entries(size_t{ptx::kTraceRows} * ptx::kTraceWarps);
  device->download(entries.data(), buffer, std::span(entries).size_bytes());

  const Timeline timeline =
      decode_timeline(entries, contender.step->accumulation == Accumulation::kPromoted);
  const TraceSubject subject = {.contender = contender.label(),
                                .shape = shape,
                                .block = block,
                                .device = device->kind(),
                                .device_name = device->name()};
  write_atomically(out, {timeline_json(timeline, subject)});
  fmt::print("{}Wrote {}: open it at https://ui.perfetto.dev\n",
             timeline_summary(timeline, subject), out.string());
  return true;
}

}  // namespace stepgemm
