#include "bench/check/task.h"

#include "bench/check/verify.h"
#include "bench/layer/device_layer.h"
#include "bench/quantize/check.h"

namespace stepgemm {
namespace {

CheckResult run_gemm(Device& device, Contender contender, const Inputs& inputs,
                     const Attempt& attempt) {
  const Shape& shape = inputs.shape;
  const Recipe recipe = contender.step->recipe;
  Operands operands = inputs.a ? make_operands(shape, recipe, inputs.a->load(recipe, Side::kA),
                                               inputs.b->load(recipe, Side::kB))
                               : test_operands(shape, recipe, inputs.data, inputs.seed);
  operands.activation = inputs.activation;
  DeviceGemm buffers(device, operands);
  contender.source.trace = attempt.trace;
  const CheckResult check = verify(device, contender, operands, buffers, attempt.launches);
  if (attempt.outputs != nullptr) {
    attempt.outputs->push_back({"d", adds_to_d(recipe) ? "F32" : "BF16", stored_rows(shape),
                                shape.n, raw_bytes(buffers.download_output())});
  }
  return check;
}

}  // namespace

std::vector<Task> tasks_of(const Contender& contender, const Inputs& inputs) {
  if (contender.step->work == Work::kCast) return cast_tasks(contender, inputs);
  if (contender.step->work == Work::kLayer) return {layer_task(contender, inputs)};
  return {{.name = "",
           .plan = [=](Planner& device) { return contender.plan(device, inputs.shape); },
           .run =
               [=](Device& device, const Attempt& attempt) {
                 return run_gemm(device, contender, inputs, attempt);
               }}};
}

}  // namespace stepgemm
