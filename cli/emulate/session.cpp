#include "cli/emulate/session.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <mutex>

#include "cli/emulate/allocations.h"
#include "common/emulator/fault.h"
#include "common/emulator/from_cpp/debug_info.h"
#include "common/emulator/from_ptx/module.h"
#include "common/errors.h"
#include "common/text.h"

namespace stepgemm {
namespace {

namespace rules = emulator::rules;
using emulator::Memory;

// The lines of the user's host code that have led here, from the inside out.
std::string host_lines(const CompiledProgram& program) {
  constexpr size_t kMostShown = 4;
  std::array<void*, 100> frames = {};
  std::vector<std::string> lines;
  for (const void* frame : std::span(frames).first(backtrace(frames.data(), frames.size()))) {
    Dl_info place = {};
    if (dladdr(frame, &place) == 0 || program.library != place.dli_fname) continue;
    // A return address already belongs to the next instruction.
    const auto offset =
        static_cast<const char*>(frame) - static_cast<const char*>(place.dli_fbase) - 1;
    for (const auto& [file, number] : emulator::lines_at(program.library, offset)) {
      if (file.ends_with(".stub.c") || emulator::is_inside(file, program.header_folders)) continue;
      std::string line = emulator::source_line(file, number);
      // Any lines within a launch are those of the wrapper that nvcc writes for it.
      if (line.find("<<<") != std::string::npos || line.find(">>>") != std::string::npos)
        lines.clear();
      if (lines.size() < kMostShown) lines.push_back(std::move(line));
    }
  }
  return lines.empty()
             ? ""
             : fmt::format("\n  The host is at:\n    {}", fmt::join(lines, "\n      from "));
}

// What ptxas says of the kernel, in lines such as "Used 32 registers".
int registers_of(std::string_view kernel, std::string_view log) {
  constexpr std::string_view kUsed = "Used ";
  const size_t used = log.find(kUsed, log.find(fmt::format("entry function '{}'", kernel)));
  if (used == std::string_view::npos) return 0;
  log.remove_prefix(used + kUsed.size());
  return parse_number<int>(log.substr(0, log.find(' '))).value_or(0);
}

class EmulatedCard final : public emulator::Card {
 public:
  EmulatedCard(const CompiledProgram& program, emulator::Options options,
               std::function<void(const std::exception&)> on_error)
      : program_(program), options_(std::move(options)), on_error_(std::move(on_error)) {}

  void load(const char* ptx, const char* log) override {
    serve([&] {
      log_ = log;
      fmt::print(stderr, "{}", without_statistics(log));
      module_.emplace(ptx, "the program's PTX", program_.header_folders);
      for (const emulator::AddressRange& range : module_->global_variables())
        memory_.add(range, Memory::kDevice);
    });
  }
  [[nodiscard]] int sm_count() const override { return options_.sm_count; }

  void* allocate(size_t bytes, Memory memory) override {
    return serve([&] { return memory_.allocate(bytes, memory); });
  }
  void pin(void* begin, size_t bytes) override {
    serve([&] { memory_.add({reinterpret_cast<uintptr_t>(begin), bytes}, Memory::kPinned); });
  }
  void release(void* begin, bool is_pinned) override {
    serve([&] { memory_.release(begin, is_pinned); });
  }
  Memory memory_at(const void* address) override {
    return serve([&] { return memory_.memory_at(address); });
  }
  emulator::AddressRange variable(const char* name) override {
    return serve([&] {
      const auto found = module_->variable(name);
      if (!found)
        emulator::fail(rules::kHostCall, fmt::format("{} is no variable on the device.", name));
      return *found;
    });
  }

