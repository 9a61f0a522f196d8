// The topics of `stepgemm facts`. docs/reference/command-line.md lists their fields.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

#include "cli/facts/probes/access.h"
#include "common/emulator/hardware.h"
#include "common/files/shapes.h"

namespace stepgemm::facts {

using Json = nlohmann::ordered_json;

// The width of a wgmma is a multiple of it.
constexpr int kTileColumnUnit = 8;

struct TileSize {
  int m = 128;
  int n = 128;
};

// Each topic reads some of them.
struct FactsOptions {
  Shape shape = {.m = 4096, .n = 4096, .k = 4096};
  GroupOptions groups;
  TileSize tile;
  int sms = 132;
  int band = 16;
  int cluster = 1;
  int stages = 4;
  int swizzle = emulator::kBankRowBytes;
  Access access = Access::kChunks;
  std::string step = "09";
  std::filesystem::path kernel;
  uint64_t descriptor = 0;
};

// Which block gets which tile: schedules.cpp.
Json tiles(const FactsOptions& options);
Json groups(const FactsOptions& options);
Json k_groups(const FactsOptions& options);
Json selector(const FactsOptions& options);

// Where a block keeps what: layouts.cpp.
Json banks(const FactsOptions& options);
Json swizzle(const FactsOptions& options);
Json descriptor(const FactsOptions& options);
Json accumulator(const FactsOptions& options);
Json ring(const FactsOptions& options);
Json scales(const FactsOptions& options);

// What happens in a run: barriers.cpp.
Json barriers(const FactsOptions& options);

// What bits mean: encodings.cpp.
Json formats(const FactsOptions& options);
Json ffma(const FactsOptions& options);

}  // namespace stepgemm::facts
