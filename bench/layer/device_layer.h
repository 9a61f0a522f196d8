// A gated layer's tensors on a device, and its checked launches.
#pragma once

#include <map>

#include "bench/check/task.h"
#include "common/numerics/layer_check.h"

namespace stepgemm {

// The inputs. Several plans can share them.
class DeviceLayer {
 public:
  DeviceLayer(Device& device, const LayerData& data);

  // Other buffers with the same contents. `copy` moves bytes within the device.
  [[nodiscard]] DeviceLayer clone(
      const std::function<void(void* to, const void* from, size_t bytes)>& copy) const;

  [[nodiscard]] Addresses addresses() const;

 private:
  struct Input {
    Slot slot;
    Buffer buffer;
    size_t bytes;
  };

  Device* device_;
  std::vector<Input> inputs_;
};

// A plan with a workspace and a result of its own. Each part of the workspace is a buffer, so the
// emulator sees an access that strays from one into the next.
class LayerRun {
 public:
  LayerRun(Device& device, const DeviceLayer& inputs, const LayerPlan& plan, const Shape& shape);

  // One for each of the plan's stages.
  [[nodiscard]] const std::vector<Launch>& launches() const { return launches_; }

  // Runs them all, from outputs that hold NaNs. Throws KernelFault.
  LayerResult run();

 private:
  template <typename Value>
  std::vector<Value> download(Slot slot) const;

  Device* device_;
  std::map<Slot, std::pair<Buffer, int64_t>> outputs_;
  std::vector<Launch> launches_;
};

// The one task of a step whose work is a layer.
Task layer_task(const Contender& contender, const Inputs& inputs);

}  // namespace stepgemm
