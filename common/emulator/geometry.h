// How a launch arranges its threads and blocks.
#pragma once

#include <array>
#include <cstdint>

namespace emulator {

// Along x, y and z.
using Place = std::array<int64_t, 3>;

struct Extent {
  Place sides = {1, 1, 1};

  [[nodiscard]] int64_t count() const { return sides[0] * sides[1] * sides[2]; }
  [[nodiscard]] bool is_line() const { return count() == sides[0]; }
  // x changes fastest.
  [[nodiscard]] Place place_of(int64_t index) const {
    return {index % sides[0], index / sides[0] % sides[1], index / sides[0] / sides[1]};
  }
};

struct Geometry {
  Extent grid;     // in blocks
  Extent cluster;  // in blocks
  Extent block;    // in threads

  [[nodiscard]] Extent clusters() const {
    Extent all = grid;
    for (size_t axis = 0; axis < all.sides.size(); ++axis) all.sides[axis] /= cluster.sides[axis];
    return all;
  }

  // blockIdx. The emulator numbers the blocks cluster by cluster.
  [[nodiscard]] Place place_of_block(int64_t index) const {
    const Place of_cluster = clusters().place_of(index / cluster.count());
    Place place = cluster.place_of(index % cluster.count());
    for (size_t axis = 0; axis < place.size(); ++axis) {
      place[axis] += of_cluster[axis] * cluster.sides[axis];
    }
    return place;
  }
};

}  // namespace emulator
