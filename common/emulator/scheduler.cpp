// Schedule 0 runs a warp until it must wait, and lands a copy only when nothing else can happen.
// A seeded one draws the next warp, the order of its lanes and the copies that land at random.
#include "common/emulator/scheduler.h"

#include <algorithm>

#include "common/emulator/deadlock.h"
#include "common/emulator/mbarrier.h"
#include "common/emulator/shared_memory.h"
#include "common/emulator/warp_sync.h"
#include "common/emulator/wgmma.h"

namespace emulator {
namespace {

void exit_thread(Thread& thread) {
  thread.settle_stores();
  check_wgmmas_at_exit(thread);
  Block& block = *thread.block;
  thread.release(block.known_at_exit);
  thread.state = State::kExited;
  thread.warp->runnable &= ~(1U << thread.lane());
  thread.cluster->note_progress();
  leave_barriers(thread);
  if (--block.alive_threads == 0) check_visitors_at_exit(*thread.cluster, block);
}

void run_thread() {
  Thread& thread = current_thread();
  // The frames above this one are the emulator's.
  thread.stack.size = reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) - thread.stack.begin;
  thread.cluster->grid.program->run(thread);
  on_current_thread(thread.site, exit_thread);
}

// The first warp from `start` on, and round again, that can run.
const Warp* runnable_warp(const Cluster& cluster, size_t start) {
  for (size_t i = 0; i < cluster.warps.size(); ++i) {
    const Warp& warp = cluster.warps[(start + i) % cluster.warps.size()];
    if (warp.runnable != 0) return &warp;
  }
  return nullptr;
}

// The oldest copy that a thread waits for, or else the oldest.
size_t most_urgent_copy(const Cluster& cluster) {
  const auto awaited = std::ranges::find_if(
      cluster.copies, [](const CopyIn& copy) { return !copy.barrier->waiters.empty(); });
  return awaited == cluster.copies.end() ? 0 : awaited - cluster.copies.begin();
}

bool wake_all(Cluster& cluster, State state) {
  bool has_any = false;
  for (Thread& thread : cluster.threads) {
    if (thread.state != state) continue;
    thread.wake();
    has_any = true;
  }
  return has_any;
}

}  // namespace

Scheduler::Scheduler(Grid& grid) : grid_(grid), patience_(grid), watchdog_(grid, patience_) {}

void Scheduler::start(int64_t cluster_index) {
  while (std::ssize(residents_) >= grid_.resident_clusters) run_first_resident();
  if (spare_fibers_.empty()) {
    const int threads = grid_.cluster_blocks * grid_.threads;
    const bool is_guarded = (std::ssize(residents_) + 1) * threads <= Fibers::kMostGuarded;
    spare_fibers_.push_back(std::make_unique<Fibers>(threads, run_thread, is_guarded));
  }
  std::unique_ptr<Fibers> fibers = std::move(spare_fibers_.back());
  spare_fibers_.pop_back();
  auto cluster = std::make_unique<Cluster>(grid_, cluster_index, *fibers, patience_);
  residents_.push_front({std::move(fibers), std::move(cluster)});
  patience_.renew();
  run_first_resident();
  if (!grid_.is_in_order) finish();
}

void Scheduler::finish() {
  while (!residents_.empty()) run_first_resident();
}

void Scheduler::run_first_resident() {
  Resident resident = std::move(residents_.front());
  residents_.pop_front();
  if (run(*resident.cluster)) {
    spare_fibers_.push_back(std::move(resident.fibers));
  } else {
    residents_.push_back(std::move(resident));
  }
}

bool Scheduler::run(Cluster& cluster) {
  constexpr size_t kTurnsForEachCopy = 8;
  size_t turn = 0;
  while (true) {
    if (cluster.is_seeded()) {
      turn = cluster.random.below(cluster.warps.size());
      if (!cluster.copies.empty() && cluster.random.below(kTurnsForEachCopy) == 0) {
        land_copy(cluster, cluster.random.below(cluster.copies.size()));
      }
    }
    if (const Warp* warp = runnable_warp(cluster, turn)) {
      turn = warp - cluster.warps.data();
      run_warp(cluster, *warp);
    } else if (!cluster.copies.empty()) {
      land_copy(cluster, most_urgent_copy(cluster));
    } else if (cluster.race) {
      std::rethrow_exception(cluster.race);
    } else if (!grid_.is_strict && release_unwritten_readers(cluster)) {
      continue;
    } else if (wake_all(cluster, State::kAtGlobal)) {
      turn = 0;
      cluster.loaded_in_step.clear();
    } else if (!wake_all(cluster, State::kPolling)) {
      break;
    } else if (!std::exchange(cluster.has_progressed, false)) {
      return false;
    }
  }
  release_unwritten_readers(cluster);
  if (std::ranges::any_of(cluster.warps, &Warp::alive)) fail_deadlock(cluster);
  check_setmaxnreg_at_exit(cluster);
  return true;
}

void Scheduler::run_warp(Cluster& cluster, const Warp& warp) {
  const size_t first = cluster.is_seeded() ? cluster.random.below(kWarpLanes) : 0;
  for (size_t i = 0; i < kWarpLanes; ++i) {
    const size_t lane = (first + i) % kWarpLanes;
    if ((warp.runnable >> lane & 1) == 0) continue;
    Thread& thread = *warp.lanes[lane];
    if (grid_.is_debugged) grid_.program->show_to_debugger(thread);
    watchdog_.set_running(&thread);
    cluster.fibers.resume(thread.id);
    watchdog_.set_running(nullptr);
    if (cluster.fault) std::rethrow_exception(cluster.race ? cluster.race : cluster.fault);
    if (cluster.signal != 0) Watchdog::report(thread);
  }
  if (warp.runnable == 0) wake_lanes_in_step(warp);
}

}  // namespace emulator
