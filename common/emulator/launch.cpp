// Clusters run side by side on the host's cores, as long as none can tell. When one meets another
// in global memory, or prints, the launch is undone and runs again on one core. So every run of it
// gives the same bits, the same text and the same fault.
#include "common/emulator/launch.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <future>
#include <limits>
#include <mutex>
#include <thread>

#include "common/emulator/fault.h"
#include "common/emulator/printing.h"
#include "common/emulator/scheduler.h"
#include "common/emulator/signals.h"
#include "common/numerics/parallel.h"
#include "common/process.h"

namespace emulator {
namespace {

void check_limits(const Program& program, const Launch& launch) {
  const auto require = [&](int64_t value, std::string_view what, int64_t least, int64_t most,
                           std::string_view fix) {
    if (value >= least && value <= most) return;
    fail(program, {rules::kLaunchLimit.name, rules::kLaunchLimit.rule, fix},
         fmt::format("The launch asks for {} {}, and the {} is {}.", value, what,
                     value < least ? "least" : "most", value < least ? least : most));
  };
  const auto& [grid, cluster, block] = launch.geometry;
  constexpr std::array<std::string_view, 3> kAlong = {"", " along y", " along z"};
  constexpr std::string_view kFewerThreads = "Give each thread more work, or use a smaller tile.";
  for (size_t axis = 0; axis < kAlong.size(); ++axis) {
    const auto along = [&](std::string_view what) {
      return fmt::format("{}{}", what, kAlong[axis]);
    };
    require(grid.sides[axis], along("blocks"), 1, kMaxGridSides[axis], rules::kLaunchLimit.fix);
    require(block.sides[axis], along("threads in a block"), 1, kMaxBlockSides[axis], kFewerThreads);
    require(cluster.sides[axis], along("blocks in a cluster"), 1, launch.most_cluster_blocks,
            rules::kLaunchLimit.fix);
    if (grid.sides[axis] % cluster.sides[axis] != 0) {
      fail(program, rules::kLaunchLimit,
           fmt::format("{} {} do not divide into clusters of {}.", grid.sides[axis],
                       along("blocks"), cluster.sides[axis]));
    }
  }
  require(block.count(), "threads in a block", 1, kMaxBlockThreads, kFewerThreads);
  if (const int bound = program.launch_bounds().threads; bound != 0) {
    require(block.count(), "threads under the kernel's __launch_bounds__", 1, bound,
            "Give __launch_bounds__ the number of threads that the launch uses.");
  }
  require(launch.shared_bytes, "bytes of shared memory", 0,
          kMaxSharedBytes - program.shared_layout().bytes, "Use fewer stages, or a smaller tile.");
  require(cluster.count(), "blocks in a cluster", 1, launch.most_cluster_blocks,
          rules::kLaunchLimit.fix);
  std::vector<int> given;
  for (const auto& argument : launch.arguments) given.push_back(static_cast<int>(argument.size()));
  if (given != program.parameter_bytes()) {
    fail(program, rules::kParameters,
         fmt::format("The kernel takes parameters of {} bytes, but the launch gives {}.",
                     program.parameter_bytes(), given));
  }
}

// The SM's registers, shared out among the threads that the launch bounds promise room for.
int entry_registers(const LaunchBounds& bounds, int threads) {
  if (bounds.registers != 0) return bounds.registers;
  const int warps = (std::max(bounds.threads, threads) + kWarpLanes - 1) / kWarpLanes;
  return kSmRegisters / (warps * kWarpLanes * std::max(bounds.blocks, 1)) / kRegisterStep *
         kRegisterStep;
}

// The arguments, each with the strictest alignment that a parameter has.
class Parameters {
 public:
  explicit Parameters(const std::vector<stepgemm::Argument>& arguments) {
    const auto slots = [](const auto& argument) { return argument.size() / sizeof(Slot) + 1; };
    for (const auto& argument : arguments) slots_.resize(slots_.size() + slots(argument));
    Slot* next = slots_.data();
    for (const auto& argument : arguments) {
      addresses.push_back(std::memcpy(static_cast<void*>(next), argument.data(), argument.size()));
      next += slots(argument);
    }
  }

  [[nodiscard]] AddressRange range() const {
    return {reinterpret_cast<uintptr_t>(slots_.data()), slots_.size() * sizeof(Slot)};
  }

  std::vector<const void*> addresses;

 private:
  using Slot = stepgemm::TensorMap;

