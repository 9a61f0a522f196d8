#include "cli/export/host_code.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "common/numerics/check.h"
#include "common/text.h"
#include "common/tokens.h"

namespace stepgemm {
namespace {

struct KernelParameter {
  std::string type;
  std::string name;
};

std::vector<KernelParameter> kernel_parameters(std::string_view kernel, const std::string& entry) {
  const std::vector<Token> tokens = tokens_of(kernel);
  const auto name = std::find(std::ranges::find(tokens, "__global__"), tokens.end(), entry);
  std::vector<KernelParameter> all;
  const size_t open = name - tokens.begin() + 1;
  const size_t close = closing_of(tokens, open);
  for (size_t first = open + 1, at = first; at <= close; ++at) {
    if (tokens[at] == "<") at = closing_of(tokens, at);
    if (tokens[at] != "," && at != close) continue;
    const std::string type(tokens[first].begin(), tokens[at - 1].begin());
    all.push_back({replace_all(std::string(trim(type)), "__grid_constant__ ", ""),
                   std::string(tokens[at - 1])});
    first = at + 1;
  }
  return all;
}

std::string tensor_code(Slot tensor) {
  constexpr std::array kMembers = {"a", "a_scales", "b",          "b_scales",
                                   "d", "d_scales", "row_groups", "counts"};
  return fmt::format("tensors.{}", kMembers.at(tensor));
}

std::string map_code(const MapOf& map) {
  constexpr std::array kTypes = {"UINT8", "BFLOAT16", "FLOAT32"};
  const TensorMapSpec& spec = map.spec;
  return fmt::format(
      "tensor_map(\n"
      "      {{.data = {}, .type = CU_TENSOR_MAP_DATA_TYPE_{},\n"
      "       .rows = {}, .columns = {}, .row_bytes = {},\n"
      "       .box_rows = {}, .box_columns = {}, .swizzle = CU_TENSOR_MAP_SWIZZLE_{}}})",
      tensor_code(map.tensor), kTypes.at(static_cast<size_t>(spec.element)), spec.rows,
      spec.columns, spec.row_stride * element_bytes(spec.element), spec.box_rows, spec.box_columns,
      spec.swizzle_bytes == 0 ? "NONE" : fmt::format("{}B", spec.swizzle_bytes));
}

std::string field_code(const Field& field) {
  if (const auto* number = std::get_if<int32_t>(&field)) return std::to_string(*number);
  if (const auto* number = std::get_if<int64_t>(&field)) return std::to_string(*number);
  if (const auto* tensor = std::get_if<Slot>(&field)) return tensor_code(*tensor);
  if (const auto* map = std::get_if<MapOf>(&field)) return map_code(*map);
  return std::get<Zeros>(field).bytes == sizeof(void*) ? "nullptr" : "{}";
}

std::string argument_code(const Parameter& parameter, const std::string& type) {
  std::vector<std::string> fields;
  for (const Field& field : parameter) fields.push_back(field_code(field));
  if (fields.size() > 1) return fmt::format("{{{}}}", fmt::join(fields, ", "));
  return fields[0] == tensor_code(kD) ? fmt::format("static_cast<{}>({})", type, fields[0])
                                      : fields[0];
}

// The kernel's own name for a size, if the plan has taken it from there.
std::string named_size(const Plan& plan, const std::string& expression, int size) {
  const bool is_named = std::ranges::count(plan.source.exports, expression) != 0 &&
                        plan.kernel->exported(expression) == size;
  return is_named ? expression : std::to_string(size);
}

std::string attributes_code(const Plan& plan) {
  std::string entries;
  if (plan.cluster_blocks != 1) {
    entries += fmt::format(
        "      {{.id = cudaLaunchAttributeClusterDimension, .val = {{.clusterDim = {{{}, 1, "
        "1}}}}}},\n",
        plan.cluster_blocks);
  }
  if (plan.dependent) {
    entries +=
        "      // The kernel may start while the one before it still runs.\n"
        "      {.id = cudaLaunchAttributeProgrammaticStreamSerialization,\n"
        "       .val = {.programmaticStreamSerializationAllowed = 1}},\n";
  }
  if (entries.empty()) return "";
  return fmt::format(R"(  cudaLaunchAttribute attributes[] = {{
{}  }};
  config.attrs = attributes;
  config.numAttrs = sizeof(attributes) / sizeof(attributes[0]);
)",
                     entries);
}

std::string grid_code(const ScaleLayout& layout, int64_t matrices = 1) {
  return fmt::format(
      "{{.count = {}, .rows = {}, .columns = {}, .row_step = {}, .column_step = {}}}",
      matrices * layout.size(), layout.block_rows(), layout.block_columns(),
      layout.index(layout.block_rows(), 0), layout.index(0, layout.block_columns()));
}

