// PTX's types. A register holds the bits of any of them, and above those whatever was left there.
#pragma once

#include <bit>
#include <climits>
#include <cstdint>
#include <optional>
#include <string_view>

#include "common/emulator/float_formats.h"

namespace emulator::from_ptx {

// Holds both a signed and an unsigned integer of 64 bits.
__extension__ using Integer = __int128;

constexpr int kRegisterBits = 64;

constexpr uint64_t low_bits(int64_t count) {
  return count >= kRegisterBits ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

struct Type {
  enum Kind : uint8_t { kUnsigned, kSigned, kFloat, kPredicate };

  Kind kind = kUnsigned;
  int bits = CHAR_BIT;      // of each element
  int elements = 1;         // 2 in f16x2
  FloatFormat format = {};  // of a float, up to FP32

  [[nodiscard]] int bytes() const { return bits * elements / CHAR_BIT; }
  [[nodiscard]] bool is_double() const { return kind == kFloat && bits == kRegisterBits; }

  [[nodiscard]] Integer integer(uint64_t value) const {
    const int spare = kRegisterBits - bits;
    if (kind == kSigned) return static_cast<int64_t>(value << spare) >> spare;
    return value << spare >> spare;
  }
  [[nodiscard]] Integer most() const { return low_bits(kind == kSigned ? bits - 1 : bits); }
  [[nodiscard]] Integer least() const { return kind == kSigned ? -most() - 1 : 0; }

  [[nodiscard]] double real(uint64_t value) const {
    if (format == kFloat32) return std::bit_cast<float>(static_cast<uint32_t>(value));
    if (is_double()) return std::bit_cast<double>(value);
    return value_of(format, static_cast<uint32_t>(value) >> (bits - format.bits()));
  }
  [[nodiscard]] uint64_t round(double value, Rounding rounding = Rounding::kNearestEven,
                               bool saturates = false) const {
    if (format == kFloat32 && rounding == Rounding::kNearestEven && value == value) {
      return std::bit_cast<uint32_t>(static_cast<float>(value));
    }
    if (is_double()) return std::bit_cast<uint64_t>(value);
    return bits_of(format, value, rounding, saturates) << (bits - format.bits());
  }

  // Applies a function of single elements to whole registers.
  template <typename Function, typename... Values>
  uint64_t map(const Function& function, Values... values) const {
    const auto first = static_cast<uint64_t>(function(values...));
    if (elements == 1) return first;
    return (first & low_bits(bits)) | static_cast<uint64_t>(function(values >> bits...)) << bits;
  }

  bool operator==(const Type&) const = default;
};

constexpr Type kPred = {Type::kPredicate, 1};
constexpr Type kU32 = {Type::kUnsigned, 32};
constexpr Type kS32 = {Type::kSigned, 32};
constexpr Type kU64 = {Type::kUnsigned, 64};
constexpr Type kF32 = {Type::kFloat, 32, 1, kFloat32};

// "s32" or "f16x2". Untyped bits count as unsigned.
std::optional<Type> type_named(std::string_view name);

}  // namespace emulator::from_ptx