  std::vector<Slot> slots_;
};

// A host may round in another way, or flush subnormals to zero as PyTorch can. The card does not.
class DefaultRounding {
 public:
  DefaultRounding() {
    std::fegetenv(&previous_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultRounding(const DefaultRounding&) = delete;
  DefaultRounding& operator=(const DefaultRounding&) = delete;
  ~DefaultRounding() { std::fesetenv(&previous_); }

 private:
  std::fenv_t previous_ = {};
};

// A seeded schedule turns each wave of clusters round by a random amount.
int64_t cluster_of_turn(const Grid& grid, int64_t turn) {
  if (grid.schedule == 0) return turn;
  const int64_t first = turn / grid.resident_clusters * grid.resident_clusters;
  const int64_t wave = std::min(grid.resident_clusters, grid.clusters() - first);
  return first + (turn + static_cast<int64_t>(Random(grid.schedule, first).below(wave))) % wave;
}

// Of several faults it throws that of the earliest turn, which one core would have found too.
void run_clusters(Grid& grid, int64_t workers) {
  grid.is_in_order = workers == 1;
  if (grid.counters != nullptr) grid.counters->assign(grid.blocks, {});
  std::atomic<int64_t> next = 0;
  std::mutex mutex;
  int64_t first_faulty = std::numeric_limits<int64_t>::max();
  std::exception_ptr fault;
  stepgemm::parallel_for(workers, [&](int64_t /*worker*/) {
    const DefaultRounding rounding;
    Scheduler scheduler(grid);
    int64_t turn = 0;
    try {
      while ((turn = next++) < grid.clusters() && !grid.is_stopped) {
        scheduler.start(cluster_of_turn(grid, turn));
      }
      scheduler.finish();
    } catch (...) {
      next = grid.clusters();
      const std::scoped_lock lock(mutex);
      if (turn < first_faulty) fault = std::current_exception();
      first_faulty = std::min(first_faulty, turn);
    }
  });
  if (grid.is_stopped) {
    grid.history->undo();
  } else if (fault) {
    std::rethrow_exception(fault);
  }
}

// Does that on other threads, so that this one can look up. False if the launch was undone.
bool try_to_run(Grid& grid, int64_t workers, const std::function<void()>& while_waiting) {
  constexpr std::chrono::milliseconds kInterval(50);
  grid.is_stopped = grid.is_endless = false;
  grid.flags.clear();
  grid.printed.clear();
  auto done = std::async(std::launch::async, run_clusters, std::ref(grid), workers);
  try {
    while (done.wait_for(kInterval) == std::future_status::timeout) {
      if (while_waiting) while_waiting();
    }
  } catch (...) {
    grid.is_stopped = true;
    done.wait();
    grid.history->undo();
    throw;
  }
  done.get();
  return !grid.is_stopped;
}

int64_t worker_count(const Grid& grid) {
  // Under a debugger, breakpoints come in the same order on every run.
  if (grid.needs_order || grid.is_debugged) return 1;
  return std::min<int64_t>({grid.clusters(), std::max(std::thread::hardware_concurrency(), 1U),
                            Fibers::kMostGuarded / (grid.cluster_blocks * grid.threads)});
}

}  // namespace

int resident_blocks(int threads, int shared_bytes, int registers) {
  const auto steps = [](int count, int step) { return std::max((count + step - 1) / step, 1); };
  const int warps = steps(threads, kWarpLanes);
  const int warp_registers = steps(registers, kRegisterStep) * kRegisterStep * kWarpLanes;
  // Each quarter of an SM has its own registers.
  const int warps_by_registers = kSmRegisters / kGroupWarps / warp_registers * kGroupWarps;
  const int room =
      steps(shared_bytes + static_cast<int>(kSharedStart), kBankRowBytes) * kBankRowBytes;
  return std::min({kSmBlocks, kSmThreads / kWarpLanes / warps, warps_by_registers / warps,
                   kSmSharedBytes / room});
}

Footprint run_launch(const Program& program, const Launch& launch,
                     const std::vector<GlobalBuffer>& buffers, const Options& options) {
  check_limits(program, launch);
  const Parameters parameters(launch.arguments);
  Grid grid;
  grid.program = &program;
  grid.image = program.image();
  grid.arguments = parameters.addresses;
  grid.parameters = parameters.range();
  grid.is_strict = program.is_strict();
  grid.buffers = buffers;
  grid.variables = program.variables();
  if (grid.variables.size != 0) {
    grid.buffers.push_back({grid.variables, true, "the __device__ variables"});
  }
  std::array<uint32_t, 2> workspace = {};
  if (launch.is_cooperative) {
    grid.workspace = &workspace;
    grid.buffers.push_back({{reinterpret_cast<uintptr_t>(&workspace), sizeof(workspace)}});
  }
  grid.watches = std::vector<std::atomic<Watch>>(grid.buffers.size());
  grid.geometry = launch.geometry;
  grid.blocks = launch.geometry.grid.count();
  grid.cluster_blocks = static_cast<int>(launch.geometry.cluster.count());
  grid.threads = static_cast<int>(launch.geometry.block.count());
  grid.shared_layout = program.shared_layout();
  grid.shared_bytes = grid.shared_layout.buffer_offset + launch.shared_bytes;
  grid.entry_registers = entry_registers(program.launch_bounds(), grid.threads);
  const int sm_blocks =
      resident_blocks(grid.threads, grid.shared_layout.bytes + launch.shared_bytes, 0);
  grid.resident_clusters = std::max(options.sm_count * sm_blocks / grid.cluster_blocks, 1);
  grid.sm_count = options.sm_count;
  grid.earlier = launch.earlier.get();
  grid.dependent = launch.dependent;
  grid.has_copies = launch.has_copies;
  grid.constant_inputs = launch.constant_inputs;
  grid.schedule = options.schedule;
  grid.is_debugged = stepgemm::is_debugged();
  grid.patience_seconds = grid.is_debugged ? HUGE_VAL : options.patience_seconds;
  grid.counters = options.counters;
  // There, a launch that started again would stop at its breakpoints twice.
  if (grid.is_debugged) std::ranges::fill(grid.watches, Watch::kRecorded);
  if (!grid.dependent && grid.counters == nullptr) grid.freely_readable = inputs_of(grid.buffers);

  const Signals signals(Watchdog::on_signal);
  try {
    while (!try_to_run(grid, worker_count(grid), options.while_waiting)) {
    }
  } catch (...) {
    show_printed(grid);
    throw;
  }
  show_printed(grid);
  return std::move(grid.history);
}

}  // namespace emulator
