// Compares a result, element by element, with the FP64 product of the dequantized inputs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/numerics/problem.h"

namespace stepgemm {

// The side of the squares in which the check records where D is wrong.
constexpr int64_t kCheckTile = 64;

// D is filled with this before a launch. It is a NaN, and not the one that a conversion produces.
constexpr uint16_t kUnwritten = 0xFFFF;

struct WrongElement {
  int64_t row = 0;
  int64_t column = 0;
  double actual = 0;
  double expected = 0;
  double bound = 0;
};

// Whether a kernel wrote into the memory on either side of D.
struct GuardDamage {
  bool before = false;
  bool after = false;
};

struct CheckResult {
  Shape shape;
  // |D - reference| / |reference| in the Frobenius norm, over the elements whose reference is not
  // NaN. It is NaN if one of those is NaN in D. What D held before is no part of the reference.
  double relative_error = 0;
  int64_t wrong_elements = 0;
  // In row-major order.
  std::optional<WrongElement> first_wrong = std::nullopt;
  // One entry for each square of kCheckTile, row-major: not 0 if the square has a wrong element.
  std::vector<uint8_t> wrong_tiles = {};
  GuardDamage guards = {};
  // The first row of D that lies past a masked group's count, and was written all the same.
  std::optional<int64_t> stray_row = std::nullopt;
  // Only of a result that must be right in every bit: whole lines that say where it is not.
  std::optional<std::string> difference = std::nullopt;

  void mark_wrong_tile(int64_t row, int64_t column);
  [[nodiscard]] bool passed() const {
    return wrong_elements == 0 && !guards.before && !guards.after && !stray_row &&
           difference.value_or("").empty();
  }
};

// The argument of tolerance::Reference for such a kernel.
int tensor_core_k(Accumulation accumulation, const Shape& shape);

// CheckResult::relative_error from the two sums of squares. An exact result gives 0.
double relative_error(double squared_error, double squared_reference);

// CheckResult::stray_row. Only the masked layout promises to leave its padding alone.
std::optional<int64_t> find_stray_row(const Shape& shape, std::span<const uint16_t> d);

// Checks the valid rows on the CPU, with all cores. `d` holds the BF16 bits, or FP32 in two words
// each. A recipe that adds to D has done so `launches` times. The guards are the caller's to add.
CheckResult check_on_cpu(const Operands& operands, Accumulation accumulation,
                         std::span<const uint16_t> d, int launches = 1);

// Lines that say what is wrong and where, with a map of the wrong tiles. Empty if nothing is.
std::string describe_failure(const CheckResult& result);

}  // namespace stepgemm
