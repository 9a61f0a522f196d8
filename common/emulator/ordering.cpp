#include "common/emulator/ordering.h"

#include <cstring>

#include "common/emulator/fault.h"

namespace emulator {
namespace {

template <typename Change>
void change_clock(Thread& thread, const Change& change) {
  Clock clock = *thread.known;
  change(clock);
  thread.known = std::make_shared<const Clock>(std::move(clock));
}

// All that the thread knows of its cluster, but of the stores only those that a fence has pushed
// out. That fence need not be its own: the card, unlike the manual, lets a barrier come between.
SharedClock published_part(Clock known, const Cluster& cluster, Scope scope) {
  known.limit_stores(scope == Scope::kGpu ? cluster.fenced_for_gpu : cluster.fenced_for_cluster,
                     static_cast<int>(cluster.threads.size()));
  if (scope == Scope::kGpu) known.seen = known.acquired = {};
  return std::make_shared<const Clock>(std::move(known));
}

}  // namespace

void release_fence(Thread& thread, Scope scope) {
  Cluster& cluster = *thread.cluster;
  thread.finish_loads();
  if (scope == Scope::kGpu) thread.release(cluster.fenced_for_gpu);
  thread.release(cluster.fenced_for_cluster);
}

void acquire_fence(Thread& thread) {
  if (thread.known->acquired == thread.known->seen) return;
  change_clock(thread, [](Clock& clock) { clock.acquired = clock.seen; });
}

void observe(Thread& thread, const Flag& flag) {
  const int64_t own = thread.cluster->index;
  if (flag.for_gpu == thread.last_flag.for_gpu &&
      flag.for_cluster == thread.last_flag.for_cluster) {
    return;
  }
  thread.last_flag = flag;
  change_clock(thread, [&](Clock& clock) {
    clock.seen.join(flag.for_gpu);
    for (const News& news : {flag.for_gpu, flag.for_cluster}) {
      if (const SharedClock of_own = news.of(own)) clock.join(*of_own);
    }
  });
}

void publish(Thread& thread, Flag& flag) {
  const Cluster& cluster = *thread.cluster;
  const bool has_fenced = !cluster.fenced_for_cluster.is_empty();
  // A histogram's additions have nothing to tell.
  if (!has_fenced && !cluster.has_stored_volatile) return;
  Clock known;
  thread.release(known);
  flag.for_gpu.join({cluster.index, published_part(known, cluster, Scope::kGpu)});
  if (!has_fenced) return;
  flag.for_gpu.join(known.seen);
  // Only the last cluster to use the flag needs this. Another would have needed a wider fence.
  SharedClock before = flag.for_cluster.of(cluster.index);
  flag.for_cluster = {cluster.index, published_part(std::move(known), cluster, Scope::kCluster)};
  if (before) flag.for_cluster.join({cluster.index, std::move(before)});
}

void pause_if_polling(Thread& thread, const void* address, size_t bytes) {
  // A loop may also wait for any of several flags.
  constexpr int kLoadsBetweenPauses = 256;
  const auto current = [&] {
    uint64_t bits = 0;
    std::memcpy(&bits, address, std::min(bytes, sizeof(bits)));
    return std::pair(address, bits);
  };
  if (current() == thread.last_strong_load || ++thread.strong_loads % kLoadsBetweenPauses == 0) {
    poll(thread);
  }
  const auto before = std::exchange(thread.last_strong_load, current());
  if (before.first == address && before != current()) thread.cluster->patience.vain_polls = 0;
}

void poll(Thread& thread) {
  constexpr int64_t kNanoseconds = 1000;
  Patience& patience = thread.cluster->patience;
  patience.vain_polls += kNanoseconds;
  if (patience.vain_polls > patience.for_polling) {
    fail(thread, rules::kSpin,
         "This reads the same value again and again, and no other thread "
         "that can run changes it.");
  }
  thread.sleep(State::kPolling);
}

}  // namespace emulator
