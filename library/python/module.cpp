// stepgemm._native: stepgemm.h with flat, positional arguments, as _native.pyi declares them.
// The GIL is released during every call, since any of them may compile or emulate.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "library/overlap.h"
#include "library/python/arguments.h"
#include "library/python/emulator.h"
#include "stepgemm.h"

namespace nb = nanobind;

namespace stepgemm::python {
namespace {

using library::footprint_of;
using library::overlap;
using Object = nb::handle;
using Letters = std::optional<std::string>;

const char* c_string(const Letters& letters) { return letters ? letters->c_str() : nullptr; }

// Defines a GEMM that takes the arguments common to all, and then any `Extra`: numbers of
// rows. `multiply` is given the tensor that describes the groups, or an absent one if `groups_name`
// is null.
template <typename... Extra>
void define_gemm(nb::module_& module, const char* name, const Layout& of_a,
                 const Layout& of_b_scales, const char* groups_name, auto multiply) {
  const auto call = [=](Object a, Object a_scales, Object b, Object b_scales, Object d,
                        Object groups, Object bias, int sm_count, const Letters& compiled_dims,
                        bool batch_invariant, Extra... extra, bool check_values,
                        bool zero_padding) {
    Arguments arguments;
    const Operand left = {arguments.input(a, "a", of_a),
                          arguments.optional_input(a_scales, "a's scales", kTokenScales)};
    const Operand right = {arguments.input(b, "b", kOperand),
                           arguments.optional_input(b_scales, "b's scales", of_b_scales)};
    const Tensor table =
        groups_name != nullptr ? arguments.input(groups, groups_name, kWords) : Tensor();
    Options options = arguments.options();
    options.bias = arguments.optional_input(bias, "bias", kPacked);
    const Tensor result = arguments.output(d, "out");
    options.sm_count = sm_count;
    options.compiled_dims = c_string(compiled_dims);
    options.batch_invariant = batch_invariant;
    options.check_values = check_values;

    const nb::gil_scoped_release released;
    multiply(left, right, result, table, options,
             zero_padding ? Padding::kZeros : Padding::kAnything, extra...);
  };
  const auto object = [](const char* argument) { return nb::arg(argument).none(); };
  module.def(name, call, object("a"), object("a_scales"), object("b"), object("b_scales"),
             object("out"), object("groups"), object("bias"), nb::arg("sm_count"),
             object("compiled_dims"), nb::arg("batch_invariant"),
             (void(Extra()), nb::arg("rows"))..., nb::arg("check_values") = false,
             nb::arg("zero_padding") = false);
}

void define_gemms(nb::module_& module) {
  using In = const Operand&;
  using View = const Tensor&;
  const auto without_groups = [](decltype(&gemm) multiply) {
    return [=](In a, In b, View d, View, Options& options, Padding) { multiply(a, b, d, options); };
  };
  define_gemm(module, "gemm", kOperand, kWords, nullptr, without_groups(gemm));
  define_gemm(module, "batched_gemm", kGroupedA, kWords, nullptr, without_groups(batched_gemm));
  define_gemm<int64_t>(
      module, "contiguous_gemm", kGroupedA, kWords, "row_groups",
      [](In a, In b, View d, View groups, Options& options, Padding padding, int64_t alignment) {
        options.alignment = alignment;
        contiguous_gemm(a, b, d, groups, options, padding);
      });
  define_gemm<int64_t, int64_t>(module, "prefix_sum_gemm", kGroupedA, kWords, "group_ends",
                                [](In a, In b, View d, View ends, Options& options, Padding padding,
                                   int64_t alignment, int64_t expected_rows) {
                                  options.alignment = alignment;
                                  prefix_sum_gemm(a, b, d, ends, expected_rows, options, padding);
                                });
  define_gemm<int64_t>(
      module, "masked_gemm", kGroupedA, kWords, "counts",
      [](In a, In b, View d, View counts, Options& options, Padding, int64_t expected_rows) {
        masked_gemm(a, b, d, counts, expected_rows, options);
      });
  define_gemm(module, "weight_gradient", kOperand, kTokenScales, nullptr,
              without_groups(weight_gradient));
  define_gemm(module, "check_weight_gradient", kOperand, kTokenScales, nullptr,
              without_groups(check_weight_gradient));
  define_gemm(module, "grouped_weight_gradient", kOperand, kTokenScales, "group_ks",
              [](In a, In b, View d, View group_ks, Options& options, Padding) {
                grouped_weight_gradient(a, b, d, group_ks, options);
              });
}

void define_quantizer(nb::module_& module, const char* name, decltype(&quantize_tokens) quantize) {
  const auto call = [=](Object x, Object values, Object scales, bool power_of_two) {
    Arguments arguments;
    const Tensor input = arguments.input(x, "x", kCastInput);
    const Operand output = {arguments.output(values, "out's values"),
                            arguments.output(scales, "out's scales")};
    const Options options = arguments.options();

    const nb::gil_scoped_release released;
    quantize(input, output, power_of_two ? Rounding::kPowerOfTwo : Rounding::kExact, options);
  };
  module.def(name, call);
}

void quantize_by_scale(Object x, Object scale, Object values) {
  Arguments arguments;
  const Tensor input = arguments.input(x, "x", kCastInput);
  const Tensor divisor = arguments.input(scale, "scale", kWords);
  const Tensor output = arguments.output(values, "out");
  const Options options = arguments.options();

  const nb::gil_scoped_release released;
  quantize_tensor(input, divisor, output, options);
}

void transpose(Object scales, Object out) {
  Arguments arguments;
  const Tensor from = arguments.input(scales, "scales", kPacked);
  const Tensor to = arguments.output(out, "out");
  const Options options = arguments.options();

  const nb::gil_scoped_release released;
  transpose_scales(from, to, options);
}

// `a` and `b` only have the shapes of matrices.
void packed_gradient(Object a, Object a_scales, Object b, Object b_scales, Object d,
                     Object group_ks, Object workspace, int sm_count,
                     const Letters& compiled_dims) {
  Arguments arguments;
  const Operand left = {arguments.input(a, "a", kPacked),
                        arguments.input(a_scales, "a's scales", kTokenScales)};
  const Operand right = {arguments.input(b, "b", kPacked),
                         arguments.input(b_scales, "b's scales", kTokenScales)};
  const Tensor table = arguments.input(group_ks, "ks_tensor", kWords);
  const Tensor result = arguments.output(d, "d");
  const Tensor room = arguments.output(workspace, "workspace");
  Options options = arguments.options();
  options.sm_count = sm_count;
  options.compiled_dims = c_string(compiled_dims);

  const nb::gil_scoped_release released;
  packed_weight_gradient(left, right, result, table, room, options);
}

// Without ids, it is the gated MLP.
void layer(Object x, Object w13, Object w13_scales, Object w2, Object w2_scales, Object topk_ids,
           Object topk_weights, Object out, Object workspace, int sm_count, bool batch_invariant,
           bool check_values) {
  Arguments arguments;
  const Tensor tokens = arguments.input(x, "x", kCastInput);
  const Operand first = {arguments.input(w13, "w13", kLayerWeights),
                         arguments.input(w13_scales, "w13's scales", kWords)};
  const Operand second = {arguments.input(w2, "w2", kLayerWeights),
                          arguments.input(w2_scales, "w2's scales", kWords)};
  const Tensor ids = arguments.optional_input(topk_ids, "topk_ids", kIds);
  const Tensor weights = arguments.optional_input(topk_weights, "topk_weights", kWords);
  const Tensor result = arguments.output(out, "out");
  const Tensor room = arguments.output(workspace, "workspace");
  Options options = arguments.options();
  options.sm_count = sm_count;
  options.batch_invariant = batch_invariant;
  options.check_values = check_values;

  const nb::gil_scoped_release released;
  if (ids.rank == 0) return gated_mlp(tokens, first, second, result, room, options);
  experts(tokens, first, second, ids, weights, result, room, options);
}

// deep_gemm's usual call in one piece, with A's scales transposed first if they are row-major. If
// anything is unusual or wrong, it leaves D alone and returns false: the Python code knows more.
bool try_usual_gemm(Object a, Object a_scales, Object b, Object b_scales, Object d, int sm_count,
                    const Letters& compiled_dims, bool batch_invariant) try {
  Arguments arguments;
  Operand left = {arguments.input(a, "a", kOperand),
                  arguments.input(a_scales, "a's scales", kTokenScales)};
  const Operand right = {arguments.input(b, "b", kOperand),
                         arguments.input(b_scales, "b's scales", kWords)};
  const Tensor result = arguments.output(d, "d");
  Options options = arguments.options();
  options.sm_count = sm_count;
  options.compiled_dims = c_string(compiled_dims);
  options.batch_invariant = batch_invariant;

  const Tensor given = left.scales;
  const auto [rows, k_blocks] = std::pair(given.shape[0], given.shape[1]);
  std::shared_ptr<void> transposed;
  if (given.rank == 2 && k_blocks > 1 && given.strides[1] == 1) {
    if (overlap(footprint_of(result), footprint_of(given))) return false;
    transposed = arguments.scratch(scale_stride(rows) * k_blocks);
    if (!transposed) return false;
    left.scales = {transposed.get(), Type::kFp32, {rows, k_blocks}, {1, scale_stride(rows)}};
  }

  const nb::gil_scoped_release released;
  if (transposed) transpose_scales(given, left.scales, options);
  gemm(left, right, result, options);
  return true;
} catch (const std::invalid_argument&) {
  return false;
} catch (const nb::builtin_exception&) {
  return false;
}

// The fields of a Problem, in its order.
using ProblemFields = std::tuple<int64_t, int64_t, int64_t, Problem::Operation, int64_t, int64_t,
                                 std::string, std::string>;
// Those of a Variant, with a flag for its padding.
using VariantFields = std::tuple<Variant::Scaling, Variant::Scaling, bool, bool, bool>;

int compile_ahead(const std::vector<ProblemFields>& fields, bool emulator, std::optional<int> card,
                  std::optional<int> card_sms, int sm_count, const Letters& compiled_dims,
                  int64_t alignment, const std::optional<std::string>& bias_dtype,
                  bool batch_invariant, const VariantFields& of_variant) {
  if (card_sms && *card_sms < 1) {
    throw std::invalid_argument("card_sms: expected 1 or more, got " + std::to_string(*card_sms));
  }
  const auto [a_scaling, b_scaling, transposed_a, transposed_b, zero_padding] = of_variant;
  const Variant variant = {a_scaling, b_scaling, transposed_a, transposed_b,
                           zero_padding ? Padding::kZeros : Padding::kAnything};
  std::vector<Problem> problems;
  problems.reserve(fields.size());
  for (const auto& [m, n, k, operation, groups, expected_rows, input, output] : fields) {
    problems.push_back({m, n, k, operation, groups, expected_rows, type_named(input, "dtype"),
                        type_named(output, "out_dtype")});
  }
  Options options;
  options.device = emulator ? kEmulator : card.value_or(kCurrentGpu);
  options.sm_count = sm_count;
  options.compiled_dims = c_string(compiled_dims);
  options.alignment = alignment;
  options.batch_invariant = batch_invariant;
  if (bias_dtype) options.bias = Tensor(nullptr, type_named(*bias_dtype, "bias_dtype"), {1});

  const nb::gil_scoped_release released;
  return warm_up(problems, options, card_sms.value_or(0), variant);
}

// Lets Python handle its signals, so that Ctrl-C ends the call.
void while_emulating(double seconds) {
  constexpr double kLongCall = 3;
  static bool has_said = false;  // the GIL guards it
  const nb::gil_scoped_acquire acquired;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  if (seconds < kLongCall || std::exchange(has_said, true)) return;
  PySys_WriteStderr(
      "note: stepgemm emulates Hopper for tensors on the CPU, which is slow. Ctrl-C stops a "
      "call.\n");
}

void define_module(nb::module_& module) {
  set_emulator_hook(while_emulating);
  define_emulator(module);
  define_gemms(module);
  define_quantizer(module, "quantize_tokens", quantize_tokens);
  define_quantizer(module, "quantize_blocks", quantize_blocks);
  define_quantizer(module, "quantize_channels", quantize_channels);
  define_quantizer(module, "quantize_rows", quantize_rows);
  module.def("quantize_tensor", quantize_by_scale);
  module.def("transpose_scales", transpose);
  module.def("layer", layer, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg());
  module.def("packed_weight_gradient", packed_gradient, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.attr("PACKED_WORKSPACE_BYTES") = kPackedWorkspaceBytes;
  module.def("workspace_bytes", workspace_bytes);
  module.def("require_apart", require_apart);
  module.def("try_usual_gemm", try_usual_gemm, nb::arg().none(), nb::arg().none(), nb::arg().none(),
             nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg());

  using enum Problem::Operation;
  nb::enum_<Problem::Operation>(module, "Operation")
      .value("gemm", kGemm)
      .value("batched_gemm", kBatched)
      .value("contiguous_gemm", kContiguous)
      .value("masked_gemm", kMasked)
      .value("weight_gradient", kWeightGradient)
      .value("grouped_weight_gradient", kGroupedWeightGradient)
      .value("prefix_sum_gemm", kPrefixSum);
  nb::enum_<Variant::Scaling>(module, "Scaling")
      .value("blocks", Variant::Scaling::kBlocks)
      .value("tensor", Variant::Scaling::kMatrix)
      .value("rows", Variant::Scaling::kRows);
  module.def("warm_up", compile_ahead, nb::arg("problems"), nb::arg("emulator"),
             nb::arg("card").none(), nb::arg("card_sms").none(), nb::arg("sm_count"),
             nb::arg("compiled_dims").none(), nb::arg("alignment"), nb::arg("bias_dtype").none(),
             nb::arg("batch_invariant"), nb::arg("variant"));
  module.def("version", version);
}

}  // namespace
}  // namespace stepgemm::python

NB_MODULE(_native, module) { stepgemm::python::define_module(module); }
