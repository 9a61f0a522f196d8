#include <fmt/format.h>

#include <exception>
#include <thread>

#include "bench/card.h"
#include "bench/check/verify.h"
#include "cli/commands.h"
#include "cli/device_choice.h"
#include "common/errors.h"
#include "common/numerics/test_data.h"
#include "common/runtime/cache.h"
#include "common/runtime/gpu_device.h"
#include "common/runtime/host_compiler.h"
#include "common/runtime/source.h"
#include "common/table.h"

namespace stepgemm {
namespace {

constexpr Shape kTrialShape = {.m = 16, .n = 16, .k = 16};

std::string compiler_or_none() {
  try {
    return host_compiler().program;
  } catch (const InputError&) {
    return "none";  // the emulator's trial says why
  }
}

// Runs the first step, which needs the sources, the cache, the compiler and the device.
bool try_device(Table& table, DeviceKind kind, std::string_view label, std::string_view remedy) {
  const Step& step = *all_steps().front();
  table.print();  // in case the trial never ends
  std::string trouble;
  try {
    const Operands operands = test_operands(kTrialShape, step.recipe, DataKind::kScaled);
    trouble =
        describe_failure(verify(*open_device({.kind = kind}), {&step, step.source()}, operands));
  } catch (const std::exception& error) {
    trouble = error.what();
  }
  table.add(label, trouble.empty()
                       ? fmt::format("works: {} compiled, ran and passed", step.folder_name())
                       : fmt::format("does not work: {}\n{}", trouble, remedy));
  return trouble.empty();
}

}  // namespace

bool doctor_command(CommandLine& line) {
  line.parse();
  Table table("<<");
  table.add("sources", source_root().string());
  table.add("kernel cache", cache_folder().string());
  table.add("host compiler", compiler_or_none());
  table.add("CPU threads", std::thread::hardware_concurrency());
  for (const GpuFact& fact : gpu_facts()) table.add(fact.name, fact.value);

  const bool emulator_works = try_device(
      table, DeviceKind::kEmulator, "emulator",
      "It needs the host compiler (./run.sh installs one), the sources (STEPGEMM_ROOT names their "
      "folder) and a cache folder that it can write (STEPGEMM_CACHE).");
  const std::optional<std::string> no_gpu = why_no_gpu();
  if (no_gpu) table.add("GPU", "not usable: " + *no_gpu);
  const bool gpu_works =
      !no_gpu &&
      try_device(table, DeviceKind::kGpu, "GPU",
                 "It needs the sources (STEPGEMM_ROOT names their folder), a cache folder that it "
                 "can write "
                 "(STEPGEMM_CACHE) and free memory on the card (nvidia-smi shows who holds it).");
  table.print();
  if (!emulator_works && !gpu_works) throw InputError("no kernel can run here");
  return true;
}

}  // namespace stepgemm