std::string operand_code(const Shape& shape, Recipe recipe, Side side) {
  const bool is_a = side == Side::kA;
  const bool along_k = shape.layout == Layout::kAlongK;
  const int64_t b_matrices = along_k ? 1 : group_count(shape);
  const int64_t rows = !is_a ? b_matrices * shape.n : along_k ? shape.m : stored_rows(shape);
  if (!has_scales(recipe)) return fmt::format("{{.rows = {}}}", rows);
  const ScaleLayout layout(recipe, side, is_a ? kernel_rows(shape) : shape.n, stored_k(shape));
  const int64_t matrices = is_a && shape.layout != Layout::kMasked ? 1 : b_matrices;
  return fmt::format("{{.rows = {},\n            .scales = {}}}", rows,
                     grid_code(layout, matrices));
}

std::string main_around(std::string_view type, const std::string& members, double flops,
                        int64_t bytes) {
  return fmt::format(R"(
int main() {{
  const stepgemm::{} problem = {{
{}  }};
  const stepgemm::HostTensors host = make_inputs(problem);
  const Tensors tensors = upload(host);
  launch(tensors, nullptr);
  CHECK(cudaDeviceSynchronize());
  if (!check(problem, host, tensors)) return EXIT_FAILURE;
  print_speed(launch, host, /*flops=*/{:.1f}, /*bytes=*/{}.0);
  return EXIT_SUCCESS;
}}
)",
                     type, members, flops, bytes);
}

}  // namespace

std::string launch_code(const Plan& plan, std::string_view kernel) {
  const std::string& entry = plan.source.entry;
  const std::vector<KernelParameter> declared = kernel_parameters(kernel, entry);
  if (declared.size() != plan.parameters.size()) {
    throw InputError(fmt::format("{} declares {} parameters, but the step's launch gives {}",
                                 plan.source.file.string(), declared.size(),
                                 plan.parameters.size()));
  }
  std::string code = "\nvoid launch(const Tensors& tensors, cudaStream_t stream) {\n";
  std::vector<std::string> names;
  for (const auto& [type, name] : declared) {
    code += fmt::format("  {} {} = {};\n", type, name,
                        argument_code(plan.parameters[names.size()], type));
    names.push_back(name);
  }
  code += fmt::format(R"(
  cudaLaunchConfig_t config = {{}};
  config.gridDim = {};
  config.blockDim = {};
  config.stream = stream;
)",
                      plan.blocks, named_size(plan, "kThreads", plan.threads));
  if (plan.shared_bytes != 0) {
    code += fmt::format(R"(  config.dynamicSmemBytes = {};
  // A kernel gets more than 48 KiB of shared memory only if it asks beforehand.
  CHECK(cudaFuncSetAttribute({}, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             config.dynamicSmemBytes));
)",
                        named_size(plan, "sizeof(SharedStorage)", plan.shared_bytes), entry);
  }
  return code + attributes_code(plan) +
         fmt::format("  CHECK(cudaLaunchKernelEx(&config, {},\n      {}));\n}}\n", entry,
                     fmt::join(names, ", "));
}

std::string main_code(const Step& step, const Shape& shape, uint64_t seed) {
  constexpr std::array kLayouts = {"kDense", "kContiguous", "kMasked", "kAlongK"};
  std::string groups;
  for (const Segment& group : segments(shape)) {
    groups += fmt::format("          {{{}, {}, {}, {}, {}, {}, {}}},\n", group.first_row,
                          group.rows, group.k, group.a, group.b, group.a_scales, group.b_scales);
  }
  const std::string members = fmt::format(
      R"(      .d_rows = {}, .n = {}, .k = {},
      .a = {},
      .b = {},
      .adds_in_fp32 = {}, .tensor_core_k = {}, .seed = {}U,
      .layout = stepgemm::Layout::{},
      .groups = {{  // first_row, rows, k, a, b, a_scales, b_scales
{}      }},
)",
      stored_rows(shape), shape.n, stored_k(shape), operand_code(shape, step.recipe, Side::kA),
      operand_code(shape, step.recipe, Side::kB), adds_to_d(step.recipe),
      tensor_core_k(step.accumulation, shape), seed, kLayouts.at(static_cast<size_t>(shape.layout)),
      groups);
  return main_around("GemmProblem", members, 2 * multiply_adds(shape),
                     least_bytes(shape, step.recipe));
}

std::string main_code(const CastRequest& request, uint64_t seed) {
  const Cast& cast = request.cast;
  const std::string members = fmt::format(
      R"(      .rows = {}, .columns = {}, .is_fp32 = {}, .transposes = {}, .d_columns = {},
      .scales = {},
      .power_of_two = {}, .seed = {}U,
)",
      cast.rows, cast.columns, request.type == Element::kFp32, cast.scaling == Scaling::kChannel,
      cast.value_stride(), grid_code(cast.scale_layout()), cast.power_of_two, seed);
  return main_around("CastProblem", members, 0, request.traffic());
}

}  // namespace stepgemm
