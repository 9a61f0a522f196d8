#include "common/emulator/async_copies.h"

#include <cstring>

#include "common/emulator/fault.h"
#include "common/emulator/mbarrier.h"
#include "common/emulator/memory.h"
#include "common/emulator/shared_memory.h"

namespace emulator {
namespace {

CopyQueue& copy_queue(Thread& thread) {
  if (!thread.copies) thread.copies.emplace().agent = thread.cluster->new_agent();
  return *thread.copies;
}

// `read` is told the access with which the data is on its way.
void send(Thread& thread, Access::Kind kind, void* to, std::span<const std::byte> data,
          const void* barrier, const std::function<void(Access)>& read) {
  Block& block = block_holding(thread, to);
  if (&block != &block_holding(thread, barrier)) {
    fail(thread, rules::kOperand, "The data and the mbarrier that counts it are in two blocks.");
  }
  const uint32_t offset = shared_offset(thread, block, to, data.size());
  check_alignment(thread, to, std::min<size_t>(data.size(), kChunkBytes));
  const auto sent = std::make_shared<std::vector<std::byte>>();
  start_copy(
      thread, barrier, thread.access(kind), static_cast<int>(data.size()),
      [&](const Access& access) {
        read(access);
        sent->assign(data.begin(), data.end());
        access_shared(thread, block, offset, data.size(), access);
      },
      [sent, to] { std::ranges::copy(*sent, static_cast<std::byte*>(to)); });
}

}  // namespace

// The data moves at once. Whoever could tell that from a later moment is in a race.
void start_cp_async(Thread& thread, void* shared, const void* global, uint32_t bytes,
                    uint32_t read_bytes) {
  if (read_bytes > bytes) {
    fail(thread, rules::kOperand,
         fmt::format("This copies {} bytes, and cannot read {}.", bytes, read_bytes));
  }
  const uint32_t offset = shared_offset(thread, shared, bytes);
  check_alignment(thread, shared, bytes);
  const CopyQueue& queue = copy_queue(thread);
  const Access copy = thread.async_access(Access::kCpAsync, queue.agent, queue.batches + 1);
  if (read_bytes > 0) {
    check_alignment(thread, global, bytes);
    if (check_buffer(thread, global, read_bytes, false)) {
      thread.cluster->grid.history->record(thread, global, read_bytes, copy, false);
    }
  }
  access_shared(thread, *thread.block, offset, bytes, copy);
  std::byte* const rest = std::copy_n(static_cast<const std::byte*>(global), read_bytes,
                                      static_cast<std::byte*>(shared));
  std::fill_n(rest, bytes - read_bytes, std::byte{0});
}

void commit_cp_asyncs(Thread& thread) {
  CopyQueue& queue = copy_queue(thread);
  queue.groups.push_back(++queue.batches);
}

void wait_for_cp_asyncs(Thread& thread, int pending_groups) {
  CopyQueue& queue = copy_queue(thread);
  queue.last_wait = thread.site;
  if (std::ssize(queue.groups) <= pending_groups) return;
  const auto first_pending = queue.groups.end() - pending_groups;
  thread.learn(queue.agent, first_pending[-1]);
  queue.groups.erase(queue.groups.begin(), first_pending);
}

void tie_cp_asyncs(Thread& thread, const void* barrier, bool counts) {
  CopyQueue& queue = copy_queue(thread);
  find_mbarrier(thread, barrier).released.set(queue.agent, ++queue.batches);
  if (counts) arrive_on_mbarrier(thread, barrier, {.is_relaxed = true});
}

void start_st_async(Thread& thread, void* to, std::span<const std::byte> data,
                    const void* barrier) {
  thread.maybe_yield();
  if (thread.cluster->grid.cluster_blocks == 1) {
    fail(thread, rules::kOperand, "st.async needs a cluster of more than one block.");
  }
  send(thread, Access::kStAsync, to, data, barrier, [](const Access& /*access*/) {});
}

void start_copy_to_peer(Thread& thread, void* to, const void* from, uint32_t bytes,
                        const void* barrier) {
  const uint32_t offset = shared_offset(thread, from, bytes);
  check_alignment(thread, from, kChunkBytes);
  if (bytes == 0 || bytes % kChunkBytes != 0) {
    fail(thread, rules::kMisaligned,
         fmt::format("A bulk copy moves a multiple of {} bytes, not {}.", kChunkBytes, bytes));
  }
  send(thread, Access::kTmaLoad, to, {static_cast<const std::byte*>(from), bytes}, barrier,
       [&](Access read) {
         read.kind = Access::kTmaStore;
         access_shared(thread, *thread.block, offset, bytes, read);
         visit(thread, *thread.block, read);
       });
}

}  // namespace emulator
