// The state of a launch and of its clusters. Each cluster runs on one thread of the host, and they
// share nothing but their Grid, so nothing else here needs a lock.
#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <csignal>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/emulator/access.h"
#include "common/emulator/fibers.h"
#include "common/emulator/geometry.h"
#include "common/emulator/global_history.h"
#include "common/emulator/global_memory.h"
#include "common/emulator/hardware.h"
#include "common/emulator/patience.h"
#include "common/emulator/program.h"
#include "common/emulator/random.h"
#include "common/emulator/tensor_core.h"
#include "common/emulator/warp_requests.h"

namespace emulator {

struct Block;
struct Cluster;
struct Thread;
struct Warp;

// What the volatile and atomic stores to one address have told.
struct Flag {
  News for_gpu;
  News for_cluster;
};

// Loads from a buffer need no history while nothing writes to it. If something does after all, the
// launch starts again.
enum class Watch : uint8_t { kUntouched, kOnlyRead, kRecorded };

// What all clusters of a launch have in common.
struct Grid {
  const Program* program = nullptr;
  bool is_strict = false;  // as its program
  AddressRange image;
  AddressRange variables;  // within the image
  std::vector<const void*> arguments;
  AddressRange parameters;  // that holds the arguments
  std::vector<GlobalBuffer> buffers;
  // Those that nothing writes, unless the launch has to see each load from them.
  std::vector<AddressRange> freely_readable;
  Geometry geometry;
  int64_t blocks = 0;
  int cluster_blocks = 0;
  int threads = 0;
  SharedLayout shared_layout;
  int shared_bytes = 0;     // up to the end of the launch's buffer
  int entry_registers = 0;  // of each thread
  int sm_count = 0;
  int64_t resident_clusters = 0;
  const void* workspace = nullptr;  // where cooperative groups count the blocks that have arrived
  bool dependent = false;
  bool has_copies = false;
  std::vector<const void*> constant_inputs;
  const GlobalHistory* earlier = nullptr;
  uint64_t schedule = 0;
  double patience_seconds = 0;
  bool is_debugged = false;
  Counters* counters = nullptr;  // null unless they were asked for

  std::unique_ptr<GlobalHistory> history = std::make_unique<GlobalHistory>();
  std::vector<std::atomic<Watch>> watches;  // of each buffer
  std::atomic<bool> is_stopped = false;
  std::atomic<bool> needs_order = false;
  std::atomic<bool> is_endless = false;
  // Only while one thread of the host runs all clusters may they use what follows this.
  bool is_in_order = false;
  // The threads of a cluster come to each global access together, and take it from the first on.
  bool keeps_step = false;
  std::map<const void*, Flag> flags;
  std::string printed;

  [[nodiscard]] int64_t clusters() const { return blocks / cluster_blocks; }
  [[nodiscard]] bool is_constant(const void* address, size_t bytes) const {
    return (image.holds(address, bytes) && !variables.holds(address)) ||
           parameters.holds(address, bytes);
  }
};

// Thrown in a cluster when its launch is stopped, to be undone.
struct Stopped {};

// For what depends on the order of the clusters. If they have none, the launch starts again.
inline void require_order(Grid& grid) {
  if (grid.is_in_order) return;
  grid.needs_order = grid.is_stopped = true;
  throw Stopped();
}

// The last write of each byte of a 16-byte chunk of shared memory, and the reads since.
struct ChunkHistory {
  std::vector<Access> writes;
  std::vector<Access> reads;
  // If one store wrote all of it: the last chunk of global memory that its thread had loaded.
  const std::byte* likely_source = nullptr;
};

struct Mbarrier {
  Block* block = nullptr;
  uint32_t offset = 0;
  Access init;
  std::optional<Access> overwrite;  // that has taken its place for data
  Agent agent = 0;                  // its time is the number of complete phases
  Time phase = 0;
  int arrivals = 0;
  int pending = 0;
  Access last_arrival;
  struct Turn {
    Time phase;  // that it counted towards
    Time time;   // of its thread
    Site site;
  };
  std::map<int, Turn> last_arrival_of;  // by the thread's id
  // Of the current phase.
  int64_t expected_bytes = 0;
  int64_t issued_bytes = 0;
  int64_t landed_bytes = 0;
  Access expectation;

