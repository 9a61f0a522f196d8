// A gated layer, with or without experts, as the plans of steps 22 to 24 know it. It is several
// launches, which share a workspace.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/runtime/plan.h"
#include "steps/gemm.h"

namespace stepgemm {

// Its tensors are x (kA), w13 (kB), w2 (kSecondB), the ids (kRowGroups), their weights, and kD.
struct Layer {
  int64_t tokens = 0;
  int64_t hidden = 0;  // the values of a token
  int64_t width = 0;   // of the layer between the two GEMMs
  int64_t experts = 1;
  int top = 0;  // the routes of each token. With 0, all tokens go through the one expert
  int sm_count = 0;
  // What only the library's callers vary.
  int id_bytes = sizeof(int32_t);
  int64_t x_stride = hidden;
  int64_t out_stride = hidden;
  bool batch_invariant = false;
  bool leaves_sms_free = false;

  [[nodiscard]] int64_t routes() const { return tokens * std::max(top, 1); }
  // The most experts that can have a token.
  [[nodiscard]] int64_t busy_experts() const { return std::min(experts, routes()); }
  // A wide expert has many tiles, and each would gather the same tokens again. If it also has many
  // tokens, one copy of them costs less.
  [[nodiscard]] bool prefers_copies() const {
    constexpr int64_t kWide = 1536;
    return top != 0 && width >= kWide && routes() >= experts * kDefaultAlignment;
  }
  // The most rows that the sorted routes take, if each expert begins on a multiple of `alignment`.
  [[nodiscard]] int64_t rows(int64_t alignment) const {
    return round_up(routes() + busy_experts() * (alignment - 1), alignment);
  }
};

// M is the tokens, N the width, and K the values of a token.
Layer layer_of(const Shape& shape, int sm_count = 0);

// Throws InputError that names the rule which the sizes break.
void require_layer(const Layer& layer);

// A box of token scales must begin on a multiple of 16 bytes.
constexpr int64_t kRouteAlignment = 4;

// Where the tensors that only the launches see lie in the workspace.
struct Workspace {
  struct Part {
    Slot slot;
    int64_t offset;
    int64_t bytes;
  };

  int64_t rows = 0;  // of the hidden layer
  int64_t bytes = 0;
  std::vector<Part> parts = {};

  void add(Slot slot, int64_t part_bytes);
};

// For experts that begin on multiples of `alignment`. With `copies`, a token has one for each
// route.
Workspace workspace_of(const Layer& layer, int64_t alignment, bool copies);

struct LayerPlan {
  struct Stage {
    std::string name;
    Plan plan;
  };

  Workspace workspace;
  std::vector<Stage> stages = {};
  size_t own = 0;  // the stage that runs the step's kernel, or the file in its place
};

// Plans an ordinary GEMM.
using GemmPlanner = std::function<Plan(const Gemm& gemm)>;

}  // namespace stepgemm
