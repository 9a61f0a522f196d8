// What step 07 buys over step 06: promotion as K grows, and block scales on data with outliers.
#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "bench/check/verify.h"
#include "bench/result_file.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "common/errors.h"
#include "common/files/output_file.h"
#include "common/numerics/formats.h"
#include "common/numerics/test_data.h"
#include "common/table.h"

namespace stepgemm {
namespace {

// Small enough for the emulator. An element's error depends on K alone.
constexpr int64_t kSide = 128;
constexpr std::array<int64_t, 5> kDepths = {128, 512, 2048, 8192, 32768};
constexpr Shape kOutlierShape = {.m = kSide, .n = kSide, .k = 4096};
constexpr std::array kMagnitudes = {1e1F, 1e3F, 1e4F, 1e5F, 1e6F};
constexpr int64_t kRowsPerOutlier = 64;

const Step& step_before() { return find_step("warp_specialization"); }
const Step& step_after() { return find_step("promotion"); }

struct Product {
  std::vector<uint16_t> d;
  double relative_error;  // against the quantized inputs, so it is the arithmetic's alone
};

Product multiply(Device& device, const Step& step, const RealMatrix& a, const RealMatrix& b) {
  const Operands operands = quantize_operands(a, b, step.recipe);
  DeviceGemm buffers(device, operands);
  const CheckResult check = verify(device, {&step, step.source()}, operands, buffers);
  if (!check.passed()) {
    throw KernelFault(fmt::format("{} is wrong:\n{}", step.folder_name(), describe_failure(check)));
  }
  return {buffers.download_output(), check.relative_error};
}

Json study_growth(Device& device) {
  fmt::print("Relative error against the FP64 product of the quantized inputs\n\n");
  Table table("<>>>");
  table.add("data", "K", "unpromoted", "promoted");
  Json rows = Json::array();
  for (const auto& [name, kind] :
       {std::pair{"normal", DataKind::kNormal}, std::pair{"positive", DataKind::kPositive}}) {
    for (const int64_t k : kDepths) {
      const Shape shape = {.m = kSide, .n = kSide, .k = k};
      const RealMatrix a = test_matrix(shape, Side::kA, kind, 0);
      const RealMatrix b = test_matrix(shape, Side::kB, kind, 0);
      const double unpromoted = multiply(device, step_before(), a, b).relative_error;
      const double promoted = multiply(device, step_after(), a, b).relative_error;
      table.add(name, k, fixed(unpromoted, 5), fixed(promoted, 5));
      rows.push_back(
          {{"data", name}, {"k", k}, {"unpromoted", unpromoted}, {"promoted", promoted}});
    }
  }
  table.print();
  return rows;
}

RealMatrix with_outliers(RealMatrix matrix, float magnitude) {
  matrix.read_row = [read_row = matrix.read_row, magnitude](int64_t row, std::span<float> values) {
    read_row(row, values);
    if (row % kRowsPerOutlier == 0) values[row % values.size()] = magnitude;
  };
  return matrix;
}

std::vector<std::vector<float>> rows_of(const RealMatrix& matrix) {
  std::vector rows(matrix.rows, std::vector<float>(matrix.columns));
  for (int64_t row = 0; row < matrix.rows; ++row) matrix.read_row(row, rows[row]);
  return rows;
}

// Every row counts the same. In one norm over all of D, the outliers' rows would hide the rest.
double mean_row_error(const RealMatrix& a, const RealMatrix& b, const std::vector<uint16_t>& d) {
  const auto b_rows = rows_of(b);
  const auto times = [](double x, double y) { return x * y; };
  auto actual = d.begin();
  double errors = 0;
  for (const std::vector<float>& a_row : rows_of(a)) {
    double squared_error = 0;
    double squared_reference = 0;
    for (const std::vector<float>& b_row : b_rows) {
      const double expected =
          std::inner_product(a_row.begin(), a_row.end(), b_row.begin(), 0.0, std::plus(), times);
      squared_error += std::pow(bf16_to_float(*actual++) - expected, 2);
      squared_reference += expected * expected;
    }
    errors += relative_error(squared_error, squared_reference);
  }
  return errors / static_cast<double>(a.rows);
}

Json study_outliers(Device& device) {
  fmt::print(
      "\nA row's mean relative error against the FP64 product of the unquantized inputs,\n"
      "with K = {} and one outlier in every {}th row of A\n\n",
      kOutlierShape.k, kRowsPerOutlier);
  Table table(">>>");
  table.add("outlier", "per tensor", "by block");
  const RealMatrix normal = test_matrix(kOutlierShape, Side::kA, DataKind::kNormal, 0);
  const RealMatrix b = test_matrix(kOutlierShape, Side::kB, DataKind::kNormal, 0);
  Json rows = Json::array();
  for (const float magnitude : kMagnitudes) {
    const RealMatrix a = with_outliers(normal, magnitude);
    const double per_tensor = mean_row_error(a, b, multiply(device, step_before(), a, b).d);
    const double block = mean_row_error(a, b, multiply(device, step_after(), a, b).d);
    table.add(fixed(magnitude, 0), fixed(per_tensor, 5), fixed(block, 5));
    rows.push_back({{"magnitude", magnitude}, {"per_tensor", per_tensor}, {"block", block}});
  }
  table.print();
  return rows;
}

}  // namespace

bool accuracy_command(CommandLine& line) {
  DeviceChoice choice;
  std::filesystem::path out;
  line.text("--out", "FILE", out, "Write the figures as JSON");
  add_device_options(line, choice);
  line.parse();
  if (!out.empty()) require_writable(out);

  const std::unique_ptr<Device> device = open_device(choice);
  fmt::print("{} against {}, on {}\n\n", step_before().folder_name(), step_after().folder_name(),
             device->name());
  const Json growth = study_growth(*device);
  const Json outliers = study_outliers(*device);
  if (out.empty()) return true;
  Json document = result_header("stepgemm-accuracy", *device);
  document["growth"] = growth;
  document["outliers"] = outliers;
  write_result_file(out, document);
  return true;
}

}  // namespace stepgemm