  Clock released;
  SharedClock completed;
  std::vector<Thread*> waiters;
  // For each thread of the block, how many phases were complete after its last wait, if any.
  std::vector<std::optional<Time>> phases_seen;
};

// How many threads came to a barrier, and how many of them said yes.
struct Votes {
  int threads = 0;
  int yes = 0;
};

// bar.sync and barrier.cluster. They count warps, and one lane waits for each.
struct WarpBarrier {
  Agent agent = 0;  // its time is the number of times that it has opened
  Time openings = 0;
  int expected_warps = 0;  // 0 for all that are alive
  std::vector<const Warp*> arrived;
  Clock released;
  Votes votes;
  std::vector<Thread*> waiters;
  SharedClock last_released;
};

// A TMA load or an st.async on its way.
struct CopyIn {
  Mbarrier* barrier;
  int bytes;
  std::function<void()> write;
};

// A thread's TMA stores. Each agent's time is a number of groups.
struct StoreQueue {
  Agent reading = 0;  // those that are done with shared memory
  Agent writing = 0;  // those that are complete
  Time committed = 0;
};

// A thread's cp.asyncs. Its agent's time is a number of batches, each ended by a commit or by a tie
// to an mbarrier.
struct CopyQueue {
  Agent agent = 0;
  Time batches = 0;
  std::vector<Time> groups;  // that no wait has covered
  Site last_wait = nullptr;
};

struct Wgmma {
  uint64_t a = 0;  // 0 if A is in registers
  uint64_t b = 0;
  int n = 0;
  bool accumulate = false;
  Arithmetic arithmetic = {};
  // The tile's adjacent elements are those of M or N, and not those of K.
  bool transposes_a = false;
  bool transposes_b = false;

  bool operator==(const Wgmma&) const = default;
};

struct PendingWgmma {
  Wgmma wgmma;
  int warps = 0;  // that have issued it
};

// Its agent's time is the number of wgmmas that are complete.
struct Warpgroup {
  Agent agent = 0;
  Time completed = 0;
  std::deque<PendingWgmma> pending;
  std::vector<Thread*> waiters;
};

// Registers that a wgmma in flight will write.
struct Accumulator {
  AddressRange registers;
  Time wgmma;
  Site site;
};

enum class State : uint8_t {
  kRunning,
  kAtWarp,  // waits for the other lanes, or for the one that acts for them all
  kAtMbarrier,
  kAtBarrier,
  kAtWgmma,
  kAtSetmaxnreg,
  kAtUnwritten,  // has read what nobody wrote, and waits to see whether somebody was about to
  kAtRace,       // has raced, and waits to see whether a wrong arrival count is the cause
  kInStep,       // waits for the other lanes to get as far as they can
  kAtGlobal,     // waits for the other threads, if its grid keeps step
  kPolling,      // has found nothing new in a flag
  kExited,
};

struct MbarrierWait {
  const Mbarrier* barrier = nullptr;
  int parity = 0;
  Time phases_seen = 0;
  bool saw_nothing_new = false;  // since the thread's wait before on the same barrier
  Site site = nullptr;
  Time time = 0;  // of its thread
};

// An ordinary load from shared memory whose value the thread has not needed yet.
struct UnfinishedLoad {
  uint32_t offset;
  Site site;
};

// A store that races with another, unless it leaves these bytes of a chunk as they were.
struct DoubtfulStore {
  const std::byte* chunk;
  uint16_t bytes;
  std::array<std::byte, kChunkBytes> before;
  std::function<void()> report;
};

struct Thread {
  // A kernel's variables are on its fiber's stack. This many floats from the top are watched as
  // registers, which is far more than a thread has.
  static constexpr size_t kWatchedWords = 4096;

  Cluster* cluster = nullptr;
  Block* block = nullptr;
  Warp* warp = nullptr;
  int id = 0;     // in the cluster
  int index = 0;  // in the block
  AddressRange stack;
  // An interpreted thread's state, and in it the memory of its variables.
  std::shared_ptr<void> interpreter;
  AddressRange locals;
  // The grid's and the cluster's, for the quickest path.
  std::span<const AddressRange> freely_readable;
  int64_t* fuel = nullptr;

  State state = State::kRunning;
  Site site = nullptr;       // of its latest instruction, load or store
  Site warp_site = nullptr;  // of its latest warp-wide instruction
  const char* instruction = "";
  void* operands = nullptr;      // of a warp-wide instruction
  uint32_t members = kAllLanes;  // the lanes that run it together
  bool leads = false;            // is to carry it out for them
  MbarrierWait last_wait;
  const WarpBarrier* awaited_barrier = nullptr;
  uint32_t unwritten_offset = 0;
  const std::byte* last_global_chunk = nullptr;  // that it has loaded whole

  Time time = 1;
  SharedClock known;
  std::vector<Time> proxy_fences;
  SharedClock known_at_proxy_fence;  // the last one
  std::vector<Time> init_fences;

