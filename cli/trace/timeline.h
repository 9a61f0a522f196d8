// What each warpgroup of a traced block did, and when: the marks of common/ptx/trace.cuh, decoded.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "common/ptx/trace_format.h"

namespace stepgemm {

enum class Activity : uint8_t {
  kLoad,
  kWaitMbarrier,
  kWgmmaIssue,
  kWaitWgmma,
  kPromote,
  kStore,
  kWaitStore,
  kWaitBarrier,
  kWaitKernel,
  kOther,
};

constexpr std::array<std::string_view, static_cast<size_t>(Activity::kOther) + 1> kActivityNames = {
    "load",  "wait: mbarrier", "issue wgmma",   "wait: wgmma",  "promote",
    "store", "wait: store",    "wait: barrier", "wait: kernel", "other"};

// In cycles since the block began. On the emulator, in marks.
struct Interval {
  int64_t begin = 0;
  int64_t end = 0;

  [[nodiscard]] int64_t length() const { return end - begin; }
  bool operator==(const Interval&) const = default;
};

struct Slice {
  Activity activity = Activity::kOther;
  Interval time;

  bool operator==(const Slice&) const = default;
};

// A warpgroup, as seen by the one of its warps that left the most marks.
struct Track {
  int warpgroup = 0;
  int warp = 0;
  std::vector<Slice> slices;
  // Each group of wgmmas, from its fence, or the end of the one before, to the end of its wait.
  std::vector<Interval> wgmmas;
};

struct Timeline {
  std::vector<Track> tracks;
  int64_t length = 0;
  // The same by the wall clock, which only a GPU has.
  int64_t nanoseconds = 0;

  // For how long at least one warpgroup has a wgmma in flight.
  [[nodiscard]] int64_t wgmma_time() const;
};

// `promotes` says whether what follows a wait for wgmmas is promotion. Throws InputError if a warp
// ran out of rows.
Timeline decode_timeline(std::span<const ptx::TraceEntry> buffer, bool promotes);

}  // namespace stepgemm
