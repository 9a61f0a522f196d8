#include "common/runtime/nvrtc_compiler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <type_traits>

#include "common/errors.h"
#include "common/runtime/cache.h"
#include "common/runtime/cubin_patch.h"
#include "common/runtime/nvrtc_library.h"
#include "common/runtime/ready_cubin.h"
#include "common/runtime/source.h"
#include "sass_tools/cubin.h"

namespace stepgemm {
namespace {

namespace fs = std::filesystem;

// Appended to each kernel, so that its cubin tells the size of each parameter, and then a 0.
constexpr std::string_view kParameterSizes = R"(
#line 1 "<the kernel's entry point>"
template <typename Function> struct StepgemmParameters;
template <typename... Types> struct StepgemmParameters<void(Types...)> {{
  int bytes[sizeof...(Types) + 1] = {{sizeof(Types)..., 0}};
}};
extern "C" __device__ const StepgemmParameters<decltype({})> stepgemm_parameters = {{}};
)";

void check(nvrtcResult result, std::string_view action) {
  if (result == NVRTC_SUCCESS) return;
  throw InputError(fmt::format("NVRTC cannot {}: {}", action, NVRTC(GetErrorString)(result)));
}

const std::vector<std::string>& code_options() {
  static const std::vector<std::string> options = {
      "--gpu-architecture=sm_90a",
      "--std=c++20",
      "--fmad=false",          // only fmaf fuses, so the emulator gives the same bits
      "--generate-line-info",  // for compute-sanitizer and ncu; the instructions stay the same
      "--ptxas-options=--warn-on-spills",
  };
  return options;
}

std::pair<int, int> version_numbers() {
  int major = 0;
  int minor = 0;
  check(NVRTC(Version)(&major, &minor), "give its version");
  return {major, minor};
}

using Program = std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, void (*)(nvrtcProgram)>;

std::string log_of(const Program& program) {
  size_t size = 0;
  check(NVRTC(GetProgramLogSize)(program.get(), &size), "give its log");
  std::string log(size, '\0');
  check(NVRTC(GetProgramLog)(program.get(), log.data()), "give its log");
  log.erase(log.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
  return log;
}

// From 12.9 on it keeps a second cache, and starts the driver for it, which spoils a later fork.
bool has_own_cache() { return version_numbers() >= std::pair(12, 9); }

Cubin run_nvrtc(const std::string& text, const fs::path& file) {
  nvrtcProgram handle = nullptr;
  check(NVRTC(CreateProgram)(&handle, text.c_str(), file.c_str(), 0, nullptr, nullptr), "start");
  const Program program(handle, [](nvrtcProgram done) { NVRTC(DestroyProgram)(&done); });

  const std::string beside = "-I" + fs::absolute(file).parent_path().string();
  const std::string root = "-I" + source_root().string();
  std::vector<const char*> options = {beside.c_str(), root.c_str()};
  for (const std::string& option : code_options()) options.push_back(option.c_str());
  if (has_own_cache()) options.push_back("--no-cache");
  const nvrtcResult result =
      NVRTC(CompileProgram)(handle, static_cast<int>(options.size()), options.data());

  Cubin cubin;
  cubin.warnings = log_of(program);
  if (result != NVRTC_SUCCESS) {
    throw InputError(fmt::format("{} does not compile ({}):\n{}", file.string(),
                                 NVRTC(GetErrorString)(result), first_lines(cubin.warnings)));
  }
  size_t size = 0;
  check(NVRTC(GetCUBINSize)(handle, &size), "give the cubin");
  cubin.bytes.resize(size);
  check(NVRTC(GetCUBIN)(handle, cubin.bytes.data()), "give the cubin");
  return cubin;
}

// The warnings are cached too: a kernel that spills says so on every run.
Cubin find_or_compile(const std::string& text, const fs::path& file) {
  const std::string key = fmt::format("nvrtc {} {} {}\n{}{}", nvrtc_version(), nvrtc_fingerprint(),
                                      code_options(), without_installation(text),
                                      included_text(text, fs::absolute(file).parent_path()));
  std::optional<Cubin> fresh;
  const auto cached = [&](std::string_view extension, std::string Cubin::* part) {
    return cached_bytes(key, extension, [&] {
      if (!fresh) fresh = run_nvrtc(text, file);
      return (*fresh).*part;
    });
  };
  Cubin cubin;
  cubin.bytes = cached(".cubin", &Cubin::bytes);
  cubin.warnings = cached(".log", &Cubin::warnings);
  return cubin;
}

// A __device__ array of ints, without its closing 0.
std::vector<int> read_ints(const sass::Cubin& cubin, std::string_view name) {
  const std::string bytes = cubin.variable(name).value_or("");
  if (bytes.size() < sizeof(int)) throw sass::Error(fmt::format("the cubin lacks {}", name));
  std::vector<int> values(bytes.size() / sizeof(int));
  std::memcpy(values.data(), bytes.data(), values.size() * sizeof(int));
  values.pop_back();
  return values;
}

void read_interface(Cubin& cubin, const KernelSource& source) {
  const sass::Cubin file(cubin.bytes);
  if (std::ranges::count(file.functions(), source.entry, &sass::Function::name) == 0) {
    throw InputError(fmt::format("{} must declare its kernel as extern \"C\" __global__ void {}",
                                 source.file.string(), source.entry));
  }
  const std::vector<int> values = read_ints(file, "stepgemm_exports");
  if (values.size() != source.exports.size()) throw sass::Error("the cubin has other exports");
  for (size_t i = 0; i < values.size(); ++i) cubin.exports[source.exports[i]] = values[i];
  cubin.parameter_bytes = read_ints(file, "stepgemm_parameters");
}

}  // namespace

bool have_nvrtc() {
  try {
    nvrtc_library();
    return true;
  } catch (const InputError&) {
    return false;
  }
}

Cubin compile_cubin(const KernelSource& source) {
  const int pattern = pattern_of(source);
  Cubin cubin;
  if (is_ready_cubin(source)) {
    cubin.bytes = read_ready_cubin(source);
  } else {
    cubin = find_or_compile(translation_unit(source) + fmt::format(kParameterSizes, source.entry) +
                                settings_definition(source),
                            source.file);
  }
  try {
    read_interface(cubin, source);
    cubin.bytes = patch_cubin(cubin.bytes, pattern);
  } catch (const sass::Error& error) {
    throw InputError(fmt::format("{}: {}", source.file.string(), error.what()));
  }
  return cubin;
}

void check_arguments(const Cubin& cubin, const std::vector<Argument>& arguments) {
  std::vector<int> given;
  given.reserve(arguments.size());
  for (const Argument& argument : arguments) given.push_back(static_cast<int>(argument.size()));
  if (given == cubin.parameter_bytes) return;
  throw KernelFault(fmt::format("the kernel takes parameters of {} bytes, but the launch gives {}",
                                cubin.parameter_bytes, given));
}

int spilled_bytes(const Cubin& cubin) {
  const size_t end = cubin.warnings.find(" bytes spill stores");
  if (end == std::string::npos) return 0;
  return std::stoi(cubin.warnings.substr(cubin.warnings.rfind(' ', end - 1)));
}

std::string nvrtc_version() { return fmt::format("{}", fmt::join(version_numbers(), ".")); }

}  // namespace stepgemm
