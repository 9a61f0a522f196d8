#include <numeric>

#include "cli/facts/probe.h"
#include "common/emulator/descriptor.h"

namespace stepgemm::facts {
namespace {

using emulator::kBankRowBytes;
using emulator::kChunkBytes;
using emulator::kWarpLanes;

constexpr int kBankBytes = 4;

Json banks_of(int offset, int bytes) {
  Json touched = Json::array();
  for (int byte = offset; byte < offset + bytes; byte += kBankBytes) {
    touched.push_back(byte % kBankRowBytes / kBankBytes);
  }
  return touched;
}

}  // namespace

Json banks(const FactsOptions& options) {
  Probe probe("banks");
  Json lanes = probe.run({{"row", "byte", "bytes", "offset"}, kWarpLanes},
                         {.kernel = {},
                          .threads = kWarpLanes,
                          .shared_bytes = kWarpLanes * kBankRowBytes,
                          .arguments = arguments(options.swizzle, options.access)});
  for (Json& lane : lanes) lane["banks"] = banks_of(lane.at("offset"), lane.at("bytes"));
  return {{"conflicts", probe.counters().stores.bank_conflicts}, {"lanes", lanes}};
}

Json swizzle(const FactsOptions& options) {
  const Records records({"row", "chunk", "offset"},
                        emulator::kSwizzleRows * kBankRowBytes / kChunkBytes);
  Json chunks =
      Probe("swizzle").run(records, {.kernel = {}, .arguments = arguments(options.swizzle)});
  for (Json& chunk : chunks) chunk["banks"] = banks_of(chunk.at("offset"), kChunkBytes);
  return {{"chunks", chunks}};
}

Json descriptor(const FactsOptions& options) {
  constexpr int kWgmmaBytes = 32;  // of each row
  const emulator::Descriptor operand(options.descriptor);
  Json chunks = Json::array();
  for (int row = 0; row < options.tile.n; ++row) {
    for (int byte = 0; byte < kWgmmaBytes; byte += kChunkBytes) {
      const int64_t address = operand.chunk(row, byte) + emulator::kSharedStart;
      chunks.push_back({{"row", row}, {"byte", byte}, {"address", address}});
    }
  }
  return {{"chunks", chunks}};
}

Json accumulator(const FactsOptions& options) {
  // A warpgroup's 128 threads share 64 rows.
  const int threads = 2 * options.tile.m;
  const int registers = options.tile.n / 2;
  const Records records({"thread", "register", "row", "column"}, int64_t{threads} * registers);
  const Launch launch = {.kernel = {}, .threads = threads, .arguments = arguments(registers)};
  return {{"sums", Probe("accumulator").run(records, launch)}};
}

Json ring(const FactsOptions& options) {
  const auto count = static_cast<int>(k_blocks(options.shape));
  Probe probe("ring", {{"kStages", options.stages}});
  return {{"k_blocks",
           probe.run({{"stage", "parity"}, count}, {.kernel = {}, .arguments = arguments(count)})}};
}

Json scales(const FactsOptions& options) {
  const auto n = static_cast<int>(options.shape.n);
  std::vector<float> numbers(ceil_div(n, kScaleBlock));
  std::iota(numbers.begin(), numbers.end(), 0.0F);
  const Records records({"tile_column", "column", "columns", "scale_block"},
                        round_up(n, options.tile.n) / kTileColumnUnit);
  Probe probe("scales", {{"kBlockN", options.tile.n}});
  const auto given = arguments(probe.input(numbers), n);
  return {{"runs", probe.run(records, {.kernel = {}, .arguments = given})}};
}

}  // namespace stepgemm::facts
