#include "bench/burst.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>
#include <utility>

#include "bench/timing_kernels.h"

namespace stepgemm {
namespace {

constexpr double kBurstSeconds = 1e-3;
// A launch this long is a burst by itself: what it finds in L2 no longer matters.
constexpr double kLongLaunchSeconds = 3e-3;
constexpr double kPauseSeconds = 4e-3;
// Of the 1.5 s, the first third lets the clock settle.
constexpr double kSettlingSeconds = 0.5;
constexpr double kSustainedSeconds = 1.0;
// About 0.1 ms.
constexpr int64_t kDelayCycles = 200'000;
constexpr double kMillisecond = 1e-3;

cudaEvent_t create_event() {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreate(&event), "creating an event");
  return event;
}

int times_to_fill(double total, double part) {
  return std::max(1, static_cast<int>(std::lround(total / part)));
}

}  // namespace

Burst::Burst(Device& gpu, const std::string& name, Enqueue enqueue, int copies)
    : gpu_(&gpu),
      action_("running " + name),
      enqueue_(std::move(enqueue)),
      delay_{.kernel = gpu.compile(timing_kernel_source("delay")),
             .arguments = arguments(kDelayCycles)},
      start_(create_event()),
      stop_(create_event()),
      copies_(copies) {
  launch_once();  // loads the kernel, which must be neither timed nor captured
  burst_seconds_ = time([&] { enqueue_(0); });
  if (burst_seconds_ > kLongLaunchSeconds) {
    capture(1);
    return;
  }
  // Whole laps, so that a burst never starts on a copy that the one before it has just read.
  capture(copies);
  const double lap_seconds = time([&] { enqueue_bursts(1); });
  const int laps = times_to_fill(kBurstSeconds, lap_seconds);
  if (laps > 1) capture(laps * copies);
  burst_seconds_ = laps * lap_seconds;
}

void Burst::launch_once() const {
  enqueue_(0);
  wait_for_gpu(action_);
}

void Burst::run() const {
  enqueue_bursts(1);
  wait_for_gpu(action_);
}

double Burst::time_rested() const {
  std::this_thread::sleep_for(std::chrono::duration<double>(kPauseSeconds));
  return time([&] { enqueue_bursts(1); }) / launches_;
}

double Burst::time_sustained() const {
  const int bursts = times_to_fill(kSustainedSeconds, burst_seconds_);
  enqueue_bursts(times_to_fill(kSettlingSeconds, burst_seconds_));
  return time([&] { enqueue_bursts(bursts); }) / bursts / launches_;
}

void Burst::capture(int launches) {
  check_cuda(cudaStreamBeginCapture(gpu_stream(), cudaStreamCaptureModeThreadLocal), action_);
  // The capture must end even if a launch fails, or the stream would run nothing more.
  std::exception_ptr failure;
  try {
    for (int launch = 0; launch < launches; ++launch) enqueue_(launch % copies_);
  } catch (...) {
    failure = std::current_exception();
  }
  cudaGraph_t captured = nullptr;
  const cudaError_t status = cudaStreamEndCapture(gpu_stream(), &captured);
  const Owned<cudaGraph_t, cudaGraphDestroy> graph(captured);
  if (failure) std::rethrow_exception(failure);
  check_cuda(status, action_);

  cudaGraphExec_t executable = nullptr;
  check_cuda(cudaGraphInstantiate(&executable, captured, 0), action_);
  graph_.reset(executable);
  check_cuda(cudaGraphUpload(executable, gpu_stream()), action_);
  launches_ = launches;
}

void Burst::enqueue_bursts(int count) const {
  for (int burst = 0; burst < count; ++burst) {
    check_cuda(cudaGraphLaunch(graph_.get(), gpu_stream()), action_);
  }
}

double Burst::time(const std::function<void()>& work) const {
  // An idle GPU would record the start at once, and then wait for the host to queue the work.
  gpu_->launch(delay_);
  check_cuda(cudaEventRecord(start_.get(), gpu_stream()), action_);
  work();
  check_cuda(cudaEventRecord(stop_.get(), gpu_stream()), action_);
  wait_for_gpu(action_);
  float milliseconds = 0;
  check_cuda(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()), action_);
  return milliseconds * kMillisecond;
}

}  // namespace stepgemm
