#include "bench/layer/timing.h"

#include <deque>
#include <set>

#include "bench/burst.h"
#include "bench/layer/device_layer.h"
#include "bench/repetitions.h"
#include "bench/workload.h"
#include "common/numerics/digest.h"
#include "common/numerics/parallel.h"

namespace stepgemm {
namespace {

int64_t weight_bytes(const LayerData& data) {
  const std::set<int32_t> busy(data.ids.begin(), data.ids.end());
  return std::max<int64_t>(std::ssize(busy), 1) * 3 * data.shape.n * data.shape.k;
}

// So many that a lap over them reads several times what L2 holds, if the card has room.
std::vector<DeviceLayer> copies_of(Device& gpu, const LayerData& data) {
  constexpr int64_t kMostCopies = 64;
  const int64_t count = std::min(ceil_div(kRotationBytes, weight_bytes(data)), kMostCopies);
  std::vector<DeviceLayer> copies = {DeviceLayer(gpu, data)};
  while (std::ssize(copies) < count && gpu.free_bytes() > 4 * data.weights->w13.values.size()) {
    copies.push_back(copies.front().clone([](void* to, const void* from, size_t bytes) {
      check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, gpu_stream()),
                 "copying on the card");
    }));
  }
  gpu.synchronize();
  return copies;
}

std::vector<LayerTime> time_trial(Device& gpu, const Trial& trial, const LayerData& data) {
  const std::vector<DeviceLayer> inputs = copies_of(gpu, data);
  std::vector<LayerTime> times(trial.entries.size());
  std::deque<std::vector<LayerRun>> runs;
  std::deque<Burst> bursts;
  std::map<std::string, Sampler> samplers;
  std::map<std::string, double*> places;
  std::map<std::string, std::string> failures;  // by digest, since equal results need one check

  for (size_t i = 0; i < times.size(); ++i) {
    const Entry& entry = trial.entries[i];
    const LayerPlan plan = entry.contender->plan_layer(gpu, data.shape);
    std::vector<LayerRun>& copies = runs.emplace_back();
    for (const DeviceLayer& copy : inputs) copies.emplace_back(gpu, copy, plan, data.shape);
    const LayerResult result = copies.front().run();
    LayerTime& time = times[i];
    time.digest = digest<uint16_t>(result.out);
    if (!failures.contains(time.digest)) {
      failures[time.digest] = describe_failure(check_layer(data, result));
    }
    time.failure = failures[time.digest];
    time.weight_bytes = weight_bytes(data);
    if (!time.failure.empty()) continue;

    const auto sample = [&](size_t first, size_t count, double& place) {
      const auto enqueue = [&gpu, &copies, first, count](int copy) {
        for (const Launch& launch : std::span(copies[copy].launches()).subspan(first, count)) {
          gpu.launch(launch);
        }
      };
      const Burst& burst = bursts.emplace_back(gpu, entry.name, enqueue, std::ssize(copies));
      const std::string key = std::to_string(bursts.size());
      samplers[key] = [&burst] { return burst.time_rested(); };
      places[key] = &place;
    };
    // A stage alone needs what those before it have left in every copy's workspace.
    for (const LayerRun& copy : copies) {
      for (const Launch& launch : copy.launches()) gpu.launch(launch);
    }
    sample(0, plan.stages.size(), time.microseconds);
    if (!trial.by_launch) continue;
    for (const LayerPlan::Stage& stage : plan.stages) time.launches.emplace_back(stage.name, 0);
    for (size_t j = 0; j < plan.stages.size(); ++j) sample(j, 1, time.launches[j].second);
  }
  for (const auto& [key, seconds] : median_seconds(samplers)) *places[key] = seconds / kMicrosecond;
  return times;
}

}  // namespace

void time_layers(Device& gpu, const std::vector<Trial>& trials, uint64_t seed,
                 const std::function<void(const Trial&, const std::vector<LayerTime>&)>& record) {
  // A plan compiles its kernels. This does so on all cores.
  std::vector<std::pair<const Entry*, const Shape*>> all;
  for (const Trial& trial : trials) {
    for (const Entry& entry : trial.entries) all.emplace_back(&entry, &trial.shape);
  }
  parallel_for(std::ssize(all), [&](int64_t i) {
    std::ignore = all[i].first->contender->plan_layer(gpu, *all[i].second);
  });
  std::optional<LayerData> data;
  for (const Trial& trial : trials) {
    data = test_layer(trial.shape, DataKind::kNormal, seed, data ? &*data : nullptr);
    record(trial, time_trial(gpu, trial, *data));
  }
}

}  // namespace stepgemm
