// The time of one launch: the median of several short bursts, with L2 cold.
#pragma once

#include <unistd.h>

#include "cli/export/host/tensors.cuh"

namespace stepgemm {

using LaunchFunction = void (*)(const Tensors& tensors, cudaStream_t stream);

inline double median_microseconds(LaunchFunction launch, const HostTensors& host) {
  constexpr size_t kColdBytes = 200'000'000;  // four times L2
  constexpr int kMostLaunches = 128;
  constexpr int kBurstMicroseconds = 1000;
  constexpr int kPauseMicroseconds = 4000;
  constexpr int kBursts = 11;

  // Launches take turns on copies of the tensors, so that none finds its own in L2.
  const size_t bytes = host.a.size() + host.b.size() + host.d.size();
  std::vector<Tensors> copies(std::clamp<size_t>(kColdBytes / bytes + 1, 2, kMostLaunches));
  for (Tensors& copy : copies) copy = upload(host);

  cudaStream_t stream = nullptr;
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&stop));
  size_t turn = 0;
  const auto burst = [&](int launches) {
    // The stream pauses. That keeps the card below its power limit, and lets the host queue the
    // whole burst before the clock starts. The first launch only wakes the card.
    CHECK(cudaLaunchHostFunc(stream, [](void*) { usleep(kPauseMicroseconds); }, nullptr));
    for (int i = 0; i <= launches; ++i) {
      if (i == 1) CHECK(cudaEventRecord(start, stream));
      launch(copies[turn++ % copies.size()], stream);
    }
    CHECK(cudaEventRecord(stop, stream));
    CHECK(cudaEventSynchronize(stop));
    float milliseconds = 0;
    CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
    return 1e3 * milliseconds / launches;
  };
  const int launches =
      std::clamp(static_cast<int>(kBurstMicroseconds / burst(1)), 1, kMostLaunches);
  std::vector<double> times(kBursts);
  for (double& time : times) time = burst(launches);
  std::sort(times.begin(), times.end());
  return times[kBursts / 2];
}

// `bytes` is the least that the kernel must read and write.
inline void print_speed(LaunchFunction launch, const HostTensors& host, double flops,
                        double bytes) {
  cudaDeviceProp card;
  CHECK(cudaGetDeviceProperties(&card, 0));
  if (std::strstr(card.name, "emulated") != nullptr) {
    std::printf("not timed: an emulator's time says nothing about a card\n");
    return;
  }
  const double microseconds = median_microseconds(launch, host);
  std::printf("time: %.2f us, ", microseconds);
  if (flops > 0) std::printf("%.1f TFLOPS, ", flops / microseconds / 1e6);
  std::printf("%.0f GB/s, on %s with %d SMs\n", bytes / microseconds / 1e3, card.name,
              card.multiProcessorCount);
}

}  // namespace stepgemm
