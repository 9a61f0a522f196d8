// A fingerprint of a result's bits, to compare runs on different machines.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <span>
#include <string>

namespace stepgemm {

// The 64-bit FNV-1a hash of the bytes, as 16 hexadecimal digits.
template <typename T>
std::string digest(std::span<const T> values) {
  constexpr uint64_t kOffsetBasis = 0xCBF2'9CE4'8422'2325;
  constexpr uint64_t kPrime = 0x100'0000'01B3;
  uint64_t hash = kOffsetBasis;
  for (const std::byte byte : std::as_bytes(values)) {
    hash = (hash ^ std::to_integer<uint64_t>(byte)) * kPrime;
  }
  return fmt::format("{:016x}", hash);
}

}  // namespace stepgemm
