// Checks every access to a buffer that the launch may write against the earlier ones, as
// shared_memory.h does within a cluster. It also keeps what was overwritten, to undo a launch.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "common/emulator/access.h"

namespace emulator {

struct Thread;

class GlobalHistory {
 public:
  // The kind of `access` says what it does to shared memory, so `writes` is given apart. A copy
  // knows its `data` already, and has it written here. A thread's own store must follow at once.
  void record(Thread& thread, const void* address, size_t bytes, const Access& access, bool writes,
              const std::byte* data = nullptr);

  // After its launch: whether this access would have raced with it.
  [[nodiscard]] bool conflicts(const void* address, size_t bytes, bool writes) const;

  // Gives each byte that was written its first value back, and forgets all.
  void undo();

  struct Record {
    Access access;
    int32_t cluster;
    bool writes;
    bool is_copy = false;  // of another thread's load
  };
  struct Chunk {
    // Of the accesses to a byte that are not ordered among themselves, only the first and the
    // latest stay. So memory grows with the buffers, and not with the work.
    std::vector<Record> records;
    std::array<std::byte, kChunkBytes> original = {};
    uint16_t written = 0;
  };
  static constexpr size_t kPageBytes = 1024;
  struct Page {
    uintptr_t begin = 0;
    std::mutex mutex;
    std::array<Chunk, kPageBytes / kChunkBytes> chunks;
  };
  // Spares a cluster most of the searches for a page.
  using RecentPages = std::array<Page*, 251>;

 private:
  Page& page_of(uintptr_t address, RecentPages& recent);

  std::mutex mutex_;
  std::unordered_map<uintptr_t, Page> pages_;
};

}  // namespace emulator
