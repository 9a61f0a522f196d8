// `stepgemm facts`: what the project's own functions answer, as JSON for pictures and web pages.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/facts/topics.h"
#include "cli/options.h"
#include "steps/09_jit/selector.h"

namespace stepgemm {
namespace {

using namespace facts;

constexpr int kFactsVersion = 1;
constexpr int kLargestTile = 256;
constexpr int kMaxBand = 1024;
constexpr int kMaxStages = 64;

struct Topic {
  std::string name;
  Json (*answer)(const FactsOptions& options);
  std::set<std::string> options;
};

std::vector<Topic> topics() {
  return {
      {"tiles", tiles, {"--shape", "--tile", "--sms", "--band", "--cluster"}},
      {"banks", banks, {"--swizzle", "--access"}},
      {"swizzle", swizzle, {"--swizzle"}},
      {"descriptor", descriptor, {"--bits", "--tile"}},
      {"accumulator", accumulator, {"--tile"}},
      {"ring", ring, {"--shape", "--stages"}},
      {"barriers", barriers, {"--shape", "--stages", "--kernel"}},
      {"scales", scales, {"--shape", "--tile"}},
      {"groups", groups, {"--shape", "--groups", "--layout", "--alignment", "--tile", "--band"}},
      {"k-groups", k_groups, {"--shape", "--groups", "--tile", "--band"}},
      {"selector", selector, {"--step", "--shape", "--sms"}},
      {"formats", formats, {}},
      {"ffma", ffma, {}},
  };
}

TileSize parse_tile(std::string_view text) {
  const std::string lower = lower_case(text);
  const std::vector<std::string_view> sides = split(lower, 'x');
  const auto side = [&](std::string_view digits, int unit) {
    const int size = parse_number<int>(digits).value_or(0);
    if (sides.size() != 2 || size < unit || size > kLargestTile || size % unit != 0) {
      throw InputError(fmt::format(
          "--tile takes MxN, with M a multiple of {} and N of {}, each at most {}, not '{}'",
          kWarpgroupRows, kTileColumnUnit, kLargestTile, text));
    }
    return size;
  };
  return {side(sides.front(), kWarpgroupRows), side(sides.back(), kTileColumnUnit)};
}

std::string facts_topics() {
  std::vector<std::string> names;
  for (const Topic& topic : topics()) names.push_back(topic.name);
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace

bool facts_command(CommandLine& line) {
  std::string topic;
  FactsOptions options;
  line.text("TOPIC", "", topic, facts_topics());
  line.require("TOPIC");
  add_shape(line, options.shape, "Default: 4096x4096x4096");
  line.value("--tile", "MxN", "Default: 128x128",
             [&](const std::string& text) { options.tile = parse_tile(text); });
  line.number("--sms", options.sms, 1, kMaxSms, "Default: 132");
  line.number("--band", options.band, 1, kMaxBand, "Rows of tiles in a band (default: 16)");
  line.number("--cluster", options.cluster, 1, emulator::kMaxClusterBlocks,
              "Blocks in a cluster (default: 1)");
  line.number("--stages", options.stages, 1, kMaxStages, "Of the ring (default: 4)");
  line.choice("--swizzle", options.swizzle, {{"0", 0}, {"32", 32}, {"64", 64}, {"128", 128}},
              "Its width in bytes (default: 128)");
  line.choice("--access", options.access,
              {{"row", Access::kRow},
               {"column", Access::kColumn},
               {"chunks", Access::kChunks},
               {"accumulator", Access::kAccumulator}},
              "What a warp touches (default: chunks)");
  line.text("--step", "STEP", options.step, "Whose selector to ask, or auto (default: 09)");
  line.text("--kernel", "FILE", options.kernel, "An edited copy of step 06's kernel");
  line.number("--bits", options.descriptor, uint64_t{0}, UINT64_MAX, "A descriptor (default: 0)");
  add_groups(line, options.groups);
  line.parse();

  const std::vector<Topic> all = topics();
  const auto found = std::ranges::find(all, lower_case(topic), &Topic::name);
  if (found == all.end()) {
    throw InputError(fmt::format("there is no topic '{}': try {}", topic, facts_topics()));
  }
  line.allow_only("the topic " + found->name, found->options);
  Json document = {
      {"format", "stepgemm-facts"}, {"format_version", kFactsVersion}, {"topic", found->name}};
  document.update(found->answer(options));
  fmt::print("{}\n", document.dump());
  return true;
}

}  // namespace stepgemm
