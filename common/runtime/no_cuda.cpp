// gpu_device.h in a build without CUDA.
#include "common/errors.h"
#include "common/runtime/gpu_device.h"

namespace stepgemm {
namespace {

constexpr const char* kReason =
    "this stepgemm was built without CUDA; ./run.sh builds with it where there is an NVIDIA card";

}  // namespace

std::optional<std::string> why_no_gpu() { return kReason; }

std::unique_ptr<Device> open_gpu(int /*sm_limit*/) { throw InputError(kReason); }

}  // namespace stepgemm
