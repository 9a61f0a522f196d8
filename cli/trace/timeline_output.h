// A timeline as a file for Perfetto, and as a summary. docs/reference/tracing.md describes both.
#pragma once

#include <string>

#include "cli/trace/timeline.h"
#include "common/numerics/problem.h"
#include "common/runtime/device.h"

namespace stepgemm {

// What was traced, and where.
struct TraceSubject {
  std::string contender;
  Shape shape;
  int block = 0;
  DeviceKind device = DeviceKind::kEmulator;
  std::string device_name;
};

std::string timeline_json(const Timeline& timeline, const TraceSubject& subject);

// Shares of time on a GPU. The emulator has no time, so there it counts the slices.
std::string timeline_summary(const Timeline& timeline, const TraceSubject& subject);

}  // namespace stepgemm
