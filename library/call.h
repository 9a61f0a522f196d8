// A call of stepgemm.h, in the one form that the rest of the library takes.
#pragma once

#include <array>
#include <cstdint>

#include "library/include/stepgemm.h"

namespace stepgemm::library {

// The first six are those of Problem::Operation.
enum class Operation : uint8_t {
  kGemm,
  kBatched,
  kContiguous,
  kMasked,
  kWeightGradient,
  kGroupedWeightGradient,
  kQuantizeTokens,
  kQuantizeBlocks,
  kQuantizeChannels,
  kTransposeScales,
};

// A call's tensors. A cast reads kA, and writes kD and kDScales.
enum Slot : uint8_t { kA, kAScales, kB, kBScales, kD, kDScales, kGroupTable, kBias, kSlots };

inline constexpr std::array kOutputSlots = {kD, kDScales};
inline constexpr std::array<Slot, kSlots> kAllSlots = {kA, kAScales, kB,          kBScales,
                                                       kD, kDScales, kGroupTable, kBias};

struct Call {
  Operation operation;
  std::array<const Tensor*, kSlots> tensors;  // null if the operation has no such tensor
  const Options& options;
  int64_t expected_rows = 0;
  Rounding rounding = Rounding::kExact;
  int context_sms = 0;  // all that a green context has. 0 means the whole card

  [[nodiscard]] bool is_cast() const { return operation >= Operation::kQuantizeTokens; }
  [[nodiscard]] bool has(Slot slot) const {
    return tensors[slot] != nullptr && tensors[slot]->rank != 0;
  }
  // As the header and the caller know it.
  [[nodiscard]] const char* name(Slot slot) const;
};

Call gemm_call(Operation operation, const Operand& a, const Operand& b, const Tensor& d,
               const Tensor* group_table, const Options& options);

}  // namespace stepgemm::library
