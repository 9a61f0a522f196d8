// Made-up marks, as a GPU would leave them, decoded and summed up.
#include "cli/trace/timeline.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "cli/trace/timeline_output.h"
#include "common/errors.h"

namespace stepgemm {
namespace {

using ptx::Mark;
using ptx::TraceEntry;
using testing::ElementsAre;
using testing::HasSubstr;

class Marks : public testing::Test {
 protected:
  static constexpr size_t kRows = 16;
  // Both clocks wrap during the run, and a cycle takes half a nanosecond.
  static constexpr uint32_t kFirstCycle = UINT32_MAX - 149;
  static constexpr uint32_t kFirstNanosecond = UINT32_MAX - 9;

  void record(size_t warp, const std::vector<TraceEntry>& marks) {
    size_t row = 0;
    const auto add = [&](TraceEntry entry) { buffer_.at(row++ * ptx::kTraceWarps + warp) = entry; };
    add({kFirstNanosecond + marks.front().time / 2, Mark::kWallClock, 0});
    for (const TraceEntry& mark : marks) add({kFirstCycle + mark.time, mark.mark, mark.operand});
    add({kFirstNanosecond + marks.back().time / 2, Mark::kWallClock, 0});
  }

  void SetUp() override {
    for (size_t warp = 0; warp < 8; ++warp) {
      record(warp, {{0, Mark::kOther, 0}, {10, Mark::kExit, 0}});
    }
    // Two groups in flight at once.
    record(0, {{20, Mark::kWgmmaIssue, 0},
               {30, Mark::kWgmmaCommitted, 0},
               {100, Mark::kWgmmaIssue, 0},
               {110, Mark::kWgmmaCommitted, 0},
               {120, Mark::kWaitWgmma, 0},
               {200, Mark::kWgmmaDone, 1},
               {300, Mark::kWaitWgmma, 0},
               {400, Mark::kWgmmaDone, 0},
               {500, Mark::kStore, 0},
               {1000, Mark::kExit, 0}});
    // The busy warp is not its warpgroup's first.
    record(5, {{0, Mark::kLoad, 0},
               {50, Mark::kLoad, 0},
               {350, Mark::kWgmmaIssue, 0},
               {360, Mark::kWgmmaCommitted, 0},
               {360, Mark::kWaitWgmma, 0},
               {620, Mark::kWgmmaDone, 0},
               {700, Mark::kExit, 0}});
  }

  std::vector<TraceEntry> buffer_ = std::vector<TraceEntry>(kRows * ptx::kTraceWarps);
  TraceSubject subject_ = {"step", {1, 8, 16}, 0, DeviceKind::kGpu, "a card"};
};

TEST_F(Marks, BecomeSlicesOfTheBusiestWarp) {
  const Timeline timeline = decode_timeline(buffer_, true);
  EXPECT_EQ(timeline.length, 1000);
  EXPECT_EQ(timeline.nanoseconds, 500);
  ASSERT_EQ(timeline.tracks.size(), 2);
  EXPECT_EQ(timeline.tracks[1].warp, 5);
  EXPECT_THAT(
      timeline.tracks[1].slices,
      ElementsAre(Slice{Activity::kLoad, {0, 350}}, Slice{Activity::kWgmmaIssue, {350, 360}},
                  Slice{Activity::kOther, {360, 360}}, Slice{Activity::kWaitWgmma, {360, 620}},
                  Slice{Activity::kPromote, {620, 700}}));
  EXPECT_EQ(decode_timeline(buffer_, false).tracks[1].slices.back().activity, Activity::kOther);
}

TEST_F(Marks, CountOverlappingWgmmasOnce) {
  const Timeline timeline = decode_timeline(buffer_, true);
  EXPECT_THAT(timeline.tracks[0].wgmmas, ElementsAre(Interval{20, 200}, Interval{200, 400}));
  EXPECT_THAT(timeline.tracks[1].wgmmas, ElementsAre(Interval{350, 620}));
  EXPECT_EQ(timeline.wgmma_time(), 600);
}

TEST_F(Marks, GiveSharesAndMicroseconds) {
  const Timeline timeline = decode_timeline(buffer_, true);
  const std::string summary = timeline_summary(timeline, subject_);
  EXPECT_THAT(summary, testing::ContainsRegex("promote +20.0% +8.0%"));
  EXPECT_THAT(summary, HasSubstr("1000 cycles in 0.50 us"));
  EXPECT_THAT(summary, HasSubstr("in flight 60.0%"));

  const auto file = nlohmann::json::parse(timeline_json(timeline, subject_));
  EXPECT_EQ(file["otherData"]["summary"]["wgmma_in_flight"], 0.6);
  EXPECT_EQ(file["otherData"]["summary"]["warpgroups"][0]["activities"]["store"]["share"], 0.5);
  const nlohmann::json& last = file["traceEvents"].back();
  EXPECT_EQ(last["ts"], 0.175);
  EXPECT_EQ(last["dur"], 0.135);
  EXPECT_EQ(last["args"]["cycles"], 270);
}

TEST_F(Marks, ThatOverflowAreRefused) {
  for (size_t row = 1; row < kRows; ++row) buffer_[row * ptx::kTraceWarps + 2].mark = Mark::kLoad;
  EXPECT_THROW(decode_timeline(buffer_, true), InputError);
}

}  // namespace
}  // namespace stepgemm