  void copy(void* to, const void* from, size_t bytes, bool to_device, bool from_device) override {
    serve([&] {
      const emulator::AddressRange constants = module_->constants();
      if (!constants.holds(to, bytes)) memory_.check("destination", to, bytes, to_device);
      if (!constants.holds(from, bytes)) memory_.check("source", from, bytes, from_device);
      std::memmove(to, from, bytes);
      earlier_ = nullptr;
    });
  }
  void fill(void* to, int byte, size_t bytes) override {
    serve([&] {
      memory_.check("destination", to, bytes, true);
      std::memset(to, byte, bytes);
      earlier_ = nullptr;
    });
  }

  void encode(const emulator::Tensor& tensor, void* map) override {
    serve([&] {
      std::memcpy(map, emulator::encode_tensor_map(tensor).opaque.data(), sizeof(TensorMap));
    });
  }

  emulator::KernelFacts& facts(const char* name) override {
    return *serve([&] {
      const auto [entry, is_new] = facts_.try_emplace(name);
      if (is_new) entry->second = facts_of(name);
      return &entry->second;
    });
  }
  int resident_blocks(const char* kernel, int threads, size_t shared_bytes) override {
    const emulator::KernelFacts& known = facts(kernel);
    if (threads > known.most_threads ||
        shared_bytes > static_cast<size_t>(known.most_dynamic_bytes))
      return 0;
    return emulator::resident_blocks(
        threads, known.static_shared_bytes + static_cast<int>(shared_bytes), known.registers);
  }

  void launch(const emulator::LaunchCall& call) override {
    serve([&] { run(call); });
  }
  void synchronize() override {
    serve([&] { earlier_ = nullptr; });
  }

  [[noreturn]] void reject(const char* why) override {
    serve([&] { emulator::fail(rules::kHostCall, why); });
    std::terminate();
  }
  [[noreturn]] void refuse(const char* what) override {
    serve([&] { throw InputError(fmt::format("the emulator does not model {}", what)); });
    std::terminate();
  }

  // The process is about to end, so it no longer matters what a signal's handler may call.
  void explain_crash(const void* address) {
    serve([&] {
      if (memory_.memory_at(address) != Memory::kDevice)
        throw KernelFault("the program's host code crashed");
      emulator::fail(rules::kHostAccess,
                     fmt::format("This touches {}.", describe_place(memory_.buffers(), address)));
    });
  }

 private:
  template <typename Call>
  std::invoke_result_t<Call> serve(const Call& call) {
    const std::scoped_lock lock(mutex_);
    try {
      const auto opening = memory_.open();
      return call();
    } catch (const KernelFault& fault) {
      on_error_(KernelFault(fault.what() + host_lines(program_)));
    } catch (const std::exception& error) {
      on_error_(InputError(error.what() + host_lines(program_)));
    }
    std::fflush(nullptr);
    _exit(1);
  }

  emulator::KernelFacts facts_of(const char* name) {
    const emulator::from_ptx::Kernel& kernel = module_->kernel(name);
    const int static_bytes = kernel.shared_layout().bytes;
    emulator::KernelFacts facts = {
        .static_shared_bytes = static_bytes,
        .local_bytes = static_cast<int>(kernel.local_bytes()),
        .registers = registers_of(name, log_),
        .most_threads = kernel.launch_bounds().threads,
        .cluster = kernel.extent("reqnctapercluster").value_or(emulator::Extent()),
        .most_dynamic_bytes = std::max(emulator::kMaxStaticSharedBytes - static_bytes, 0)};
    if (facts.most_threads == 0) facts.most_threads = emulator::kMaxBlockThreads;
    while (emulator::resident_blocks(facts.most_threads, 0, facts.registers) == 0)
      facts.most_threads -= emulator::kWarpLanes;
    return facts;
  }

