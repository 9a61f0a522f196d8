// `stepgemm export`: writes a step as one CUDA file that needs nothing of this project.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <utility>

#include "cli/commands.h"
#include "cli/export/excerpts.h"
#include "cli/export/host_code.h"
#include "cli/options.h"
#include "common/emulator/hardware.h"
#include "common/files/output_file.h"
#include "common/runtime/emulator_device.h"
#include "common/runtime/source.h"
#include "sass_tools/interleave.h"

namespace stepgemm {
namespace {

struct ExportOptions {
  KernelChoice kernel;
  Shape shape = kTimedShape;
  GroupOptions groups;
  std::optional<Scaling> scaling;
  uint64_t seed = 0;
  int sms = EmulatorOptions().sm_count;
  std::filesystem::path out;
};

ExportOptions parse_export_options(CommandLine& line) {
  ExportOptions options;
  line.text("STEP", "", options.kernel.step, std::string(kStepHelp) + ", or auto");
  line.require("STEP");
  line.text("--out", "FILE.cu", options.out, "The file to write");
  line.require("--out");
  add_shape(line, options.shape, "Default: " + to_string(kTimedShape));
  add_groups(line, options.groups);
  line.texts("--set", "NAME=VALUE", options.kernel.constants,
             "Pin one of the kernel's constants; may be repeated");
  line.choice(
      "--per", options.scaling,
      {{"token", Scaling::kToken}, {"block", Scaling::kBlock}, {"channel", Scaling::kChannel}},
      "Which of step 20's casts (default: token)");
  add_seed(line, options.seed);
  line.number("--sms", options.sms, 1, kMaxSms, "The SMs to plan for (default: 132)");
  line.parse();
  return options;
}

// What differs between a GEMM and a cast.
struct Exported {
  std::string problem;
  Plan plan;
  std::string checker;  // a file of host/
  std::string main;
};

Exported plan_export(Planner& device, const Contender& contender, const Shape& shape,
                     const ExportOptions& options) {
  const Step& step = *contender.step;
  if (step.work == Work::kCast) {
    const auto scaling = static_cast<size_t>(options.scaling.value_or(Scaling::kToken));
    const CastRequest request = cast_requests(contender, shape).at(scaling);
    return {fmt::format("the cast of {} values per {}", request.matrix(), request.scaling()),
            plan_cast(device, request.cast, request.type, request.source), "cast.cuh",
            main_code(request, options.seed)};
  }
  if (options.scaling) {
    throw InputError(
        fmt::format("--per chooses a cast of step 20, and {} multiplies", step.folder_name()));
  }
  return {fmt::format("D = A x B^T at {}, on {} SMs", brief(shape), device.sm_count()),
          contender.plan(device, shape), "gemm.cuh", main_code(step, shape, options.seed)};
}

// Pinned constants can ask for a launch that no card accepts.
void require_launchable(Planner& device, const Plan& plan) {
  const auto require = [](int64_t count, int64_t most, std::string_view what) {
    if (count <= most) return;
    throw InputError(
        fmt::format("the launch needs {} {}, and Hopper allows {}", count, what, most));
  };
  require(plan.shared_bytes, emulator::kMaxSharedBytes, "bytes of shared memory");
  require(plan.threads, emulator::kMaxBlockThreads, "threads in a block");
  require(plan.blocks, emulator::kMaxGridSides[0], "blocks");
  try {
    const Binder encodes_the_maps(device, plan);
  } catch (const KernelFault& fault) {
    throw InputError(fault.what());
  }
}

// The name stands in a comment, and there in a command for a shell and for nvcc's own shell.
void require_plain_name(const std::filesystem::path& file) {
  const std::string name = file.filename();
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-';
  };
  if (file.extension() == ".cu" && name[0] != '-' && std::ranges::all_of(name, is_plain)) return;
  throw InputError(fmt::format(
      "--out takes a name for nvcc, such as gemm.cu, of letters, digits and _.- but not '{}'",
      name));
}

constexpr std::string_view kUnpatchedNote =
    "This is the kernel before the FFMA patch, which edits machine code and has no source.";

std::string first_comment(const Step& step, const std::string& problem, bool lacks_patch,
                          const std::filesystem::path& file) {
  return fmt::format(R"(// Step {number:02} of stepgemm, {name}: {idea}.
// This file holds {problem}.{note}
//
// Build it with CUDA 13, and run it on a Hopper card:
//   nvcc -std=c++20 -O2 --fmad=false -gencode=arch=compute_90a,code=sm_90a {stem}.cu -o {stem}
//   ./{stem}
// Without a card, `stepgemm emulate {stem}.cu` runs it, if the shape is small.
//
// From the top: the PTX that the kernel uses, the kernel, and launch(). That much is all that a
// program of your own needs. Then come test data, a check on the CPU, a timer, and main().
// The numbers in launch() and main() follow from the shape and from the kernel's constants. To
// change those, run `stepgemm export` again, with --shape or --set.
)",
                     fmt::arg("number", step.number), fmt::arg("name", step.name),
                     fmt::arg("idea", step.idea), fmt::arg("problem", problem),
                     fmt::arg("note", lacks_patch ? fmt::format("\n// {}", kUnpatchedNote) : ""),
                     fmt::arg("stem", file.stem().string()));
}

std::string program_text(const Exported& exported) {
  const KernelSource& source = exported.plan.source;
  const std::string kernel = with_constants(source);
  const std::string launch = launch_code(exported.plan, kernel);
  const auto include = [](std::string_view file) {
    return fmt::format("#include \"cli/export/host/{}\"\n", file);
  };
  Excerpts excerpts;
  std::string text = excerpts.take(source.file.lexically_relative(source_root()), kernel, launch);
  text += excerpts.take("", include("launch.cuh"), launch) + launch;
  text += excerpts.take("", include(exported.checker) + include("timer.cuh"), exported.main);
  return fmt::format("{}\n{}{}", fmt::join(excerpts.system_includes(), "\n"), text, exported.main);
}

}  // namespace

bool export_command(CommandLine& line) {
  const ExportOptions options = parse_export_options(line);
  Contender contender = choose_contender(options.kernel);
  if (contender.step->work == Work::kLayer) {
    throw InputError(contender.step->folder_name() +
                     " is several kernels, and export writes one: call the library's experts");
  }
  const Shape shape = contender.arrange(options.groups.apply(options.shape));
  contender = contender.for_shape(shape, options.sms);
  const Step& step = *contender.step;
  require_writable(options.out);
  require_plain_name(options.out);

  const bool lacks_patch = !step.patch.empty() || pattern_of(contender.source) != sass::kAsCompiled;
  if (lacks_patch) contender.source.constants[kPatternConstant] = sass::kAsCompiled;
  // The emulator's compiler tells the plan the kernel's sizes, and needs no toolkit.
  const std::unique_ptr<Device> device = open_emulator({.sm_count = options.sms});
  const Exported exported = plan_export(*device, contender, shape, options);
  require_launchable(*device, exported.plan);

  require_writable(options.out, std::array{exported.plan.source.file});
  write_atomically(options.out, {first_comment(step, exported.problem, lacks_patch, options.out),
                                 program_text(exported)});
  fmt::print("Wrote {}: {}, {}. Its first comment says how to build it.\n", options.out.string(),
             step.folder_name(), exported.problem);
  if (lacks_patch) {
    fmt::print(stderr, "note: {} `stepgemm sass 16 --out FILE` writes the patched cubin.\n",
               kUnpatchedNote);
  }
  return true;
}

}  // namespace stepgemm
