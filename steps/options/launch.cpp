#include "steps/options/launch.h"

#include <fmt/format.h>

#include <utility>

#include "common/runtime/source.h"

namespace stepgemm {

KernelSource library_source(const Step& step, const Shape& shape) {
  if (step.name == "decode" || adds_to_d(step.recipe)) return step.source();
  return {.file = source_root() / "steps/options/kernel.cu",
          .constants = {{"kLayout", static_cast<int>(shape.layout)},
                        {"kInputBytes", operand_bytes(step.recipe)}}};
}

bool is_pinned(const Constants& pinned, const std::string& name, int value) {
  const auto found = pinned.find(name);
  return found != pinned.end() && found->second == value;
}

void pin_options(KernelSource& source, const Gemm& gemm) {
  Constants wanted = option_constants(gemm.options);
  if (gemm.options.compile_m) wanted["kM"] = extents(gemm)[0];
  for (const char* name : {"kOutputBytes", "kBiasBytes"}) {
    if (source.constants.contains(name) && !wanted.contains(name)) {
      throw InputError(fmt::format("{} follows from the buffers that the library is given", name));
    }
  }
  for (const auto& [name, value] : wanted) source.constants[name] = value;
}

std::array<int, 3> extents(const Gemm& gemm) {
  const Shape& shape = gemm.shape;
  const int64_t m = shape.layout == Layout::kContiguous ? stored_rows(shape) : shape.m;
  return int_extents({m, shape.n, shape.k});
}

Destination destination(const Gemm& gemm) {
  if (!std::in_range<int>(gemm.d_stride())) {
    throw InputError(fmt::format("D's row stride of {} does not fit an int", gemm.d_stride()));
  }
  return {.values = gemm.d,
          .bias = gemm.options.bias,
          .rows = static_cast<int>(stored_rows(gemm.shape)),
          .row_stride = static_cast<int>(gemm.d_stride())};
}

Gemm with_bf16_output(Gemm gemm) {
  constexpr int kHalves = element_bytes(Element::kFp32) / element_bytes(Element::kBf16);
  if (gemm.options.fp32_output) gemm.strides.d = gemm.d_stride() * kHalves;
  return gemm;
}

std::optional<Constants> room_for_options(const Tiling& tiling, const Constants& pinned) {
  constexpr int kWide = 224;
  constexpr int kWidest = 256;
  const bool changes_output = pinned.contains("kOutputBytes") || pinned.contains("kBiasBytes");
  if (tiling.block_m > 2 * kWarpgroupRows) {
    const bool has_arguments =
        is_pinned(pinned, "kN", kArgument) || is_pinned(pinned, "kK", kArgument);
    if (changes_output || (has_arguments && tiling.block_n >= tiling.block_m)) return std::nullopt;
  }
  if (!changes_output || tiling.block_n < kWide) return Constants{};
  const bool has_fp32_bias = is_pinned(pinned, "kBiasBytes", element_bytes(Element::kFp32));
  if (has_fp32_bias && tiling.block_n >= kWidest) return std::nullopt;
  return Constants{{"kConsumerUnroll", 1}};
}

}  // namespace stepgemm