  std::vector<UnfinishedLoad> unfinished_loads;
  bool has_overtaken_loads = false;  // an arrival of its own has gone ahead of those
  std::vector<DoubtfulStore> doubtful_stores;
  // Of shared memory, since its last barrier.
  bool has_loaded = false;
  bool has_stored = false;

  Flag last_flag;  // that it has observed
  std::pair<const void*, uint64_t> last_strong_load;
  uint32_t strong_loads = 0;

  bool has_started_copy = false;
  bool has_waited_for_grid = false;  // with griddepcontrol.wait
  std::optional<StoreQueue> stores;
  std::optional<CopyQueue> copies;
  std::vector<Accumulator> accumulators;
  bool has_fenced_wgmma = false;
  std::bitset<kWatchedWords> used_since_fence;

  [[nodiscard]] int lane() const { return index % kWarpLanes; }
  [[nodiscard]] bool owns(const void* address) const {
    return stack.holds(address) || locals.holds(address);
  }

  [[nodiscard]] bool knows(Agent agent, Time when) const {
    return agent == progress_of(id) || agent == stores_of(id) || (*known)[agent] >= when;
  }
  [[nodiscard]] bool knows(const Access& access) const { return knows(access.agent, access.time); }
  // Whether it knows that `author` has passed one of `fences` since the time `when`.
  [[nodiscard]] bool knows_fence(const Thread& author, const std::vector<Time>& fences,
                                 Time when) const;

  // An access by this thread itself, now.
  [[nodiscard]] Access access(Access::Kind kind) const {
    const bool is_store = kind == Access::kStore || kind == Access::kBarrierInit;
    return async_access(kind, is_store ? stores_of(id) : progress_of(id), time);
  }
  // One that it starts now, and that is over at `end` of `agent`.
  [[nodiscard]] Access async_access(Access::Kind kind, Agent agent, Time end,
                                    int swizzle = Access::kUnknownSwizzle) const {
    return {site, end, agent, static_cast<uint16_t>(id), 0, kind, static_cast<uint8_t>(swizzle)};
  }

  // Publishes all that it has done and knows.
  void release(Clock& into);
  // The same, but of the ordinary stores only those that a fence has pushed out.
  void release_relaxed(Clock& into);
  void acquire(const SharedClock& from);
  void learn(Agent agent, Time when);
  void fence(std::vector<Time>& fences) { fences.push_back(time++); }
  void fence_proxy_async();

  // From its own block's shared memory.
  void begin_load(const void* address);
  // Whatever it does next needs the values of its loads, so they are over.
  void finish_loads() {
    if (has_overtaken_loads) finish_overtaken_loads();
    unfinished_loads.clear();
  }
  void finish_overtaken_loads();

  // Two stores of the same value do not race. The thread is about to make the second.
  void allow_if_unchanged(uintptr_t chunk, uint16_t bytes, std::function<void()> report);
  // It has made them.
  void settle_stores() {
    if (!doubtful_stores.empty()) settle_doubtful_stores();
  }
  void settle_doubtful_stores();

  void spend(int64_t nanoseconds) const;

  // Runs other threads until one of them calls wake.
  void sleep(State reason);
  void wake();
  // Under a seeded schedule, sometimes lets others run first.
  void maybe_yield();
};

struct Warp {
  std::vector<Thread*> lanes;
  Warpgroup* group = nullptr;
  // A bit for each lane.
  uint32_t runnable = 0;
  uint32_t alive = 0;
  uint32_t gathered = 0;  // at a warp-wide instruction
  WarpRequests requests;

  Time wgmmas = 0;          // issued
  std::deque<Time> groups;  // the last wgmma of each group in flight
  Time committed = 0;
  Time awaited = 0;
  std::vector<OperandRow> operand_rows;
  std::map<const void*, uint32_t> last_boxes;  // for the counters: where each map's last load began
  Site blind_wait = nullptr;  // its last wgmma.wait_group, if that left wgmmas uncommitted
  int registers = 0;          // of each thread
  int wanted_registers = 0;
  int setmaxnregs = 0;
  Site last_setmaxnreg = nullptr;
  // The opening of each named barrier that the warp last counted towards.
  std::array<Time, kNamedBarriers> barrier_arrivals = {};
  std::optional<Time> cluster_arrival;  // the same, until it has waited for that
  Votes votes;                          // at the barrier that it last waited on

  // The last join of two clocks, which the next lane is likely to need too.
  SharedClock joined_own, joined_other, joined;
};

struct Block {
  Block(int block_rank, int shared_bytes)
      : rank(block_rank),
        shared(shared_bytes),
        history((shared_bytes + kChunkBytes - 1) / kChunkBytes) {}

