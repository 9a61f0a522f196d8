#include "common/emulator/warp_requests.h"

#include <algorithm>
#include <bit>
#include <span>

namespace emulator {
namespace {

constexpr int kSectorBytes = 32;
constexpr int kBankBytes = 4;
constexpr int kBanks = kBankRowBytes / kBankBytes;

// The different pieces of `piece_bytes` that lanes touch. A lane's access is aligned to its size.
std::vector<uintptr_t> pieces(std::span<const uintptr_t> addresses, int bytes, int piece_bytes) {
  std::vector<uintptr_t> touched;
  touched.reserve(kWarpLanes);
  for (const uintptr_t address : addresses) {
    for (int byte = 0; address != 0 && byte < bytes; byte += piece_bytes) {
      touched.push_back((address + byte) / piece_bytes);
    }
  }
  std::ranges::sort(touched);
  touched.erase(std::unique(touched.begin(), touched.end()), touched.end());
  return touched;
}

}  // namespace

void WarpRequests::add(const void* site, int lane, Space space, const void* address, size_t bytes,
                       bool writes) {
  Instruction& instruction = instructions_[site];
  // The copy of a struct takes several instructions, none wider than a chunk.
  const auto width = static_cast<int>(size_t{1} << std::countr_zero(bytes | kChunkBytes));
  for (size_t done = 0; done < bytes; done += width) {
    const size_t pass = instruction.passes.at(lane)++;
    if (pass == instruction.requests.size()) instruction.requests.push_back({space, writes, width});
    instruction.requests[pass].addresses.at(lane) = reinterpret_cast<uintptr_t>(address) + done;
  }
}

int WarpRequests::sectors(const Request& request) {
  return static_cast<int>(pieces(request.addresses, request.bytes, kSectorBytes).size());
}

// The banks serve as many lanes at a time as fill them once. Lanes share a word for free, and each
// further word of the busiest bank costs another pass.
int WarpRequests::bank_conflicts(const Request& request) {
  const int lanes = std::min(kBankRowBytes / request.bytes, kWarpLanes);
  int conflicts = 0;
  for (int first = 0; first < kWarpLanes; first += lanes) {
    std::array<int, kBanks> words = {};
    const auto addresses = std::span(request.addresses).subspan(first, lanes);
    for (const uintptr_t word : pieces(addresses, request.bytes, kBankBytes)) {
      ++words.at(word % kBanks);
    }
    conflicts += std::max(std::ranges::max(words) - 1, 0);
  }
  return conflicts;
}

void WarpRequests::settle(BlockCounters& counters) {
  for (const auto& [site, instruction] : instructions_) {
    for (const Request& request : instruction.requests) {
      Traffic& traffic = request.writes ? counters.stores : counters.loads;
      if (request.space == Space::kShared) {
        traffic.bank_conflicts += bank_conflicts(request);
      } else {
        const int64_t lanes = kWarpLanes - std::ranges::count(request.addresses, uintptr_t{0});
        traffic.thread_bytes += lanes * request.bytes;
        traffic.sectors += sectors(request);
      }
    }
  }
  instructions_.clear();
}

}  // namespace emulator
