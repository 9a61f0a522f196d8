// CUDA's shuffles, votes and atomics, for the host compiler.
#pragma once

namespace emulator {

template <typename T>
BUILTIN unsigned long to_bits(T value) {
  if constexpr (sizeof(T) == sizeof(unsigned)) {
    return __builtin_bit_cast(unsigned, value);
  } else {
    return __builtin_bit_cast(unsigned long, value);
  }
}

template <typename T>
BUILTIN T from_bits(unsigned long bits) {
  if constexpr (sizeof(T) == sizeof(unsigned)) {
    return __builtin_bit_cast(T, static_cast<unsigned>(bits));
  } else {
    return __builtin_bit_cast(T, bits);
  }
}

BUILTIN int own_lane() { return static_cast<int>(thread_in_block()) % warpSize; }

// A shuffle works within segments of `width` lanes.
template <typename T>
BUILTIN T from_lane(unsigned lanes, T value, int source, bool is_in_segment) {
  return from_bits<T>(shfl(lanes, to_bits(value), is_in_segment ? source : own_lane()));
}

// Keeps an operand's type from being deduced, so that it is converted as CUDA's overloads do.
template <typename T>
using Operand = decltype(T());

}  // namespace emulator

template <typename T>
BUILTIN auto __shfl_sync(unsigned lanes, T value, int source, int width = warpSize) {
  const int segment = emulator::own_lane() & -width;
  return emulator::from_lane(lanes, +value, segment | (source & (width - 1)), true);
}
template <typename T>
BUILTIN auto __shfl_up_sync(unsigned lanes, T value, int delta, int width = warpSize) {
  const int lane = emulator::own_lane();
  return emulator::from_lane(lanes, +value, lane - delta, lane % width >= delta);
}
template <typename T>
BUILTIN auto __shfl_down_sync(unsigned lanes, T value, int delta, int width = warpSize) {
  const int lane = emulator::own_lane();
  return emulator::from_lane(lanes, +value, lane + delta, lane % width + delta < width);
}
template <typename T>
BUILTIN auto __shfl_xor_sync(unsigned lanes, T value, int mask, int width = warpSize) {
  const int lane = emulator::own_lane();
  const int source = (lane ^ mask) & (warpSize - 1);
  return emulator::from_lane(lanes, +value, source, source <= (lane | (width - 1)));
}

BUILTIN unsigned __ballot_sync(unsigned lanes, int vote) {
  return emulator::vote(lanes, vote != 0);
}
BUILTIN int __any_sync(unsigned lanes, int vote) { return __ballot_sync(lanes, vote) != 0; }
BUILTIN int __all_sync(unsigned lanes, int vote) { return __ballot_sync(lanes, vote == 0) == 0; }

// No other thread runs between the two calls.
#define ATOMIC(name, updated, ...)                                                        \
  template <typename T>                                                                   \
  BUILTIN T name(T* address, __VA_ARGS__ __VA_OPT__(, ) emulator::Operand<T> value) {     \
    const T old = emulator::from_bits<T>(emulator::begin_atomic(address, sizeof(T)));     \
    emulator::end_atomic(address, sizeof(T), emulator::to_bits(static_cast<T>(updated))); \
    return old;                                                                           \
  }
// clang-format off
ATOMIC(atomicAdd, old + value)
ATOMIC(atomicSub, old - value)
ATOMIC(atomicExch, value)
ATOMIC(atomicMin, min(old, value))
ATOMIC(atomicMax, max(old, value))
ATOMIC(atomicAnd, old & value)
ATOMIC(atomicOr, old | value)
ATOMIC(atomicXor, old ^ value)
ATOMIC(atomicInc, old >= value ? 0 : old + 1)
ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
ATOMIC(atomicCAS, old == expected ? value : old, emulator::Operand<T> expected)
// clang-format on
#undef ATOMIC
