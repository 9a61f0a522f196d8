#include "common/runtime/host_compiler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <string_view>
#include <vector>

#include "common/emulator/from_cpp/native_program.h"
#include "common/errors.h"
#include "common/process.h"
#include "common/runtime/cache.h"
#include "common/runtime/files.h"
#include "common/runtime/module.h"
#include "common/runtime/source.h"

namespace stepgemm {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr int kOldestGcc = 12;
// NVRTC knows CUDA's own names before the first #include.
constexpr std::string_view kPreamble = "#include \"common/emulator/from_cpp/cuda_builtins.h\"\n";

// The emulator relies on GCC's instrumentation. Clang reports itself as GCC 4.
bool is_recent_gcc(const std::string& program) {
  constexpr std::string_view kDefinition = "#define __GNUC__ ";
  constexpr int kDecimal = 10;
  const std::string macros = run_process({program, "-x", "c++", "-E", "-dM", "/dev/null"}).output;
  const size_t at = macros.find(kDefinition);
  return at != std::string::npos &&
         std::strtol(&macros[at + kDefinition.size()], nullptr, kDecimal) >= kOldestGcc;
}

HostCompiler find_compiler() {
  std::vector<std::string> programs = {STEPGEMM_HOST_CXX, "g++", "g++-14", "g++-13", "g++-12"};
  if (const char* given = std::getenv("STEPGEMM_CXX"); given != nullptr && *given != '\0') {
    programs = {given};
  }
  for (const std::string& program : programs) {
    if (is_recent_gcc(program)) return {program, run_process({program, "--version"}).output};
  }
  throw InputError(fmt::format(
      "the emulator needs GCC {} or later, and did not find it as {}: install g++, or set "
      "STEPGEMM_CXX to one",
      kOldestGcc, fmt::join(programs, " or ")));
}

Words compiler_options() {
  Words options = {
      "-std=c++20", "-pipe", "-fPIC", "-fno-plt", "-fno-exceptions", "-fno-rtti",
      "-fno-threadsafe-statics", "-fno-stack-protector",
      // A kernel that is half written has unused names, and only nvcc knows `#pragma unroll`.
      "-Wall", "-Wno-unused", "-Wno-unknown-pragmas", "-Wno-sign-compare", "-Wno-psabi",
      "-Wno-maybe-uninitialized", "-Werror=return-type", "-fmax-errors=5",
      // Faults name lines and types. To follow variables through optimized code would take long.
      "-gdwarf-5", "-fno-var-tracking",
      // More would merge the lines that faults name, and hide variables from gdb.
      is_debugged() ? "-O0" : "-O1", "-fstack-reuse=none",
      // As on the card: only fmaf is fused, integers wrap, and any cast is allowed.
      "-ffp-contract=off", "-fwrapv", "-fno-strict-aliasing",
      // A variable without an initializer has the same bits on every run, and they give it away.
      "-ftrivial-auto-var-init=pattern",
      // A large frame must not jump over the guard below its stack.
      "-fstack-clash-protection",
      // Calls the emulator before each load and store.
      "-fsanitize=thread", "--param=tsan-instrument-func-entry-exit=0",
      "--param=tsan-distinguish-volatile=1",
      // And when an index is outside its array.
      "-fsanitize=bounds-strict", "-fno-sanitize-recover=bounds-strict"};
#ifdef __x86_64__
  if (__builtin_cpu_supports("fma")) options.emplace_back("-mfma");
#endif
  return options;
}

// Makes the shared object in steps, in the folder of `library`.
class Build {
 public:
  Build(const KernelSource& source, Words options, fs::path library)
      : source_(source), options_(std::move(options)), library_(std::move(library)) {}

  // Leaves no file if the disk has no room. The cache then turns to a temporary folder.
  void run(const std::string& text) {
    const auto preprocessed = compile(text, "unit.cpp", "-E", "cuda.ii");
    if (!preprocessed) return;
    const emulator::Lowered kernel = lower(*preprocessed);
    const auto object =
        compile(kernel.text + emulator::NativeProgram::trailer(kernel, source_.entry), "unit.ii",
                "-c", "unit.o");
    if (!object) return;
    if (object->find("_GLOBAL__sub_I_") != std::string::npos) {
      refuse("a variable outside a function needs a constant as its initializer");
    }
    // Linked apart, or GCC would add the sanitizer's own library. A kernel has no C library either.
    Words linking = {"-shared",        "-nostdlib", "-Wl,-Bsymbolic,--no-undefined,--as-needed",
                     beside("unit.o"), "-lm",       "-lgcc"};
    if (!messages_.empty()) {
      const std::string definition = fmt::format("extern const char {}[] = R\"text({})text\";",
                                                 kWarningsSymbol, first_lines(messages_));
      if (!try_write_file(beside("warnings.cpp"), definition)) return;
      linking.push_back(beside("warnings.cpp"));
    }
    call_compiler(linking, library_);
  }

 private:
  [[nodiscard]] fs::path beside(const char* name) const { return library_.parent_path() / name; }

  [[noreturn]] void refuse(const std::string& why) const {
    throw InputError(
        fmt::format("{} does not compile:\n{}", source_.file.string(), first_lines(why)));
  }

  [[nodiscard]] emulator::Lowered lower(const std::string& preprocessed) const {
    try {
      return emulator::lower(preprocessed, source_.entry, source_.file.extension() == ".cpp");
    } catch (const InputError& error) {
      refuse(error.what());
    }
  }

  std::optional<std::string> compile(const std::string& text, const char* input, const char* stage,
                                     const char* output) {
    if (!try_write_file(beside(input), text)) return std::nullopt;
    Words arguments = options_;
    arguments.insert(arguments.end(), {stage, beside(input)});
    call_compiler(arguments, beside(output));
    return try_read_file(beside(output));
  }

  void call_compiler(Words arguments, const fs::path& output) {
    constexpr size_t kEnoughBytes = size_t{4} << 20;  // more than it writes for any kernel
    const std::string& compiler = host_compiler().program;
    arguments.insert(arguments.begin(), {compiler, "-o", output});
    const ProcessResult result = run_process(arguments);
    if (!result.started) throw InputError("the emulator cannot run " + compiler);
    messages_ += result.output;
    std::error_code error;
    if (result.succeeded() && fs::exists(output, error)) return;
    if (try_write_file(beside("room"), std::string(kEnoughBytes, ' '))) refuse(messages_);
    fs::remove(output, error);
  }

  const KernelSource& source_;
  Words options_;
  fs::path library_;
  std::string messages_;
};

}  // namespace

const HostCompiler& host_compiler() {
  static const HostCompiler compiler = find_compiler();
  return compiler;
}

fs::path compile_for_host(const KernelSource& source) {
  const std::string text = std::string(kPreamble) + translation_unit(source);
  const fs::path folder = fs::absolute(source.file).parent_path();
  Words options = compiler_options();
  options.insert(options.end(), {"-iquote", folder, "-I", source_root()});
  // A process loads a file only once, so two copies of this library in it must not share one.
  const std::string key = fmt::format(
      "{} {} {}\n{}{}{}", host_compiler().version, options, own_library().string(), text,
      emulator::NativeProgram::trailer({}, source.entry), included_text(text, folder));
  return cached_file(key, ".so",
                     [&](const fs::path& library) { Build(source, options, library).run(text); });
}

}  // namespace stepgemm
