#include "cli/trace/timeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <utility>

#include "common/errors.h"

namespace stepgemm {
namespace {

using ptx::Mark;
using ptx::TraceEntry;

constexpr int kWarpgroupWarps = 4;

struct WarpMarks {
  int warp = 0;
  std::vector<TraceEntry> marks;  // without the two readings of the wall clock
  uint32_t wall_begin = 0;
  uint32_t wall_end = 0;
};

// Both clocks have 32 bits, and may wrap while the kernel runs.
int64_t since(uint32_t origin, uint32_t time) { return static_cast<int32_t>(time - origin); }

// Rows past a warp's exit may hold the marks of an earlier launch.
std::vector<WarpMarks> read_warps(std::span<const TraceEntry> buffer) {
  std::vector<WarpMarks> warps;
  for (size_t warp = 0; warp < ptx::kTraceWarps && buffer[warp].mark != Mark::kNone; ++warp) {
    WarpMarks& read = warps.emplace_back();
    read.warp = static_cast<int>(warp);
    read.wall_begin = buffer[warp].time;
    size_t next = warp + ptx::kTraceWarps;
    for (; next < buffer.size() && buffer[next].mark != Mark::kWallClock;
         next += ptx::kTraceWarps) {
      read.marks.push_back(buffer[next]);
    }
    if (next >= buffer.size()) {
      throw InputError(fmt::format("warp {} did not finish within {} marks: trace a smaller shape",
                                   warp, buffer.size() / ptx::kTraceWarps));
    }
    read.wall_end = buffer[next].time;
  }
  if (warps.empty()) throw KernelFault("the traced block left no marks");
  return warps;
}

Activity activity_after(Mark mark, bool promotes) {
  switch (mark) {
    case Mark::kLoad:
      return Activity::kLoad;
    case Mark::kStore:
      return Activity::kStore;
    case Mark::kWaitMbarrier:
      return Activity::kWaitMbarrier;
    case Mark::kWaitBarrier:
      return Activity::kWaitBarrier;
    case Mark::kWaitStore:
      return Activity::kWaitStore;
    case Mark::kWaitKernel:
      return Activity::kWaitKernel;
    case Mark::kWgmmaIssue:
      return Activity::kWgmmaIssue;
    case Mark::kWaitWgmma:
      return Activity::kWaitWgmma;
    case Mark::kWgmmaDone:
      return promotes ? Activity::kPromote : Activity::kOther;
    default:
      return Activity::kOther;
  }
}

std::vector<Slice> slices_of(std::span<const TraceEntry> marks, uint32_t origin, bool promotes) {
  std::vector<Slice> slices;
  for (size_t i = 0; i + 1 < marks.size(); ++i) {
    const Activity activity = activity_after(marks[i].mark, promotes);
    if (slices.empty() || slices.back().activity != activity) {
      slices.push_back({activity, {.begin = since(origin, marks[i].time)}});
    }
    slices.back().time.end = since(origin, marks[i + 1].time);
  }
  return slices;
}

std::vector<Interval> wgmmas_of(std::span<const TraceEntry> marks, uint32_t origin) {
  std::vector<Interval> done;
  std::deque<int64_t> in_flight;
  constexpr int64_t kNever = std::numeric_limits<int64_t>::max();
  int64_t fenced = kNever;
  for (const TraceEntry& entry : marks) {
    const int64_t now = since(origin, entry.time);
    if (entry.mark == Mark::kWgmmaIssue) fenced = std::min(fenced, now);
    if (entry.mark == Mark::kWgmmaCommitted) {
      in_flight.push_back(std::min(std::exchange(fenced, kNever), now));
    }
    if (entry.mark != Mark::kWgmmaDone) continue;
    for (; in_flight.size() > entry.operand; in_flight.pop_front()) {
      done.push_back({std::max(in_flight.front(), done.empty() ? 0 : done.back().end), now});
    }
  }
  return done;
}

}  // namespace

int64_t Timeline::wgmma_time() const {
  std::vector<Interval> all;
  for (const Track& track : tracks) all.insert(all.end(), track.wgmmas.begin(), track.wgmmas.end());
  std::ranges::sort(all, {}, &Interval::begin);
  int64_t total = 0;
  int64_t counted_until = 0;
  for (const Interval& group : all) {
    total += std::max<int64_t>(group.end - std::max(group.begin, counted_until), 0);
    counted_until = std::max(counted_until, group.end);
  }
  return total;
}

Timeline decode_timeline(std::span<const TraceEntry> buffer, bool promotes) {
  const std::vector<WarpMarks> warps = read_warps(buffer);
  uint32_t origin = warps.front().marks.at(0).time;
  uint32_t wall_origin = warps.front().wall_begin;
  for (const WarpMarks& warp : warps) {
    if (since(origin, warp.marks.at(0).time) < 0) origin = warp.marks.front().time;
    if (since(wall_origin, warp.wall_begin) < 0) wall_origin = warp.wall_begin;
  }

  Timeline timeline;
  for (const WarpMarks& warp : warps) {
    timeline.length = std::max(timeline.length, since(origin, warp.marks.back().time));
    timeline.nanoseconds = std::max(timeline.nanoseconds, since(wall_origin, warp.wall_end));
  }
  for (size_t first = 0; first < warps.size(); first += kWarpgroupWarps) {
    const auto group =
        std::span(warps).subspan(first, std::min<size_t>(kWarpgroupWarps, warps.size() - first));
    const WarpMarks& busiest =
        *std::ranges::max_element(group, {}, [](const auto& warp) { return warp.marks.size(); });
    timeline.tracks.push_back({.warpgroup = busiest.warp / kWarpgroupWarps,
                               .warp = busiest.warp,
                               .slices = slices_of(busiest.marks, origin, promotes),
                               .wgmmas = wgmmas_of(busiest.marks, origin)});
  }
  return timeline;
}

}  // namespace stepgemm
