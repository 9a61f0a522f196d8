#include "bench/layer/device_layer.h"

namespace stepgemm {

DeviceLayer::DeviceLayer(Device& device, const LayerData& data) : device_(&device) {
  const auto upload = [&](Slot slot, const auto& values) {
    const size_t bytes = std::span(values).size_bytes();
    if (bytes == 0) return;
    void* const to = inputs_.emplace_back(Input{slot, device.allocate(bytes), bytes}).buffer.get();
    device.upload(to, values.data(), bytes);
    device.confine(to, bytes, Permission::kRead);
  };
  upload(kA, data.x);
  upload(kB, data.weights->w13.values);
  upload(kBScales, data.weights->w13.scales);
  upload(kSecondB, data.weights->w2.values);
  upload(kSecondBScales, data.weights->w2.scales);
  upload(kRowGroups, data.ids);
  upload(kRouteWeights, data.route_weights);
}

DeviceLayer DeviceLayer::clone(
    const std::function<void(void* to, const void* from, size_t bytes)>& copy) const {
  DeviceLayer other = *this;
  for (Input& input : other.inputs_) {
    const Buffer original = std::exchange(input.buffer, device_->allocate(input.bytes));
    copy(input.buffer.get(), original.get(), input.bytes);
  }
  return other;
}

Addresses DeviceLayer::addresses() const {
  Addresses all = {};
  for (const Input& input : inputs_) all[input.slot] = input.buffer.get();
  return all;
}

LayerRun::LayerRun(Device& device, const DeviceLayer& inputs, const LayerPlan& plan,
                   const Shape& shape)
    : device_(&device) {
  Workspace all = plan.workspace;
  all.add(kD, shape.m * shape.k * element_bytes(Element::kBf16));
  Addresses addresses = inputs.addresses();
  for (const Workspace::Part& part : all.parts) {
    outputs_[part.slot] = {device.allocate(part.bytes), part.bytes};
    addresses[part.slot] = outputs_[part.slot].first.get();
  }
  for (const LayerPlan::Stage& stage : plan.stages) {
    launches_.push_back(Binder(device, stage.plan).launch(addresses));
  }
}

template <typename Value>
std::vector<Value> LayerRun::download(Slot slot) const {
  if (!outputs_.contains(slot)) return {};
  const auto& [buffer, bytes] = outputs_.at(slot);
  std::vector<Value> values(bytes / sizeof(Value));
  device_->download(values.data(), buffer.get(), bytes);
  return values;
}

LayerResult LayerRun::run() {
  for (const auto& [slot, output] : outputs_) {
    device_->fill(output.first.get(), static_cast<uint8_t>(kUnwritten), output.second);
  }
  for (const Launch& launch : launches_) device_->launch(launch);
  device_->synchronize();
  return {download<int32_t>(kPlaces), download<uint8_t>(kHidden), download<float>(kHiddenScales),
          download<uint16_t>(kD)};
}

Task layer_task(const Contender& contender, const Inputs& inputs) {
  const Shape shape = inputs.shape;
  if (inputs.a || inputs.activation != Activation::kNone) {
    throw InputError(contender.step->folder_name() +
                     " runs a whole layer on test data, and takes no --a, --b or --activation");
  }
  const auto own_plan = [=](Planner& device) {
    const LayerPlan plan = contender.plan_layer(device, shape);
    return plan.stages[plan.own].plan;
  };
  const auto run = [=](Device& device, const Attempt& attempt) {
    Contender traced = contender;
    traced.source.trace = attempt.trace;
    const LayerPlan plan = traced.plan_layer(device, shape);
    const LayerData data = test_layer(shape, inputs.data, inputs.seed);
    const DeviceLayer buffers(device, data);
    LayerRun layer(device, buffers, plan, shape);
    LayerResult result;
    for (int i = 0; i < attempt.launches; ++i) result = layer.run();
    // The emulator's counters are those of its last launch.
    if (attempt.is_counted) device.launch(layer.launches()[plan.own]);
    if (attempt.outputs != nullptr) {
      attempt.outputs->push_back({"d", "BF16", shape.m, shape.k, raw_bytes(result.out)});
    }
    return check_layer(data, result);
  };
  return {"", own_plan, run};
}

}  // namespace stepgemm
