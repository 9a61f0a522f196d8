#include "cli/options.h"

#include "bench/plan.h"

namespace stepgemm {

Shape usual_shape(const Step& step, bool is_timed, const GroupOptions& groups) {
  if (step.work != Work::kLayer) return is_timed ? kTimedShape : kSmallShape;
  const Shape layer = parse_shape(is_timed ? kTimedLayer : kSmallLayer);
  return groups.rows.empty() ? layer : Shape{layer.m, layer.n, layer.k};
}

void add_seed(CommandLine& line, uint64_t& seed) {
  line.number<uint64_t>("--seed", seed, 0, UINT64_MAX, "The seed of the test data (default: 0)");
}

void add_groups(CommandLine& line, GroupOptions& groups) {
  line.text("--groups", "ROWS,...", groups.rows,
            "Each group's rows, for a grouped step. M is then the most that one may hold. Or a "
            "layer's routing, such as 8of128");
  line.text("--alignment", "ROWS", groups.alignment,
            "Contiguous groups begin on multiples of this (default: 128)");
  line.text("--layout", "contiguous|masked", groups.layout,
            "How step 19's groups lie (default: masked)");
}

void add_device_options(CommandLine& line, DeviceChoice& choice) {
  line.choice(
      "--device", choice.kind,
      {{"auto", std::nullopt}, {"gpu", DeviceKind::kGpu}, {"emulator", DeviceKind::kEmulator}},
      "Where to run (auto: on a Hopper GPU if there is one)");
  line.number("--sms", choice.sms, 1, kMaxSms, "The SMs that a persistent kernel may use");
  line.number<uint64_t>(
      "--schedule", choice.schedule, 0, UINT64_MAX,
      "Run on the emulator, with this seed for the order of warps and completions");
}

void add_kernel_options(CommandLine& line, KernelChoice& choice) {
  line.text("STEP", "", choice.step, std::string(kStepHelp) + ", or auto");
  line.require("STEP");
  line.text("--kernel", "FILE", choice.file, "Run this in place of the step's kernel.cu");
  line.texts("--set", "NAME=VALUE", choice.constants,
             "Pin one of the kernel's constants; may be repeated");
}

void ShapeList::add_options(CommandLine& line, const std::string& help) {
  line.texts("--shape", "MxNxK", texts, help);
  line.text("--shapes", "FILE", file, "A CSV file with the columns m, n and k");
  line.excludes("--shapes", {"--shape"});
  add_groups(line, groups);
}

std::vector<Shape> ShapeList::read() const {
  std::vector<Shape> shapes = file.empty() ? std::vector<Shape>() : read_shapes(file);
  for (const std::string& text : texts) shapes.push_back(parse_shape(text));
  if (shapes.empty() && !(groups.rows + groups.alignment + groups.layout).empty()) {
    throw InputError("--groups, --layout and --alignment need --shape or --shapes");
  }
  for (Shape& shape : shapes) shape = groups.apply(shape);
  return shapes;
}

}  // namespace stepgemm
