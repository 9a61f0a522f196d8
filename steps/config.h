// What a selector chooses, and how that becomes constants of a kernel's file.
#pragma once

#include <compare>
#include <vector>

#include "common/runtime/kernel.h"
#include "steps/gemm.h"

namespace stepgemm {

// Each member is the constant of its name, as block_m is kBlockM. 0 leaves the file's value.
struct Config {
  // A caller may pin these, and a selector then works around them.
  int block_m = 0;
  int block_n = 0;
  int cluster_blocks = 0;
  int split = 0;
  int staging_columns = 0;
  int staging_boxes = 0;
  int parts = 0;
  // These follow from those.
  int stages = 0;
  int band_tiles = 0;
  int send_interval = 0;
  int unroll = 0;
  int consumer_unroll = 0;
  int loaded_rows = 0;

  auto operator<=>(const Config&) const = default;

  // Those that are not 0, by name.
  [[nodiscard]] Constants constants() const;
};

// A configuration, and the time that a cost model expects of it.
struct Estimate {
  Config config;
  double microseconds = 0;
};

// Every configuration worth trying that agrees with what the caller has pinned.
using Selector = std::vector<Estimate> (*)(const Gemm& gemm, const Config& pinned);

// Throws InputError if there is none.
Estimate fastest(const std::vector<Estimate>& estimates);

// The value of an extent that is not compiled in: see steps/options/extents.cuh.
constexpr int kArgument = 0;

// The selector's fastest configuration around the constants that a user has set in `source`. Ready
// cubins may be older than the selector, so if none has that, it is the fastest that one of them
// has. Throws InputError.
Config select_config(Selector selector, const Gemm& gemm, const KernelSource& source);

// Sets the configuration, the extents and the options in `source`, but for what is set already.
void specialize(KernelSource& source, const Gemm& gemm, const Config& config);

}  // namespace stepgemm
