#include "steps/config.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/runtime/ready_cubin.h"

namespace stepgemm {
namespace {

struct ConfigMember {
  const char* name;
  int Config::* member;
  bool can_be_pinned = false;
};

constexpr std::array<ConfigMember, 13> kConfigMembers = {{
    {"kBlockM", &Config::block_m, true},
    {"kBlockN", &Config::block_n, true},
    {"kClusterBlocks", &Config::cluster_blocks, true},
    {"kSplit", &Config::split, true},
    {"kStagingColumns", &Config::staging_columns, true},
    {"kStagingBoxes", &Config::staging_boxes, true},
    {"kParts", &Config::parts, true},
    {"kStages", &Config::stages},
    {"kBandTiles", &Config::band_tiles},
    {"kSendInterval", &Config::send_interval},
    {"kUnroll", &Config::unroll},
    {"kConsumerUnroll", &Config::consumer_unroll},
    {"kLoadedRows", &Config::loaded_rows},
}};

std::vector<Estimate> estimates_around(Selector selector, Gemm gemm, const Constants& constants) {
  constexpr int kLargest = 1024;
  Config pinned;
  for (const auto& [name, value] : constants) {
    if (name == "kOutputBytes" || name == "kBiasBytes" || name == "kIsFp16") {
      throw InputError(name + " follows from the buffers that the library is given");
    }
    if (name == "kN" && value == kArgument) gemm.options.compile_n = false;
    if (name == "kK" && value == kArgument) gemm.options.compile_k = false;
    const auto* found = std::ranges::find(kConfigMembers, name, &ConfigMember::name);
    if (found == kConfigMembers.end() || !found->can_be_pinned) continue;
    if (value < 1 || value > kLargest) {
      throw InputError(fmt::format("{} is {}, but must be 1 to {}", name, value, kLargest));
    }
    pinned.*found->member = static_cast<int>(value);
  }
  return selector(gemm, pinned);
}

// Whether a cubin has the wanted constants, and no more of a configuration, as a later step's has.
bool has_just(const Constants& compiled, const Constants& wanted) {
  return std::ranges::includes(compiled, wanted) &&
         std::ranges::all_of(kConfigMembers, [&](const ConfigMember& each) {
           const bool is_set_later = each.member == &Config::loaded_rows;  // by step 19's plan
           return is_set_later || compiled.contains(each.name) == wanted.contains(each.name);
         });
}

}  // namespace

Constants Config::constants() const {
  Constants all;
  for (const ConfigMember& each : kConfigMembers) {
    if (this->*each.member != 0) all[each.name] = this->*each.member;
  }
  return all;
}

Estimate fastest(const std::vector<Estimate>& estimates) {
  if (estimates.empty()) {
    throw InputError("no configuration with these constants fits an SM's registers and memory");
  }
  return std::ranges::min(estimates, {}, &Estimate::microseconds);
}

Config select_config(Selector selector, const Gemm& gemm, const KernelSource& source) {
  const Config choice = fastest(estimates_around(selector, gemm, source.constants)).config;
  if (!is_ready_cubin(source)) return choice;

  const std::vector<Constants> cubins = ready_constants(source);
  const auto is_ready = [&](const Config& config) {
    KernelSource wanted = source;
    specialize(wanted, gemm, config);
    wanted.constants.erase(kPatternConstant);
    return std::ranges::any_of(
        cubins, [&](const Constants& compiled) { return has_just(compiled, wanted.constants); });
  };
  if (is_ready(choice)) return choice;

  std::vector<Estimate> ready;
  for (const Constants& compiled : cubins) {
    try {
      for (Estimate estimate : estimates_around(selector, gemm, compiled)) {
        if (compiled.contains("kStages")) {
          estimate.config.stages = static_cast<int>(compiled.at("kStages"));
        }
        if (is_ready(estimate.config)) ready.push_back(estimate);
      }
    } catch (const InputError&) {
      continue;  // a folder may hold the cubins of other steps too
    }
  }
  return ready.empty() ? choice : fastest(ready).config;
}

void specialize(KernelSource& source, const Gemm& gemm, const Config& config) {
  const GemmOptions& options = gemm.options;
  Constants& constants = source.constants;
  constants.merge(config.constants());
  if (options.compile_m) constants.emplace("kM", kernel_rows(gemm.shape));
  constants.emplace("kN", options.compile_n ? gemm.shape.n : kArgument);
  constants.emplace("kK", options.compile_k ? gemm.shape.k : kArgument);
  if (options.fp32_output) constants.emplace("kOutputBytes", sizeof(float));
  if (options.bias_bytes != 0) constants.emplace("kBiasBytes", options.bias_bytes);
  if (options.is_fp16) constants.emplace("kIsFp16", 1);
  source.exports.emplace_back("kStages");
}

}  // namespace stepgemm
