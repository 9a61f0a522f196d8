#include <cmath>

#include "cli/facts/topics.h"
#include "common/numerics/formats.h"
#include "sass_tools/interleave.h"

namespace stepgemm::facts {
namespace {

// The start of a promotion in step 13's main loop, as NVRTC 13.0 compiled it: the wait for the
// wgmmas, and nine FFMAs. It is a recording, so that no compiler is needed. To see the whole:
//   ./run.sh sass 13 --out 13.cubin && nvdisasm --print-code --print-instruction-encoding 13.cubin
constexpr auto kPromotion = std::to_array<sass::Instruction>({
    {{0x00008000000079c5, 0x000fe40000010000}},
    {{0x000000d11aab7223, 0x000fc200000000ab}},
    {{0x000000d11bac7223, 0x080fe200000000ac}},
    {{0x000000d11ea97223, 0x000fc200000000a9}},
    {{0x000000d11faa7223, 0x080fe200000000aa}},
    {{0x000000d122a77223, 0x000fc200000000a7}},
    {{0x000000d123a87223, 0x080fe200000000a8}},
    {{0x000000d126a57223, 0x000fc200000000a5}},
    {{0x000000d127a67223, 0x080fe200000000a6}},
    {{0x000000d12aa37223, 0x000fc200000000a3}},
});

Json ffma_fields(const sass::Instruction& ffma) {
  Json sources = Json::array();
  for (int slot = 0; slot < sass::kSlots; ++slot) {
    sources.push_back({{"register", ffma[sass::kSource.at(slot)]}, {"reuse", ffma.reuses(slot)}});
  }
  return {{"destination", ffma[sass::kDestination]},
          {"sources", sources},
          {"yields", ffma.yields()},
          {"words", ffma.words}};
}

Json patched_promotion(int pattern) {
  auto code = kPromotion;
  sass::interleave(code, pattern);
  sass::Run run = sass::promotion_runs(code).front();
  run.pop_back();  // what the last may reuse depends on an instruction that is not recorded
  Json ffmas = Json::array();
  for (const size_t i : run) ffmas.push_back(ffma_fields(code.at(i)));
  return {{"pattern", pattern}, {"ffmas", ffmas}};
}

// Every positive and finite value, in rising order.
template <typename Bits>
Json positive_values(float (*decode)(Bits)) {
  Json values = Json::array();
  for (Bits bits = 1; std::isfinite(decode(bits)); ++bits) values.push_back(decode(bits));
  return values;
}

}  // namespace

Json formats(const FactsOptions& /*options*/) {
  return {{"e4m3", positive_values(e4m3_to_float)}, {"bf16", positive_values(bf16_to_float)}};
}

Json ffma(const FactsOptions& /*options*/) {
  Json fields = Json::array();
  const auto add = [&](const char* name, sass::Field field) {
    fields.push_back({{"name", name}, {"first", field.first}, {"bits", field.bits}});
  };
  add("stall", sass::kStall);
  add("yield", sass::kKeepWarp);
  add("write barrier", sass::kWriteBarrier);
  add("read barrier", sass::kReadBarrier);
  add("wait mask", sass::kWaitMask);
  add("reuse", {sass::kReuse.front().first, sass::kSlots});

  Json patterns = Json::array();
  for (const int pattern : {sass::kAsCompiled, sass::kNeverYield, 1, 2, 4, 8}) {
    patterns.push_back(patched_promotion(pattern));
  }
  return {{"control_fields", fields}, {"patterns", patterns}};
}

}  // namespace stepgemm::facts
