// What a run of `stepgemm bench`, `ladder` or `tune` is to time.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bench/bench.h"
#include "bench/contender.h"

namespace stepgemm {

// The experts of Qwen3-30B-A3B.
constexpr std::string_view kTimedLayer = "1024x768x2048:8of128";

// One way to call cuBLASLt.
struct Baseline {
  std::string_view name;
  Recipe recipe;
  bool fast_accumulation;
};

inline constexpr Baseline kCublasltTensor = {"cublaslt_tensor", Recipe::kPerTensor, false};
inline constexpr Baseline kCublasltBlock = {"cublaslt_block", Recipe::kBlock, false};
inline constexpr Baseline kCublasltFast = {"cublaslt_fast", Recipe::kPerTensor, true};
inline constexpr Baseline kCublasltBf16 = {"cublaslt_bf16", Recipe::kBf16, false};
inline constexpr Baseline kCublasltGradient = {"cublaslt_gradient", Recipe::kGradient, false};
inline constexpr std::array kBaselines = {kCublasltTensor, kCublasltBlock, kCublasltFast,
                                          kCublasltGradient, kCublasltBf16};

// One row of the table: a step, or cuBLASLt.
struct Entry {
  // "07", "10:kBlockN=112", "auto", "cublaslt_block", or the label that a plan gave it.
  std::string name;
  std::optional<Contender> contender;
  // What a GEMM is compared with. Without a contender, what the entry runs.
  Baseline baseline;

  [[nodiscard]] Work work() const { return contender ? contender->step->work : Work::kGemm; }
  // `shape` in the layout that this entry runs. Throws InputError if it cannot have that one.
  [[nodiscard]] Shape arrange(const Shape& shape) const;
};

// Entries that are timed in turn on one shape.
struct Trial {
  std::string group;
  Shape shape;
  std::vector<Entry> entries;
  bool sustained = false;
  // For many entries: all are timed briefly, and only the first and the fastest few in full.
  bool screened = false;
  bool by_launch = true;  // each launch of a layer is also timed alone
};

// "07", or "10:kBlockN=112,kStages=4".
std::string contender_name(int step, const Constants& constants);

Entry step_entry(const Contender& contender);

// "GROUP/MxNxK/ENTRY", which is what --benchmark_filter sees.
std::string benchmark_name(const Trial& trial, const Entry& entry);

// Throws InputError if every group is empty: no work has no speed.
void require_rows(const Shape& shape);

// From the plan file, or else from the other options. Needs no GPU. Throws InputError.
std::vector<Trial> plan_trials(const BenchOptions& options);

// Moves the entries that do such work into trials of their own, because they are timed apart.
std::vector<Trial> take_work(std::vector<Trial>& trials, Work work);

// Gives each entry `auto` the step that the selector picks for its trial's shape.
void select_steps(std::vector<Trial>& trials, int sm_count);

// The trials of `stepgemm ladder`, for `steps` in the order of the course. If `shape` has too many
// rows for the decode step, that step and the one before it get a shape of their own. So do the
// grouped steps.
std::vector<Trial> ladder_trials(std::span<const Step* const> steps, const Shape& shape);

}  // namespace stepgemm
