#include "steps/layer/builder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/runtime/source.h"

namespace stepgemm {

LayerBuilder::LayerBuilder(Planner& device, const Step& step, const Layer& layer, KernelSource own)
    : device(device), layer(layer), own_(std::move(own)), replaced_(step.source().file) {
  require_layer(layer);
  const std::filesystem::path namesake = replaced_.parent_path() / own_.file.filename();
  if (namesake.extension() == ".cu" && exists(namesake)) replaced_ = namesake;
}

int LayerBuilder::choice(const std::string& name, int chosen, std::initializer_list<int> allowed) {
  const auto pinned = own_.constants.extract(name);
  if (pinned.empty()) return chosen;
  if (std::ranges::count(allowed, pinned.mapped()) != 0) return static_cast<int>(pinned.mapped());
  throw InputError(fmt::format("{} is {}, but must be one of {}", name, pinned.mapped(),
                               fmt::join(std::span(allowed), ", ")));
}

KernelSource LayerBuilder::source(std::string_view file, std::string entry,
                                  Constants constants) const {
  KernelSource source = {.file = source_root() / "steps" / file};
  if (source.file == replaced_) source = own_;
  source.constants.merge(constants);
  source.entry = std::move(entry);
  return source;
}

Plan LayerBuilder::pass(KernelSource source, int64_t values) {
  constexpr int64_t kThreadValues = 8;  // 16 bytes of BF16
  source.exports = {"kThreads"};
  const auto kernel = device.compile(source);
  const int threads = kernel->exported("kThreads");
  return {.source = source,
          .kernel = kernel,
          .blocks = ceil_div(values, threads * kThreadValues),
          .threads = threads};
}

void LayerBuilder::add(std::string name, Plan plan,
                       std::initializer_list<std::pair<Slot, Slot>> renames) {
  for (Parameter& parameter : plan.parameters) {
    for (Field& field : parameter) {
      auto* const map = std::get_if<MapOf>(&field);
      Slot* const slot = map != nullptr ? &map->tensor : std::get_if<Slot>(&field);
      if (slot == nullptr) continue;
      const auto* const rename = std::ranges::find(renames, *slot, &std::pair<Slot, Slot>::first);
      if (rename != renames.end()) *slot = rename->second;
    }
  }
  stages_.push_back({std::move(name), std::move(plan)});
}

LayerPlan LayerBuilder::finish() {
  const auto own = std::ranges::find(stages_, own_.file,
                                     [](const auto& stage) { return stage.plan.source.file; });
  if (own == stages_.end() && (own_.file != replaced_ || !own_.constants.empty())) {
    throw InputError(fmt::format("with this shape and these constants, the layer does not run {}",
                                 replaced_.filename().string()));
  }
  const size_t index = own == stages_.end() ? 0 : own - stages_.begin();
  return {workspace, std::move(stages_), index};
}

}  // namespace stepgemm
