// What stands in for this folder's CUDA files in a build without CUDA.
#include "bench/bench.h"
#include "bench/card.h"
#include "bench/layer/timing.h"
#include "bench/measure.h"
#include "common/errors.h"
#include "common/runtime/gpu_device.h"

namespace stepgemm {
namespace {

[[noreturn]] void refuse() { throw InputError(*why_no_gpu()); }

}  // namespace

void apply_benchmark_flags(const std::vector<std::string>& /*flags*/,
                           std::vector<Trial>& /*trials*/) {
  refuse();
}

void measure(Device& /*gpu*/, const std::vector<Trial>& /*trials*/, uint64_t /*seed*/,
             const TrialHandler& /*handle*/) {
  refuse();
}

void time_layers(
    Device& /*gpu*/, const std::vector<Trial>& /*trials*/, uint64_t /*seed*/,
    const std::function<void(const Trial&, const std::vector<LayerTime>&)>& /*record*/) {
  refuse();
}

void run_host_cost(const std::filesystem::path& /*out*/) { refuse(); }

CardFacts card_facts() { refuse(); }

std::vector<GpuFact> gpu_facts() { return {{"CUDA", "not in this build"}}; }

}  // namespace stepgemm
