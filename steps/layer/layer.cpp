#include "steps/layer/layer.h"

#include <fmt/format.h>

#include "steps/23_gather/row_tile.h"

namespace stepgemm {

Layer layer_of(const Shape& shape, int sm_count) {
  return {shape.m, shape.k, shape.n, group_count(shape), shape.top, sm_count};
}

void require_layer(const Layer& layer) {
  constexpr int64_t kMostExperts = 4096;  // the sort counts in shared memory
  constexpr double kMostIndices = 0x1p30;
  for (const auto& [name, size] :
       {std::pair("hidden size", layer.hidden), std::pair("intermediate size", layer.width)}) {
    if (size > 0 && size % kScaleBlock == 0) continue;
    throw InputError(fmt::format(
        "the layer's {}: expected a positive multiple of {}, which is a block of scales, got {}",
        name, kScaleBlock, size));
  }
  if (layer.experts < 1 || layer.experts > kMostExperts) {
    throw InputError(
        fmt::format("the layer's experts: expected 1 to {}, got {}", kMostExperts, layer.experts));
  }
  // The kernels number the weights' rows, and the pieces of 128 values, in 32 bits.
  const auto longest = static_cast<double>(std::max(layer.hidden, 2 * layer.width));
  const auto experts = static_cast<double>(layer.experts);
  const double routes = static_cast<double>(layer.tokens) * std::max(layer.top, 1);
  if (std::max(experts, routes / kScaleBlock) * longest >= kMostIndices) {
    throw InputError(fmt::format("the layer is too large, with {} routes and {} experts", routes,
                                 layer.experts));
  }
}

void Workspace::add(Slot slot, int64_t part_bytes) {
  constexpr int64_t kAlignment = 256;
  parts.push_back({slot, bytes, part_bytes});
  bytes += round_up(part_bytes, kAlignment);
}

Workspace workspace_of(const Layer& layer, int64_t alignment, bool copies) {
  constexpr int64_t kLowestTile = 8;
  constexpr int64_t kWord = sizeof(int32_t);
  Workspace workspace = {layer.rows(alignment)};
  const int64_t rows = workspace.rows;
  const int64_t x_rows = copies || layer.top == 0 ? rows : layer.tokens;
  workspace.add(kQuantizedX, x_rows * layer.hidden);
  workspace.add(kXScales, x_rows * layer.hidden / kScaleBlock * kWord);
  workspace.add(kHidden, rows * layer.width);
  workspace.add(kHiddenScales, rows * layer.width / kScaleBlock * kWord);
  if (layer.top == 0) return workspace;
  workspace.add(kProducts, rows * layer.hidden * element_bytes(Element::kBf16));
  workspace.add(kPlaces, layer.routes() * kWord);
  workspace.add(kSources, rows * kWord);
  workspace.add(kGroupEnds, layer.experts * kWord);
  const int64_t tiles = kFirstRowTile + layer.rows(kLowestTile) / kLowestTile;
  workspace.add(kRowTiles, tiles * int64_t{sizeof(RowTile)});
  return workspace;
}

}  // namespace stepgemm
