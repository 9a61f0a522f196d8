#include "common/runtime/nvrtc_compiler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nvrtc.h>

#include <memory>
#include <optional>
#include <type_traits>

#include "common/errors.h"
#include "common/runtime/cache.h"
#include "common/runtime/cubin_symbols.h"
#include "common/runtime/files.h"
#include "common/runtime/source.h"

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
  throw InputError(fmt::format("NVRTC cannot {}: {}", action, nvrtcGetErrorString(result)));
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

using Program = std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, void (*)(nvrtcProgram)>;

std::string log_of(const Program& program) {
  size_t size = 0;
  check(nvrtcGetProgramLogSize(program.get(), &size), "give its log");
  std::string log(size, '\0');
  check(nvrtcGetProgramLog(program.get(), log.data()), "give its log");
  log.erase(log.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
  return log;
}

Cubin run_nvrtc(const std::string& text, const fs::path& file) {
  nvrtcProgram handle = nullptr;
  check(nvrtcCreateProgram(&handle, text.c_str(), file.c_str(), 0, nullptr, nullptr), "start");
  const Program program(handle, [](nvrtcProgram done) { nvrtcDestroyProgram(&done); });

  const std::string beside = "-I" + fs::absolute(file).parent_path().string();
  const std::string root = "-I" + source_root().string();
  std::vector<const char*> options = {beside.c_str(), root.c_str()};
  for (const std::string& option : code_options()) options.push_back(option.c_str());
  const nvrtcResult result =
      nvrtcCompileProgram(handle, static_cast<int>(options.size()), options.data());

  Cubin cubin;
  cubin.warnings = log_of(program);
  if (result != NVRTC_SUCCESS) {
    throw InputError(fmt::format("{} does not compile ({}):\n{}", file.string(),
                                 nvrtcGetErrorString(result), cubin.warnings));
  }
  size_t size = 0;
  check(nvrtcGetCUBINSize(handle, &size), "give the cubin");
  cubin.bytes.resize(size);
  check(nvrtcGetCUBIN(handle, cubin.bytes.data()), "give the cubin");
  return cubin;
}

// The warnings are cached too: a kernel that spills says so on every run.
Cubin find_or_compile(const std::string& text, const fs::path& file) {
  const std::string key = fmt::format("nvrtc {} {}\n{}{}", nvrtc_version(), code_options(), text,
                                      included_text(text, fs::absolute(file).parent_path()));
  std::optional<Cubin> fresh;
  const auto cached = [&](std::string_view extension, std::string Cubin::* part) {
    const auto content = try_read_file(cached_file(key, extension, [&](const fs::path& path) {
      if (!fresh) fresh = run_nvrtc(text, file);
      // The cache turns to a temporary folder if it finds no file.
      try_write_file(path, (*fresh).*part);
    }));
    return content ? *content : run_nvrtc(text, file).*part;
  };
  Cubin cubin;
  cubin.bytes = cached(".cubin", &Cubin::bytes);
  cubin.warnings = cached(".log", &Cubin::warnings);
  return cubin;
}

}  // namespace

Cubin compile_cubin(const KernelSource& source) {
  Cubin cubin = find_or_compile(
      translation_unit(source) + fmt::format(kParameterSizes, source.entry), source.file);
  if (!has_symbol(cubin.bytes, source.entry)) {
    throw InputError(fmt::format("{} must declare its kernel as extern \"C\" __global__ void {}",
                                 source.file.string(), source.entry));
  }
  const std::vector<int> values = read_ints(cubin.bytes, "stepgemm_exports");
  for (size_t i = 0; i < source.exports.size(); ++i)
    cubin.exports[source.exports[i]] = values.at(i);
  cubin.parameter_bytes = read_ints(cubin.bytes, "stepgemm_parameters");
  cubin.parameter_bytes.pop_back();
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

std::string nvrtc_version() {
  int major = 0;
  int minor = 0;
  check(nvrtcVersion(&major, &minor), "give its version");
  return fmt::format("{}.{}", major, minor);
}

}  // namespace stepgemm
