// `stepgemm reproduce`: the published progression, measured again and set beside the original.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "bench/bench.h"
#include "bench/result_file.h"
#include "cli/commands.h"
#include "common/files/json_field.h"
#include "common/files/mapped_file.h"
#include "common/files/output_file.h"
#include "common/runtime/source.h"
#include "common/table.h"

namespace stepgemm {
namespace {

namespace fs = std::filesystem;

// docs/measure/reproduce.md shows the runs behind it.
constexpr double kExpectedSpread = 0.03;
constexpr double kPerCent = 100;

struct Speed {
  std::string shape;
  std::string contender;
  std::string baseline;          // empty for cuBLASLt itself
  std::optional<double> tflops;  // unless it failed its check
};

struct Ladder {
  std::string card;
  std::vector<Speed> speeds;

  [[nodiscard]] const Speed* find(const std::string& shape, const std::string& contender) const {
    const auto found = std::ranges::find_if(speeds, [&](const Speed& speed) {
      return speed.shape == shape && speed.contender == contender;
    });
    return found == speeds.end() ? nullptr : &*found;
  }

  [[nodiscard]] std::optional<double> over_baseline(const Speed& speed) const {
    const Speed* const baseline = find(speed.shape, speed.baseline);
    if (baseline == nullptr || !baseline->tflops || !speed.tflops) return std::nullopt;
    return *speed.tflops / *baseline->tflops;
  }
};

Speed read_speed(const JsonField& row) {
  Speed speed = {row["shape"].text(), row["contender"].text(), "", std::nullopt};
  if (!row["step"].is_null() && row["step"].whole<int>() > 0)
    speed.baseline = row["baseline"].text();
  if (row["passed"].flag()) speed.tflops = row["tflops"].positive_number();
  return speed;
}

// The last two explain most differences between cards. A file need not have them.
std::string describe_card(const JsonField& environment) {
  const std::string limit = environment["power_limit"].text("");
  const int clock = environment["sm_clock_mhz"].whole<int>(0);
  return fmt::format("{}, {} SMs{}{}", environment["card"].text(), environment["sms"].whole<int>(),
                     limit.empty() ? "" : ", power limit " + limit,
                     clock == 0 ? "" : fmt::format(", clock up to {} MHz", clock));
}

Ladder read_ladder(const fs::path& file) {
  const MappedFile mapped(file);
  try {
    const JsonField document = JsonField::parse(mapped.bytes());
    if (document["format"].text() != "stepgemm-results" ||
        document["version"].whole<int>() != kResultVersion) {
      throw InputError(fmt::format("expected stepgemm-results version {}", kResultVersion));
    }
    Ladder ladder = {describe_card(document["environment"]), {}};
    for (const JsonField& row : document["measurements"].list()) {
      ladder.speeds.push_back(read_speed(row));
    }
    return ladder;
  } catch (const std::exception& error) {
    throw InputError(fmt::format("{} is no result file of bench: {}", file.string(), error.what()));
  }
}

std::string title(const Speed& speed) {
  return speed.baseline.empty() ? speed.contender : find_step(speed.contender).folder_name();
}

std::string figure(std::optional<double> tflops) {
  return tflops ? fmt::format("{:.4g}", *tflops) : "";
}

std::string times(std::optional<double> ratio) {
  return ratio ? fmt::format("{:#.3g}x", *ratio) : "";
}

// False if one of the reader's kernels was wrong.
bool print_comparison(const Ladder& yours, const Ladder& published) {
  Table table("<>>>>><");
  fmt::print("Yours:     {}\nPublished: {}\n", yours.card, published.card);
  int outside = 0;
  int compared = 0;
  bool passed = true;
  std::string shape;
  for (const Speed& theirs : published.speeds) {
    if (theirs.shape != shape) {
      shape = theirs.shape;
      table.add();
      table.add(shape, "TFLOPS", "published", "difference", "vs cuBLASLt", "published");
    }
    const Speed* const own = yours.find(shape, theirs.contender);
    if (own == nullptr || !own->tflops) {
      passed = passed && own == nullptr;
      table.add(title(theirs), "", figure(theirs.tflops), "", "", "",
                own == nullptr ? "not measured" : "FAILED its check");
      continue;
    }
    const double difference = *own->tflops / theirs.tflops.value() - 1;
    const bool is_outside = std::abs(difference) > kExpectedSpread;
    outside += is_outside ? 1 : 0;
    ++compared;
    table.add(title(theirs), figure(own->tflops), figure(theirs.tflops),
              fmt::format("{:+.1f}%", difference * kPerCent), times(yours.over_baseline(*own)),
              times(published.over_baseline(theirs)), is_outside ? "outside the spread" : "");
  }
  table.print();
  fmt::print(
      "\n{} of {} figures lie within {:.0f}% of the published ones, as another H100 SXM's should.\n"
      "Each is the median of 11 bursts with a cold L2. docs/measure/reproduce.md has the method.\n",
      compared - outside, compared, kExpectedSpread * kPerCent);
  return passed;
}

}  // namespace

bool reproduce_command(CommandLine& line) {
  fs::path out = "my-ladder.json";
  fs::path file;
  line.text("--out", "FILE", out, "Default: my-ladder.json");
  line.text("--from", "FILE", file, "Compare this earlier result, on any machine");
  line.excludes("--from", {"--out"});
  line.parse();

  const fs::path original = source_root() / "results/h100-ladder.json";
  const Ladder published = read_ladder(original);
  if (file.empty()) {
    file = out;
    require_writable(file, std::array{original});
    BenchOptions bench;
    bench.plan = source_root() / "bench/plans/ladder.json";
    bench.out = file;
    run_bench(bench);
    fmt::print("\nYour figures are in {}.\n\n", file.string());
  }
  const Ladder yours = read_ladder(file);
  if (std::ranges::none_of(published.speeds, [&](const Speed& speed) {
        return yours.find(speed.shape, speed.contender) != nullptr;
      })) {
    throw InputError(fmt::format("{} has no measurement of the published ladder", file.string()));
  }
  return print_comparison(yours, published);
}

}  // namespace stepgemm