  int rank;
  int alive_threads = 0;
  int alive_warps = 0;
  Mapping shared;
  std::vector<ChunkHistory> history;
  std::map<uint32_t, Mbarrier*> mbarriers;  // by offset
  std::deque<Mbarrier> all_mbarriers;       // with those that were invalidated
  std::array<WarpBarrier, kNamedBarriers> barriers;
  std::map<uint32_t, Flag> flags;  // by offset
  // By chunk, the loads that an arrival has gone ahead of. Each ends when its value is needed.
  std::map<uint32_t, Access> overtaken_loads;

  int spare_registers = 0;  // counted for one lane of each warp
  std::vector<Thread*> register_waiters;

  // The latest access of each agent that could outlast the block, and what its threads knew at
  // their ends.
  std::map<Agent, Access> visitors;
  Clock known_at_exit;
};

struct BufferUse {
  GlobalBuffer buffer;
  std::atomic<Watch>* watch;
  AddressRange reached = {buffer.begin, 0};  // up to the furthest byte that the cluster has touched
};

// A __shared__ variable. It has the same offset in every block.
struct SharedVariable {
  const char* name;
  uint32_t offset;
  uint32_t bytes;
};

struct Cluster {
  Cluster(Grid& launch, int64_t cluster_index, Fibers& thread_fibers, Patience& host_patience);

  Grid& grid;
  int64_t index;
  Fibers& fibers;
  Patience& patience;
  std::deque<Block> blocks;
  std::vector<Warpgroup> groups;
  std::vector<Warp> warps;
  std::vector<Thread> threads;
  WarpBarrier barrier;
  std::deque<CopyIn> copies;
  std::vector<BufferUse> buffers;
  Agent agents = 0;
  Agent earlier_kernels = 0;  // its time is 1 once they have finished
  SharedClock after_earlier_kernels;
  Random random;

  std::vector<SharedVariable> variables;
  uint32_t shared_bytes = 0;  // up to the end of the last of those

  GlobalHistory::RecentPages recent_pages = {};
  std::set<const void*> loaded_in_step;  // by the access that its threads are taking together
  // What the fences of its threads have pushed out.
  Clock fenced_for_gpu;
  Clock fenced_for_cluster;
  bool has_stored_volatile = false;

  std::exception_ptr fault;
  std::exception_ptr race;     // the first one, unless a wrong arrival count explains it
  int signal = 0;              // that stopped a thread
  bool has_progressed = true;  // since its threads last all polled

  // A thread has ended, or has got further into a buffer.
  void note_progress() {
    has_progressed = true;
    patience.idle = patience.vain_polls = 0;
  }
  Agent new_agent();
  [[nodiscard]] int64_t block_index(const Block& block) const {
    return index * grid.cluster_blocks + block.rank;
  }
  [[nodiscard]] bool is_seeded() const { return grid.schedule != 0 && !grid.keeps_step; }
};

inline void Thread::spend(int64_t nanoseconds) const {
  *fuel -= nanoseconds;
  if (*fuel < 0) cluster->patience.refuel(*this);
}

// Those of the thread's block, or null unless they were asked for.
inline BlockCounters* counters_of(const Thread& thread) {
  Counters* const all = thread.cluster->grid.counters;
  return all == nullptr ? nullptr : &(*all)[thread.cluster->block_index(*thread.block)];
}

inline void count_shuffle(const Thread& thread) {
  BlockCounters* const counters = counters_of(thread);
  if (counters != nullptr && thread.lane() == 0) ++counters->shuffles;
}

inline void count_access(const Thread& thread, WarpRequests::Space space, const void* address,
                         size_t bytes, bool writes) {
  if (thread.cluster->grid.counters == nullptr) return;
  thread.warp->requests.add(thread.site, thread.lane(), space, address, bytes, writes);
}

// Only for code that a kernel has called.
[[gnu::always_inline]] inline Thread& current_thread() {
  return *static_cast<Thread*>(Fibers::local());
}

// Runs the emulator's part of something that the current thread does at `site`. An exception cannot
// pass through a kernel's code, so it goes to the scheduler, which never resumes the thread.
template <typename Action>
auto on_current_thread(Site site, const Action& action) {
  Thread& thread = current_thread();
  thread.site = site;
  // The stack must not run out in here, where a lock may be held.
  const uintptr_t room = reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa()) - thread.stack.begin;
  if (room < Fibers::kStackBytes - Fibers::kKernelBytes) {
    thread.cluster->signal = SIGSEGV;
  } else {
    try {
      return action(thread);
    } catch (...) {
      thread.cluster->fault = std::current_exception();
    }
  }
  thread.cluster->fibers.suspend();
  std::terminate();
}

}  // namespace emulator
