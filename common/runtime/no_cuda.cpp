// gpu_device.h and nvrtc_compiler.h in a build without CUDA.
#include "common/errors.h"
#include "common/runtime/gpu_device.h"
#include "common/runtime/nvrtc_compiler.h"

namespace stepgemm {
namespace {

constexpr const char* kReason =
    "this stepgemm was built without CUDA; ./run.sh and the installers build with it where there "
    "is an NVIDIA card";

}  // namespace

std::optional<std::string> why_no_gpu() { return kReason; }

std::unique_ptr<Device> open_gpu(int /*sm_limit*/) { throw InputError(kReason); }

bool have_nvrtc() { return false; }

std::string nvrtc_version() { return "none"; }

Cubin compile_cubin(const KernelSource& /*source*/) {
  throw InputError(
      "this stepgemm was built without CUDA, so it has no NVRTC; ./run.sh sass fetches it");
}

}  // namespace stepgemm
