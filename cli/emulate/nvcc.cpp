#include "cli/emulate/nvcc.h"

#include <fmt/ranges.h>

#include <future>
#include <set>

#include "common/errors.h"
#include "common/process.h"
#include "common/runtime/cache.h"
#include "common/runtime/files.h"
#include "common/runtime/host_compiler.h"
#include "common/runtime/source.h"
#include "common/text.h"

namespace stepgemm {
namespace {

namespace fs = std::filesystem;

class Nvcc {
 public:
  Nvcc() {
    std::vector<std::string> programs = {"nvcc", "/usr/local/cuda/bin/nvcc"};
    if (const auto home = path_variable("CUDA_HOME"))
      programs.insert(programs.begin(), *home / "bin/nvcc");
    if (const auto given = path_variable("STEPGEMM_NVCC")) programs = {*given};
    for (const std::string& program : programs) {
      const ProcessResult result = run_process({program, "--version"});
      if (result.output.find("release 13.") == std::string::npos) continue;
      program_ = program;
      version = result.output + host_compiler().version;
      return;
    }
    throw InputError(fmt::format(
        "this needs the nvcc of CUDA 13, and did not find it as {}: use ./run.sh emulate, which "
        "fetches it, or set STEPGEMM_NVCC",
        fmt::join(programs, " or ")));
  }

  // Returns what it has said.
  std::string run(const fs::path& source, std::vector<std::string> options,
                  const std::vector<std::string>& more) const {
    options.insert(options.begin(),
                   {program_, "-ccbin", host_compiler().program, "-Xcompiler=-fPIC", source});
    options.insert(options.end(), more.begin(), more.end());
    const ProcessResult result = run_process(options);
    if (result.succeeded()) return result.output;
    throw InputError(fmt::format("{} does not compile:\n{}", source.string(),
                                 first_lines(without_statistics(result.output))));
  }

  std::string version;

 private:
  std::string program_;
};

std::string stand_in_source() {
  std::string text;
  for (const char* part : {"device", "driver", "kernels", "memory"}) {
    text += fmt::format("#include \"common/emulator/stand_in/{}.cpp\"\n", part);
  }
  return text;
}

std::string stand_in_key(const Nvcc& nvcc) {
  return nvcc.version + included_text(stand_in_source(), source_root());
}

fs::path compile_stand_in(const Nvcc& nvcc) {
  return cached_file(stand_in_key(nvcc), ".o", [&](const fs::path& object) {
    const fs::path source = object.parent_path() / "stand_in.cpp";
    if (!try_write_file(source, stand_in_source())) return;
    nvcc.run(source, {"-std=c++20", "-w", "-I", source_root()}, {"-c", "-o", object});
  });
}

// `nvcc -M` lists them for make: one to a line, with a backslash before each space in a name.
std::vector<fs::path> files_in(std::string_view rule) {
  std::vector<fs::path> files;
  for (const std::string_view line : split(rule.substr(rule.find(" : ") + 2), '\n')) {
    std::string name(line);
    std::erase(name, '\\');
    if (!trim(name).empty()) files.push_back(fs::absolute(trim(name)).lexically_normal());
  }
  return files;
}

// The linker names each call that the stand-in lacks, after the line that makes it.
[[noreturn]] void explain_link(const fs::path& source, const std::string& messages) {
  constexpr std::string_view kMark = ": undefined reference to `";
  std::string missing;
  std::set<std::string_view> names;
  for (const std::string_view line : split(messages, '\n')) {
    const size_t mark = line.find(kMark);
    if (mark == std::string_view::npos) continue;
    const std::string_view name =
        line.substr(mark + kMark.size(), line.size() - mark - kMark.size() - 1);
    const std::string_view place = line.substr(0, std::min(mark, line.find(":(")));
    if (names.insert(name).second)
      missing += fmt::format("\n    {}, at {}", name, trim(place.substr(place.rfind(": ") + 1)));
  }
  if (names.empty())
    throw InputError(fmt::format("{} does not link:\n{}", source.string(), first_lines(messages)));
  throw InputError(
      fmt::format("{} calls what it does not define, and the emulator does not model:{}",
                  source.string(), missing));
}

void build(const Nvcc& nvcc, const fs::path& source, const std::vector<std::string>& options,
           const fs::path& library) {
  auto stand_in = std::async(std::launch::async, compile_stand_in, std::cref(nvcc));
  const fs::path folder = library.parent_path();
  const std::string log = nvcc.run(
      source, options,
      {"--resource-usage", "--keep", "--keep-dir", folder, "-c", "-o", folder / "program.o"});
  const auto ptx = try_read_file(folder / source.filename().replace_extension(".ptx"));
  if (!ptx || !try_write_file(folder / "ptx", *ptx) || !try_write_file(folder / "log", log) ||
      !try_write_file(folder / "texts.s", R"(
          .globl stepgemm_ptx, stepgemm_log
          .section .rodata
          stepgemm_ptx: .incbin "ptx"; .byte 0
          stepgemm_log: .incbin "log"; .byte 0
          .section .note.GNU-stack, "")"
                                          "\n")) {
    return;
  }
  const ProcessResult linked =
      run_process({host_compiler().program, "-shared", "-pthread",
                   "-Wl,-Bsymbolic-functions,--no-undefined", "-Xassembler", "-I" + folder.string(),
                   folder / "program.o", folder / "texts.s", stand_in.get(), "-ldl", "-o", library},
                  {.environment = {{"LC_ALL", "C"}}});
  if (!linked.succeeded()) explain_link(source, linked.output);
}

}  // namespace

std::string without_statistics(std::string_view log) {
  std::string messages;
  for (const std::string_view line : split(log, '\n')) {
    // Of ptxas's information, the part that matters has a number, as in "(C7510)".
    const bool is_statistic =
        (line.starts_with("ptxas info") && line.find("(C") == std::string_view::npos) ||
        line.find("bytes stack frame") != std::string_view::npos;
    if (!line.empty() && !is_statistic) messages += fmt::format("{}\n", line);
  }
  return messages;
}

CompiledProgram compile_program(const fs::path& source, const std::vector<std::string>& options) {
  if (!try_read_file(source)) throw InputError(fmt::format("cannot read {}", source.string()));
  const Nvcc nvcc;
  std::vector<std::string> all = {"-x",
                                  "cu",
                                  "-gencode=arch=compute_90a,code=sm_90a",
                                  "-lineinfo",
                                  "--expt-relaxed-constexpr",
                                  "--extended-lambda",
                                  "-Xcompiler=-O1,-g1"};
  if (std::ranges::none_of(options,
                           [](const std::string& option) { return option.find("-std") <= 1; })) {
    all.emplace_back("-std=c++20");
  }
  all.insert(all.end(), options.begin(), options.end());

  const fs::path file = fs::absolute(source).lexically_normal();
  CompiledProgram program = {{}, {"/usr/include/", "/usr/lib/"}};
  std::string key = fmt::format("{} {}", all, stand_in_key(nvcc));
  for (const fs::path& input : files_in(nvcc.run(file, all, {"-M", "-w"}))) {
    key += input.string() + try_read_file(input).value_or("");
    if (input.filename() == "cuda_runtime.h") program.header_folders.push_back(input.parent_path());
  }
  program.library =
      cached_file(key, ".so", [&](const fs::path& library) { build(nvcc, file, all, library); });
  return program;
}

}  // namespace stepgemm
