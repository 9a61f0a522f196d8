// A call of stepgemm.h, in the one form that the rest of the library takes.
#pragma once

#include <array>
#include <cstdint>

#include "common/runtime/plan.h"
#include "library/include/stepgemm.h"

namespace stepgemm::library {

// The first seven are those of Problem::Operation.
enum class Operation : uint8_t {
  kGemm,
  kBatched,
  kContiguous,
  kMasked,
  kWeightGradient,
  kGroupedWeightGradient,
  kPrefixSum,
  kExperts,
  kGatedMlp,
  kQuantizeTokens,
  kQuantizeBlocks,
  kQuantizeChannels,
  kQuantizeRows,
  kQuantizeTensor,
  kTransposeScales,
};

inline constexpr std::array<const char*, kSlots> kTensorNames = {"A",
                                                                 "A's scales",
                                                                 "B",
                                                                 "B's scales",
                                                                 "D",
                                                                 "the output's scales",
                                                                 "row_groups",
                                                                 "counts",
                                                                 "the bias",
                                                                 "w2",
                                                                 "w2's scales",
                                                                 "topk_weights",
                                                                 "the workspace"};
// What a layer calls the first seven.
inline constexpr std::array kLayerNames = {"x", "", "w13", "w13's scales", "out", "", "topk_ids"};

constexpr bool is_output(Slot slot) { return slot == kD || slot == kDScales || slot == kWorkspace; }

struct Call {
  Operation operation;
  std::array<const Tensor*, kSlots> tensors;  // null if the operation has no such tensor
  const Options& options;
  int64_t expected_rows = 0;
  Rounding rounding = Rounding::kExact;
  Padding padding = Padding::kAnything;

  [[nodiscard]] bool is_cast() const { return operation >= Operation::kQuantizeTokens; }
  [[nodiscard]] bool is_layer() const {
    return operation == Operation::kExperts || operation == Operation::kGatedMlp;
  }
  [[nodiscard]] bool has(int slot) const {
    return tensors[slot] != nullptr && tensors[slot]->rank != 0;
  }
  // Where its table of groups is, if it has one.
  [[nodiscard]] Slot table() const {
    return operation == Operation::kContiguous || is_layer() ? kRowGroups : kCounts;
  }
  // As the header and the caller know it.
  [[nodiscard]] const char* name(Slot slot) const {
    if (is_layer() && slot < kLayerNames.size()) return kLayerNames[slot];
    if (is_cast() && slot == kA) return "the input";
    if (is_cast() && slot == kD) return "the output";
    if (operation == Operation::kGroupedWeightGradient && slot == kCounts) return "group_ks";
    if (operation == Operation::kPrefixSum && slot == kCounts) return "group_ends";
    if (is_cast() && slot == kAScales) return "the scale";
    return kTensorNames[slot];
  }
};

}  // namespace stepgemm::library
