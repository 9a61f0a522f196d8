#include "bench/plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "bench/quantize/bench.h"
#include "bench/quantize/request.h"
#include "common/errors.h"
#include "common/files/json_field.h"
#include "common/files/mapped_file.h"
#include "common/files/shapes.h"
#include "common/numerics/layout_rules.h"
#include "common/runtime/source.h"

namespace stepgemm {
namespace {

namespace fs = std::filesystem;

constexpr int kPlanVersion = 1;
constexpr Shape kDefaultShape = {.m = 4096, .n = 4096, .k = 4096};
// A few tokens through a layer of DeepSeek-V3.
constexpr Shape kDecodeShape = {.m = 16, .n = 4096, .k = 7168};
constexpr int64_t kMostDecodeRows = 128;
// Four of its experts.
constexpr std::string_view kGroupedShape = "384x4096x7168:324,257,329,191";

struct Group {
  std::string name;
  std::vector<Shape> shapes = {};
  std::vector<Entry> entries = {};
  bool sustained = false;
  bool by_launch = true;
};

Entry baseline_entry(const Baseline& baseline) {
  return {.name = std::string(baseline.name), .contender = std::nullopt, .baseline = baseline};
}

// `text` is STEP, STEP:NAME=VALUE,..., auto or the name of a baseline. `kernel` may be empty.
Entry parse_entry(const std::string& text, const fs::path& kernel) {
  for (const Baseline& baseline : kBaselines) {
    if (text == baseline.name) return baseline_entry(baseline);
  }
  Contender contender = parse_contender(text);
  if (!kernel.empty()) contender.use_kernel(kernel);
  // This throws if the file or a constant does not exist. A layer has constants in several files.
  if (contender.step->work != Work::kLayer) kernel_key(contender.source);
  Entry entry = step_entry(contender);
  if (kernel.empty()) return entry;
  entry.name += (contender.source.constants.empty() ? ":kernel=" : ",kernel=") + kernel.string();
  return entry;
}

Entry plain_entry(const Step& step) { return step_entry({.step = &step, .source = step.source()}); }

// The steps that split K are correct on any shape, but their time on a large one says nothing about
// them. Nor does a grouped step's time on a single group. BF16, the weight gradient and the casts
// are timed apart.
bool suits(const Step& step, const Shape& shape) {
  if (shape.top != 0) return step.work == Work::kLayer;
  if (step.work != Work::kGemm || !has_scales(step.recipe) || adds_to_d(step.recipe)) return false;
  if (shape.layout != Layout::kDense && shape.layout != step.layout) return false;
  if (shape.groups.empty() != (step.layout == Layout::kDense)) return false;
  constexpr int64_t kMostSplitOutputs = 1 << 20;
  if (step.name == "stream_k") {
    return shape.m > kMostDecodeRows && shape.m * shape.n <= kMostSplitOutputs;
  }
  return step.name != "decode" || shape.m <= kMostDecodeRows;
}

std::vector<Entry> suitable_steps(std::span<const Step* const> steps,
                                  const std::vector<Shape>& shapes) {
  std::vector<Entry> entries;
  for (const Step* step : steps) {
    if (std::ranges::all_of(shapes, [&](const Shape& shape) { return suits(*step, shape); })) {
      entries.push_back(plain_entry(*step));
    }
  }
  return entries;
}

void add_baseline(std::vector<Entry>& entries, const Baseline& baseline) {
  if (std::ranges::find(entries, baseline.name, &Entry::name) == entries.end()) {
    entries.push_back(baseline_entry(baseline));
  }
}

void add_recipe_baselines(std::vector<Entry>& entries) {
  for (const Entry& entry : std::vector(entries)) {
    if (entry.work() == Work::kGemm) add_baseline(entries, entry.baseline);
  }
}

Group group_from_options(const BenchOptions& options) {
  Group group = {.name = "bench", .shapes = options.shapes};
  if (group.shapes.empty()) group.shapes = {kDefaultShape};
  std::set<const Step*> steps;
  for (const std::string& text : options.contenders) {
    const Entry& entry = group.entries.emplace_back(parse_entry(text, options.kernel));
    if (entry.contender) steps.insert(entry.contender->step);
  }
  if (!options.kernel.empty() && steps.size() != 1) {
    throw InputError("--kernel stands in for one step's kernel.cu: name exactly one step");
  }
  if (group.entries.empty()) group.entries = suitable_steps(all_steps(), group.shapes);
  if (group.entries.empty()) {
    throw InputError("no step suits shapes both with and without groups: name the steps");
  }
  const Work work = group.entries.front().work();
  if (work != Work::kGemm &&
      std::ranges::count(group.entries, work, &Entry::work) == std::ssize(group.entries)) {
    if (options.shapes.empty()) {
      group.shapes = work == Work::kCast ? kCastShapes : std::vector{parse_shape(kTimedLayer)};
    }
    return group;
  }
  add_recipe_baselines(group.entries);
  const auto is_dense = [](const Shape& shape) { return shape.groups.empty(); };
  if (std::ranges::all_of(group.shapes, is_dense)) add_baseline(group.entries, kCublasltFast);
  return group;
}

// A lone string stands for a list of one.
std::vector<JsonField> list_of(const JsonField& field) {
  return field.is_text() ? std::vector{field} : field.optional_list();
}

// A plan's paths are sought beside it, and then in the working folder.
fs::path find_file(const JsonField& name, const fs::path& plan) {
  const fs::path given = name.text();
  const fs::path beside = (plan.parent_path() / given).lexically_normal();
  std::error_code error;
  return fs::exists(beside, error) ? beside : given;
}

Entry read_entry(const JsonField& given, const fs::path& plan) {
  if (given.is_text()) return parse_entry(given.text(), {});
  if (!given.is_object()) given.refuse("a string or an object");
  given.allow_only({"step", "kernel", "label"});
  const JsonField step = given["step"];
  if (!step.is_text() && !step.is_number()) step.refuse("a string or a step's number");
  Entry entry = parse_entry(step.is_text() ? step.text() : std::to_string(step.whole<int>()),
                            given["kernel"].is_given() ? find_file(given["kernel"], plan) : "");
  if (!entry.contender) throw InputError(entry.name + " takes neither a kernel nor a label");
  entry.name = given["label"].text(entry.name);
  return entry;
}

Group read_group(const JsonField& given, const fs::path& plan) {
  given.allow_only({"name", "shapes", "shapes_file", "layout", "contenders", "sustained",
                    "baselines", "launches"});
  Group group = {.name = given["name"].text(),
                 .sustained = given["sustained"].flag(false),
                 .by_launch = given["launches"].flag(true)};
  if (const JsonField file = given["shapes_file"]; file.is_given()) {
    group.shapes = read_shapes(find_file(file, plan));
  }
  for (const JsonField& shape : list_of(given["shapes"])) {
    group.shapes.push_back(parse_shape(shape.text()));
  }
  const GroupOptions layout = {.rows = "", .alignment = "", .layout = given["layout"].text("")};
  for (Shape& shape : group.shapes) shape = layout.apply(shape);
  for (const JsonField& entry : list_of(given["contenders"])) {
    group.entries.push_back(read_entry(entry, plan));
  }
  if (!given["contenders"].is_given()) group.entries = suitable_steps(all_steps(), group.shapes);
  if (group.shapes.empty() || group.entries.empty()) {
    throw InputError(fmt::format("group '{}' needs a shape and a contender", group.name));
  }
  if (given["baselines"].flag(true)) add_recipe_baselines(group.entries);
  return group;
}

std::vector<Group> read_plan(const fs::path& plan) {
  const MappedFile file(plan);
  try {
    const JsonField document = JsonField::parse(file.bytes());
    document.allow_only({"format", "version", "groups"});
    if (document["format"].text("stepgemm-plan") != "stepgemm-plan" ||
        document["version"].whole<int>(kPlanVersion) != kPlanVersion) {
      throw InputError(fmt::format("only stepgemm-plan version {} is known", kPlanVersion));
    }
    std::vector<Group> groups;
    for (const JsonField& group : document["groups"].list()) {
      groups.push_back(read_group(group, plan));
    }
    if (groups.empty()) throw InputError("it has no groups");
    return groups;
  } catch (const std::exception& error) {
    throw InputError(fmt::format("{}: {}", plan.string(), error.what()));
  }
}

// Throws InputError if the shape has groups, and the entry cannot multiply them.
void require_layout(const Entry& entry, const Shape& shape) {
  require_rows(entry.arrange(shape));
  if (!shape.groups.empty() && entry.baseline.recipe == Recipe::kPerTensor) {
    throw InputError(entry.name + " cannot multiply groups: they have block scales");
  }
}

// For an entry that is no GEMM.
void require_timeable(const Entry& entry, const Trial& trial) {
  // This throws if a constant has no such value.
  if (entry.work() == Work::kCast) cast_requests(*entry.contender, trial.shape);
  if (!trial.sustained) return;
  throw InputError(entry.contender->step->folder_name() +
                   " does not take --sustained, which times the tensor cores at the power limit");
}

}  // namespace

Shape Entry::arrange(const Shape& shape) const {
  if (contender) return contender->arrange(shape);
  return in_layout(shape, adds_to_d(baseline.recipe) ? Layout::kAlongK : Layout::kContiguous);
}

std::string contender_name(int step, const Constants& constants) {
  std::vector<std::string> pins;
  for (const auto& [name, value] : constants) pins.push_back(fmt::format("{}={}", name, value));
  return fmt::format("{:02}{}{}", step, pins.empty() ? "" : ":", fmt::join(pins, ","));
}

Entry step_entry(const Contender& contender) {
  const Step& step = *contender.step;
  return {.name = contender.automatic ? "auto"
                                      : contender_name(step.number, contender.source.constants),
          .contender = contender,
          .baseline = *std::ranges::find(kBaselines, step.recipe, &Baseline::recipe)};
}

std::string benchmark_name(const Trial& trial, const Entry& entry) {
  return fmt::format("{}/{}/{}", trial.group, to_string(trial.shape), entry.name);
}

void require_rows(const Shape& shape) {
  if (multiply_adds(shape) > 0) return;
  throw InputError(fmt::format("{} has no {}, so there is nothing to time", brief(shape),
                               shape.layout == Layout::kAlongK ? "K" : "row"));
}

std::vector<Trial> plan_trials(const BenchOptions& options) {
  std::vector<Trial> trials;
  std::set<std::string> names;
  for (const Group& group :
       options.plan.empty() ? std::vector{group_from_options(options)} : read_plan(options.plan)) {
    for (auto shape = group.shapes.begin(); shape != group.shapes.end(); ++shape) {
      // A model's list of layers repeats shapes.
      if (std::find(group.shapes.begin(), shape, *shape) != shape) continue;
      trials.push_back({group.name, *shape, group.entries, group.sustained || options.sustained});
      trials.back().by_launch = group.by_launch;
      for (const Entry& entry : group.entries) {
        require_layout(entry, *shape);
        if (entry.work() != Work::kGemm) require_timeable(entry, trials.back());
        const std::string name = benchmark_name(trials.back(), entry);
        if (!names.insert(name).second) throw InputError(name + " is asked for twice");
      }
    }
  }
  return trials;
}

std::vector<Trial> take_work(std::vector<Trial>& trials, Work work) {
  const auto is_taken = [&](const Entry& entry) { return entry.work() == work; };
  std::vector<Trial> taken = trials;
  for (Trial& trial : trials) std::erase_if(trial.entries, is_taken);
  for (Trial& trial : taken) std::erase_if(trial.entries, std::not_fn(is_taken));
  for (std::vector<Trial>* kind : {&trials, &taken}) {
    std::erase_if(*kind, [](const Trial& trial) { return trial.entries.empty(); });
  }
  return taken;
}

void select_steps(std::vector<Trial>& trials, int sm_count) {
  for (Trial& trial : trials) {
    for (Entry& entry : trial.entries) {
      if (entry.contender) entry.contender = entry.contender->for_shape(trial.shape, sm_count);
    }
  }
}

std::vector<Trial> ladder_trials(std::span<const Step* const> steps, const Shape& shape) {
  std::vector<Trial> trials = {{"ladder", shape, suitable_steps(steps, {shape})}};
  const Entry last = trials.front().entries.back();
  for (const Step* step : steps) {
    if (suits(*step, shape) || step->layout != Layout::kDense || step->work != Work::kGemm)
      continue;
    const Entry before =
        std::ranges::count(steps, step->base()) > 0 ? plain_entry(*step->base()) : last;
    trials.push_back({"ladder-decode", kDecodeShape, {before, plain_entry(*step)}});
  }
  const Shape grouped = parse_shape(kGroupedShape);
  if (const std::vector<Entry> entries = suitable_steps(steps, {grouped}); !entries.empty()) {
    trials.push_back({"ladder-grouped", grouped, entries});
  }
  for (const Step* step : steps) {
    if (step->work == Work::kCast) trials.push_back({"ladder-casts", shape, {plain_entry(*step)}});
    if (adds_to_d(step->recipe)) trials.push_back({"ladder-gradient", shape, {plain_entry(*step)}});
    if (step->recipe != Recipe::kBf16) continue;
    trials.push_back({"ladder-bf16", shape, {plain_entry(*step)}});
  }
  const Shape layer = parse_shape(kTimedLayer);
  if (std::vector<Entry> entries = suitable_steps(steps, {layer}); !entries.empty()) {
    entries.insert(entries.begin(), parse_entry("22:kFused=0", {}));
    trials.push_back({"ladder-layer", layer, entries});
  }
  for (Trial& trial : trials) add_recipe_baselines(trial.entries);
  add_baseline(trials.front().entries, kCublasltFast);
  return trials;
}

}  // namespace stepgemm
