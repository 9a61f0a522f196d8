// A launch without addresses, and the cheap step that gives it some.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "common/runtime/device.h"

namespace stepgemm {

// The tensors of a problem. A cast reads kA, and writes kD and kDScales.
enum Slot : uint8_t {
  kA,
  kAScales,
  kB,
  kBScales,
  kD,
  kDScales,
  kRowGroups,
  kCounts,
  kBias,
  // Only a gated layer has these.
  kSecondB,
  kSecondBScales,
  kRouteWeights,
  kWorkspace,
  // The parts of its workspace.
  kQuantizedX,
  kXScales,
  kPlaces,
  kSources,
  kGroupEnds,
  kRowTiles,
  kGateAndUp,
  kHidden,
  kHiddenScales,
  kProducts,
};
constexpr int kSlots = kWorkspace + 1;  // that a caller gives

// Null for a tensor that is absent.
using Addresses = std::array<const void*, kProducts + 1>;

// The tensor map of a tensor. `spec.data` is null.
struct MapOf {
  Slot tensor = kA;
  TensorMapSpec spec;
};

// A null pointer, or a tensor map that the kernel never uses.
struct Zeros {
  int bytes = sizeof(void*);
};

// A Slot stands for the address of its tensor.
using Field = std::variant<int32_t, int64_t, Slot, MapOf, Zeros>;

// One field, or the fields of a struct in their order.
using Parameter = std::vector<Field>;

template <typename... Values>
std::vector<Parameter> parameters(const Values&... values) {
  return {Parameter{values}...};
}

// The members mean what those of Launch do.
struct Plan {
  KernelSource source;  // with all that the plan has set in it
  std::shared_ptr<const Kernel> kernel;
  int64_t blocks = 1;
  int cluster_blocks = 1;
  int threads = 1;
  int shared_bytes = 0;
  std::vector<Parameter> parameters = {};
  bool dependent = false;
  std::vector<Slot> constant_inputs = {};
};

// Lays out a plan's arguments and encodes its tensor maps once, for any number of launches.
class Binder {
 public:
  // Room for the arguments of any step, on the caller's stack.
  struct Arguments {
    static constexpr size_t kMostBytes = 2048;
    static constexpr size_t kMostArguments = 16;

    alignas(TensorMap) std::array<std::byte, kMostBytes> bytes;
    std::array<void*, kMostArguments> pointers;
  };

  // `device` must outlive the object. Throws KernelFault if TMA cannot copy a map's boxes.
  Binder(Planner& device, const Plan& plan);

  [[nodiscard]] Launch launch(const Addresses& addresses) const;

  // The same in two parts, which allocate nothing: the launch without arguments, and those.
  [[nodiscard]] const Launch& grid() const { return grid_; }
  void fill(Arguments& arguments, const Addresses& addresses) const;

 private:
  struct Range {
    size_t begin;
    size_t end;
  };
  // A place in the bytes that takes a tensor's address, or that holds its map.
  struct Blank {
    size_t offset;
    Slot tensor;
    std::optional<TensorMapSpec> map;
  };

  void append(const Field& field);

  Planner* device_;
  Launch grid_;
  std::vector<Slot> constant_inputs_;
  std::vector<std::byte> bytes_;
  std::vector<Range> arguments_;
  std::vector<Blank> blanks_;
};

}  // namespace stepgemm
