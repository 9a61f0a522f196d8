#include "common/runtime/gpu_device.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/errors.h"
#include "common/runtime/cuda_calls.h"
#include "common/runtime/gpu_kernel.h"
#include "common/runtime/gpu_probe.h"
#include "common/runtime/gpu_tensor_map.h"
#include "common/runtime/memo.h"
#include "common/runtime/source.h"

namespace stepgemm {
namespace {

constexpr double kMegabyte = 1e6;

// A thread's first call may go straight to the driver, which wants a current context.
void use_card() { check_cuda(cudaSetDevice(kCard), "opening the card"); }

class GpuDevice final : public Device {
 public:
  GpuDevice(std::string name, int sm_count) : name_(std::move(name)), sm_count_(sm_count) {
    use_card();
  }
  // No kernel may be unloaded while it runs.
  ~GpuDevice() override { cudaDeviceSynchronize(); }

  [[nodiscard]] DeviceKind kind() const override { return DeviceKind::kGpu; }
  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] int sm_count() const override { return sm_count_; }

  [[nodiscard]] size_t free_bytes() const override {
    size_t free = 0;
    size_t total = 0;
    check_cuda(cudaMemGetInfo(&free, &total), "asking for the free memory");
    return free;
  }

  Buffer allocate(size_t bytes) override {
    void* memory = nullptr;
    check_cuda(cudaMalloc(&memory, bytes),
               fmt::format("allocating {:.1f} MB on the {}", static_cast<double>(bytes) / kMegabyte,
                           name_));
    return {static_cast<std::byte*>(memory), cudaFree};
  }

  void upload(void* to, const void* from, size_t bytes) override {
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, gpu_stream()),
               "copying to the card");
    synchronize();
  }

  void download(void* to, const void* from, size_t bytes) override {
    synchronize();  // the copy would wait too, but without a time limit
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, gpu_stream()),
               "copying from the card");
    synchronize();
  }

  void fill(void* to, uint8_t byte, size_t bytes) override {
    check_cuda(cudaMemsetAsync(to, byte, bytes, gpu_stream()), "filling memory");
  }

  TensorMap tensor_map(const TensorMapSpec& spec) override {
    use_card();
    return encode_tensor_map(spec);
  }

  std::shared_ptr<const Kernel> compile(const KernelSource& source) override {
    return kernels_.get(kernel_key(source), [&] {
      use_card();
      return std::make_shared<const GpuKernel>(source, kCard);
    });
  }

  void launch(const Launch& launch) override { GpuKernel::of(launch).enqueue(launch); }

  void synchronize() override { wait_for_gpu("running on the card"); }

 private:
  std::string name_;
  int sm_count_;
  Memo<std::string, std::shared_ptr<const Kernel>> kernels_;
};

}  // namespace

std::optional<std::string> why_no_gpu() { return diagnose(probe_gpu()); }

std::unique_ptr<Device> open_gpu(int sm_limit) {
  const GpuProbe probe = probe_gpu();
  if (const auto reason = diagnose(probe)) throw InputError(*reason);
  return std::make_unique<GpuDevice>(
      probe.card, sm_limit > 0 ? std::min(sm_limit, probe.sm_count) : probe.sm_count);
}

}  // namespace stepgemm
