#include "cli/trace/timeline_output.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/device_choice.h"
#include "common/files/shapes.h"
#include "common/table.h"

namespace stepgemm {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kTraceFormatVersion = 1;
constexpr int kProcess = 1;
constexpr double kNanosecondsInMicrosecond = 1e3;
constexpr std::string_view kOrderOnly = "order only: the emulator has no clock";

struct Total {
  int64_t slices = 0;
  int64_t time = 0;
};

Total total_of(const Track& track, size_t activity) {
  Total total;
  for (const Slice& slice : track.slices) {
    if (static_cast<size_t>(slice.activity) != activity) continue;
    ++total.slices;
    total.time += slice.time.length();
  }
  return total;
}

bool is_timed(const TraceSubject& subject) { return subject.device == DeviceKind::kGpu; }

double share(int64_t time, const Timeline& timeline) {
  return static_cast<double>(time) / static_cast<double>(timeline.length);
}

std::string name_of(const Track& track) { return fmt::format("warpgroup {}", track.warpgroup); }

std::string title(const TraceSubject& subject) {
  return fmt::format("{} {} on {}, block {}", subject.contender, to_string(subject.shape),
                     subject.device_name, subject.block);
}

// The lines of the array "traceEvents", in Chrome's Trace Event Format.
class Events {
 public:
  Events(const Timeline& timeline, const TraceSubject& subject) : timed_(is_timed(subject)) {
    // A block can be shorter than a tick of the wall clock.
    if (timed_) tick_ = timeline.nanoseconds > 0 ? share(timeline.nanoseconds, timeline) : 1;
    name("process_name",
         timed_ ? title(subject) : fmt::format("{} ({})", title(subject), kOrderOnly));
  }

  void begin_track(const std::string& track) {
    ++track_;
    name("thread_name", track);
  }

  // Both ends are rounded to whole nanoseconds, so that neighbours cannot overlap.
  void add(std::string_view activity, Interval time) {
    const double begin = std::round(static_cast<double>(time.begin) * tick_);
    const double end = std::round(static_cast<double>(time.end) * tick_);
    Json event = {{"ph", "X"},
                  {"pid", kProcess},
                  {"tid", track_},
                  {"name", activity},
                  {"ts", begin / kNanosecondsInMicrosecond},
                  {"dur", (end - begin) / kNanosecondsInMicrosecond}};
    if (timed_) event["args"] = {{"cycle", time.begin}, {"cycles", time.length()}};
    lines_.push_back(event.dump());
  }

  [[nodiscard]] const std::vector<std::string>& lines() const { return lines_; }

 private:
  void name(std::string_view what, const std::string& text) {
    const Json event = {{"ph", "M"},
                        {"pid", kProcess},
                        {"tid", track_},
                        {"name", what},
                        {"args", {{"name", text}}}};
    lines_.push_back(event.dump());
  }

  bool timed_;
  double tick_ = kNanosecondsInMicrosecond;  // the nanoseconds of one unit of the timeline
  int track_ = kProcess;                     // Perfetto gives that number to the process itself
  std::vector<std::string> lines_;
};

Json summary_fields(const Timeline& timeline, bool timed) {
  Json summary = Json::object();
  if (timed) {
    summary = {{"cycles", timeline.length},
               {"nanoseconds", timeline.nanoseconds},
               {"wgmma_in_flight", share(timeline.wgmma_time(), timeline)}};
  }
  for (const Track& track : timeline.tracks) {
    Json activities = Json::object();
    for (size_t activity = 0; activity < kActivityNames.size(); ++activity) {
      const Total total = total_of(track, activity);
      if (total.slices == 0) continue;
      Json& entry = activities[std::string(kActivityNames[activity])];
      entry["slices"] = total.slices;
      if (timed) entry["share"] = share(total.time, timeline);
    }
    summary["warpgroups"].push_back({{"warp", track.warp}, {"activities", activities}});
  }
  return summary;
}

}  // namespace

std::string timeline_json(const Timeline& timeline, const TraceSubject& subject) {
  Events events(timeline, subject);
  for (const Track& track : timeline.tracks) {
    events.begin_track(name_of(track));
    for (const Slice& slice : track.slices) {
      events.add(kActivityNames[static_cast<size_t>(slice.activity)], slice.time);
    }
    if (!track.wgmmas.empty()) events.begin_track(name_of(track) + " in flight");
    for (const Interval& group : track.wgmmas) events.add("wgmma", group);
  }
  const Json about = {{"format", "stepgemm-trace"},
                      {"format_version", kTraceFormatVersion},
                      {"contender", subject.contender},
                      {"shape", to_string(subject.shape)},
                      {"block", subject.block},
                      {"device", to_string(subject.device)},
                      {"device_name", subject.device_name},
                      {"clock", is_timed(subject) ? "the SM's cycle counter" : kOrderOnly},
                      {"summary", summary_fields(timeline, is_timed(subject))}};
  return fmt::format("{{\"traceEvents\": [\n{}\n],\n\"otherData\": {}}}\n",
                     fmt::join(events.lines(), ",\n"), about.dump(1));
}

std::string timeline_summary(const Timeline& timeline, const TraceSubject& subject) {
  const bool timed = is_timed(subject);
  const std::string extent =
      timed ? fmt::format("{} cycles in {:.2f} us", timeline.length,
                          static_cast<double>(timeline.nanoseconds) / kNanosecondsInMicrosecond)
            : std::string(kOrderOnly);
  Table table('<' + std::string(timeline.tracks.size(), '>'));
  std::vector<std::string> cells = {timed ? "Share of time" : "Slices"};
  for (const Track& track : timeline.tracks) cells.push_back(name_of(track));
  table.add_row(cells);
  for (size_t activity = 0; activity < kActivityNames.size(); ++activity) {
    cells = {std::string(kActivityNames[activity])};
    bool occurs = false;
    for (const Track& track : timeline.tracks) {
      const Total total = total_of(track, activity);
      occurs = occurs || total.slices > 0;
      cells.push_back(timed ? percent(share(total.time, timeline)) : std::to_string(total.slices));
    }
    if (occurs) table.add_row(cells);
  }
  const std::string text = fmt::format("{}; {}\n{}", title(subject), extent, table.take());
  return timed ? fmt::format("{}A wgmma is in flight {} of the time.\n", text,
                             percent(share(timeline.wgmma_time(), timeline)))
               : text;
}

}  // namespace stepgemm
