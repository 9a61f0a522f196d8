// Two warpgroups take turns through named barriers. Each turn appends a digit to a shared number.
#include "common/ptx/ptx.cuh"

constexpr int kFirstGroupWaits = 1;
constexpr int kLastArrival = 1;

constexpr int kThreads = 2 * kWarpgroupThreads;
constexpr int kRounds = 3;
constexpr int kFirstBarrier = 1;

struct SharedStorage {
  int number;
};

extern "C" __global__ void __launch_bounds__(kThreads) gemm(int* result) {
  auto& shared = ptx::shared_storage<SharedStorage>();
  const int group = ptx::warp_uniform(static_cast<int>(threadIdx.x) / kWarpgroupThreads);
  if (threadIdx.x == 0) shared.number = 0;
  for (int round = 0; round < kRounds; ++round) {
    if (group == 1 || (round > 0 && kFirstGroupWaits != 0)) {
      ptx::bar_sync(kFirstBarrier + group, kThreads);
    }
    if (threadIdx.x % kWarpgroupThreads == 0) shared.number = shared.number * 10 + group + 1;
    if (round + 1 < kRounds || (group == 0 && kLastArrival != 0)) {
      ptx::bar_arrive(kFirstBarrier + (group ^ 1), kThreads);
    }
  }
  if (threadIdx.x == kWarpgroupThreads) *result = shared.number;
}