  // What the runtime checks, beyond the limits of the card.
  void check_resources(const emulator::Program& kernel, const emulator::LaunchCall& call) {
    const emulator::KernelFacts& known = facts(call.kernel);
    const auto reject = [&](std::string_view fix, const std::string& what) {
      emulator::fail(kernel, {rules::kLaunchLimit.name, rules::kLaunchLimit.rule, fix}, what);
    };
    if (call.shared_bytes > static_cast<size_t>(known.most_dynamic_bytes)) {
      reject(
          "Allow more first, with cudaFuncSetAttribute and "
          "cudaFuncAttributeMaxDynamicSharedMemorySize.",
          fmt::format(
              "The launch asks for {} bytes of shared memory, and the kernel is allowed {}.",
              call.shared_bytes, known.most_dynamic_bytes));
    }
    const int64_t threads = call.geometry.block.count();
    if (threads > known.most_threads && threads <= emulator::kMaxBlockThreads &&
        kernel.launch_bounds().threads == 0) {
      reject("Use fewer threads, or declare their number with __launch_bounds__.",
             fmt::format("With {} registers each, an SM has no room for {} threads.",
                         known.registers, threads));
    }
    if (!call.is_cooperative) return;
    const int most =
        resident_blocks(call.kernel, static_cast<int>(threads), call.shared_bytes) * sm_count();
    if (call.geometry.grid.count() > most) {
      reject(
          "Ask cudaOccupancyMaxActiveBlocksPerMultiprocessor how many fit, and let each block "
          "loop.",
          fmt::format(
              "All {} blocks of a cooperative launch must run at once, and the card holds {}.",
              call.geometry.grid.count(), most));
    }
  }

  void run(const emulator::LaunchCall& call) {
    const emulator::from_ptx::Kernel& kernel = module_->kernel(call.kernel);
    check_resources(kernel, call);
    emulator::Launch launch = {.geometry = call.geometry,
                               .shared_bytes = static_cast<int>(call.shared_bytes),
                               .arguments = {},
                               .most_cluster_blocks = facts(call.kernel).allows_large_clusters
                                                          ? emulator::kMaxOptInClusterBlocks
                                                          : emulator::kMaxClusterBlocks,
                               .dependent = call.is_dependent && earlier_ != nullptr,
                               .earlier = std::exchange(earlier_, nullptr),
                               .is_cooperative = call.is_cooperative};
    for (const int bytes : kernel.parameter_bytes()) {
      const auto* first = static_cast<const std::byte*>(call.arguments[launch.arguments.size()]);
      launch.arguments.emplace_back(first, first + bytes);
    }
    std::fflush(stdout);
    earlier_ = kernel.launch(std::move(launch), memory_.buffers(), options_);
  }

  const CompiledProgram& program_;
  emulator::Options options_;
  std::function<void(const std::exception&)> on_error_;
  std::recursive_mutex mutex_;
  std::string_view log_;
  std::optional<emulator::from_ptx::Module> module_;
  std::map<std::string, emulator::KernelFacts> facts_;
  Allocations memory_;
  emulator::Footprint earlier_;  // of the last launch, unless something has waited for it
};

EmulatedCard* current_card = nullptr;

}  // namespace

void run_session(const CompiledProgram& program, std::vector<std::string> arguments,
                 const emulator::Options& options,
                 const std::function<void(const std::exception&)>& on_error) {
  EmulatedCard card(program, options, on_error);
  current_card = &card;
  struct sigaction on_crash = {};
  on_crash.sa_flags = SA_SIGINFO | SA_RESETHAND;
  on_crash.sa_sigaction = [](int /*signal*/, siginfo_t* info, void* /*context*/) {
    current_card->explain_crash(info->si_addr);
  };
  sigaction(SIGSEGV, &on_crash, nullptr);

  void* const library = dlopen(program.library.c_str(), RTLD_NOW);
  void* const entry = library == nullptr ? nullptr : dlsym(library, "main");
  if (entry == nullptr) {
    on_error(InputError(library == nullptr ? dlerror()
                                           : fmt::format("{} has no main()", arguments.front())));
    _exit(1);
  }
  std::vector<char*> words;
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  std::exit(reinterpret_cast<int (*)(int, char**, char**)>(entry)(
      static_cast<int>(arguments.size()), words.data(), environ));
}

}  // namespace stepgemm

emulator::Card* stepgemm_card() { return stepgemm::current_card; }
