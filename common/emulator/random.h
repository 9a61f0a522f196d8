// The draws of a seeded schedule.
#pragma once

#include <cstddef>
#include <cstdint>

namespace emulator {

// SplitMix64, by Steele, Lea and Flood. The standard's distributions differ between libraries.
class Random {
 public:
  Random(uint64_t seed, uint64_t stream) : state_(seed) { state_ = below(SIZE_MAX) + stream; }

  size_t below(size_t bound) {
    uint64_t bits = state_ += 0x9E37'79B9'7F4A'7C15;
    bits = (bits ^ bits >> 30) * 0xBF58'476D'1CE4'E5B9;
    bits = (bits ^ bits >> 27) * 0x94D0'49BB'1331'11EB;
    return (bits ^ bits >> 31) % bound;
  }

 private:
  uint64_t state_;
};

}  // namespace emulator
