#include "bench/quantize/timing.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "bench/burst.h"
#include "bench/quantize/check.h"
#include "bench/repetitions.h"
#include "common/numerics/parallel.h"

namespace stepgemm {
namespace {

constexpr int64_t kChunkBytes = 16;
constexpr int64_t kSlotAlignment = 256;
// A lap over the copies moves several times what L2 holds, unless the matrix is tiny.
constexpr int64_t kLapBytes = 400'000'000;
constexpr int64_t kMostSlots = 256;

// The median of each burst's samples, in microseconds. They take turns.
std::vector<double> median_times(const std::vector<Burst>& bursts) {
  std::map<std::string, Sampler> samplers;
  for (size_t i = 0; i < bursts.size(); ++i) {
    samplers[std::to_string(i)] = [&burst = bursts[i]] { return burst.time_rested(); };
  }
  std::vector<double> medians(bursts.size());
  for (const auto& [index, seconds] : median_seconds(samplers)) {
    medians[std::stoul(index)] = seconds / kMicrosecond;
  }
  return medians;
}

void copy_on_card(void* to, const void* from, size_t bytes) {
  check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, gpu_stream()),
             "copying on the card");
}

// Copies of one input, and room for as many results.
class Slots {
 public:
  Slots(Device& gpu, const CastRequest& request, const Buffer& input, int64_t slot_bytes)
      : copies_(std::min(ceil_div(kLapBytes, request.traffic()), kMostSlots)),
        slot_bytes_(round_up(slot_bytes, kSlotAlignment)),
        memory_(gpu.allocate(2 * slot_bytes_ * copies_)) {
    const int64_t bytes = request.cast.rows * request.cast.columns * element_bytes(request.type);
    gpu.fill(memory_.get(), 0, 2 * slot_bytes_ * copies_);
    for (int copy = 0; copy < copies_; ++copy) copy_on_card(from(copy), input.get(), bytes);
    gpu.synchronize();
  }

  [[nodiscard]] int copies() const { return static_cast<int>(copies_); }
  [[nodiscard]] std::byte* from(int copy) const { return memory_.get() + copy * slot_bytes_; }
  [[nodiscard]] std::byte* to(int copy) const { return from(copy + copies()); }

 private:
  int64_t copies_;
  int64_t slot_bytes_;
  Buffer memory_;
};

Burst burst_of(Device& gpu, const std::string& name, int copies,
               const std::function<Launch(int copy)>& plan) {
  std::vector<Launch> launches;
  launches.reserve(copies);
  for (int copy = 0; copy < copies; ++copy) launches.push_back(plan(copy));
  return {gpu, name, [&gpu, launches](int copy) { gpu.launch(launches[copy]); }, copies};
}

Burst cast_burst(Device& gpu, const CastRequest& request, const Slots& slots) {
  const int64_t scales_offset = round_up(request.cast.value_count(), kSlotAlignment);
  const Binder binder(gpu, plan_cast(gpu, request.cast, request.type, request.source));
  return burst_of(gpu, request.label(), slots.copies(), [&](int copy) {
    return binder.launch(
        cast_addresses(slots.from(copy), slots.to(copy), slots.to(copy) + scales_offset));
  });
}

// A copy reads half of its traffic, and writes half.
void add_copy_bursts(Device& gpu, int64_t traffic, const Slots& slots, std::vector<Burst>& bursts) {
  const int64_t chunks = ceil_div(traffic / 2, kChunkBytes);
  const auto memcpy = [&slots, chunks](int copy) {
    copy_on_card(slots.to(copy), slots.from(copy), chunks * kChunkBytes);
  };
  bursts.emplace_back(gpu, "cudaMemcpyAsync", memcpy, slots.copies());
  bursts.push_back(burst_of(gpu, "the copy kernel", slots.copies(), [&](int copy) {
    Launch launch = plan_stream(gpu, "copy", 0, chunks);
    launch.arguments = arguments(slots.from(copy), slots.to(copy), chunks);
    return launch;
  }));
}

// These all read the same input.
void time_together(Device& gpu, const std::vector<CastTime*>& times, uint64_t seed) {
  const CastRequest& first = times.front()->request;
  const std::vector<float> input = cast_input(first.cast, first.type, DataKind::kNormal, seed);
  const Buffer uploaded = upload_input(gpu, first.type, input);
  int64_t slot_bytes = 0;
  for (CastTime* time : times) {
    time->failure = check_cast(gpu, time->request, input, uploaded);
    slot_bytes = std::max(slot_bytes, time->request.traffic() + kSlotAlignment);
  }

  const Slots slots(gpu, first, uploaded, slot_bytes);
  std::vector<Burst> bursts;
  bursts.reserve(3 * times.size());
  for (const CastTime* time : times) bursts.push_back(cast_burst(gpu, time->request, slots));
  std::map<int64_t, size_t> copies_of_traffic;
  for (const CastTime* time : times) {
    const int64_t traffic = time->request.traffic();
    if (copies_of_traffic.emplace(traffic, bursts.size()).second) {
      add_copy_bursts(gpu, traffic, slots, bursts);
    }
  }

  const std::vector<double> medians = median_times(bursts);
  for (size_t i = 0; i < times.size(); ++i) {
    const size_t copies = copies_of_traffic.at(times[i]->request.traffic());
    times[i]->microseconds = medians[i];
    times[i]->memcpy_microseconds = medians[copies];
    times[i]->copy_kernel_microseconds = medians[copies + 1];
  }
}

}  // namespace

std::vector<CastTime> time_casts(Device& gpu, std::span<const CastRequest> requests,
                                 uint64_t seed) {
  // A plan compiles its kernel. This does so on all cores.
  parallel_for(std::ssize(requests), [&](int64_t index) {
    const CastRequest& request = requests[index];
    plan_cast(gpu, request.cast, request.type, request.source);
  });
  std::vector<CastTime> times;
  for (const CastRequest& request : requests) times.push_back({.request = request, .failure = ""});
  std::map<std::tuple<int64_t, int64_t, Element>, std::vector<CastTime*>> by_input;
  for (CastTime& time : times) {
    const CastRequest& request = time.request;
    by_input[{request.cast.rows, request.cast.columns, request.type}].push_back(&time);
  }
  for (const auto& same_input : by_input) time_together(gpu, same_input.second, seed);
  return times;
}

std::vector<HotTableTime> time_hot_table(Device& gpu, uint64_t seed) {
  constexpr int64_t kKiB = 1024;
  const HotTable table(gpu, kHotStreamBytes, seed);
  std::vector<HotTableTime> times;
  std::vector<Burst> bursts;
  for (const int64_t bytes : {16 * kKiB, 64 * kKiB, 128 * kKiB, 192 * kKiB}) {
    for (const int hints : {0, 1, 2}) {
      times.push_back({.table_bytes = bytes, .hints = hints, .failure = table.check(hints, bytes)});
      bursts.push_back(
          burst_of(gpu, "the hot table", 1, [&](int) { return table.plan(hints, bytes); }));
    }
  }
  const std::vector<double> medians = median_times(bursts);
  for (size_t i = 0; i < times.size(); ++i) times[i].microseconds = medians[i];
  return times;
}

}  // namespace stepgemm
