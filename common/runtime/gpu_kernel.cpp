#include "common/runtime/gpu_kernel.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <utility>
#include <vector>

#include "common/errors.h"

namespace stepgemm {
namespace {

std::string describe(const Launch& launch) {
  return fmt::format(
      "launching {} blocks of {} threads, in clusters of {}, with {} bytes of shared memory",
      launch.blocks, launch.threads, launch.cluster_blocks, launch.shared_bytes);
}

using Attributes = std::array<CUlaunchAttribute, 2>;

// Returns how many it has set.
unsigned set_attributes(Attributes& attributes, const Launch& launch) {
  unsigned count = 0;
  if (launch.cluster_blocks != 1) {
    CUlaunchAttribute& cluster = attributes[count++];
    cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    cluster.value.clusterDim = {static_cast<unsigned>(launch.cluster_blocks), 1, 1};
  }
  // Stream capture turns this one into a programmatic edge of the graph.
  if (launch.dependent) {
    CUlaunchAttribute& dependent = attributes[count++];
    dependent.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    dependent.value.programmaticStreamSerializationAllowed = 1;
  }
  return count;
}

}  // namespace

GpuKernel::GpuKernel(const KernelSource& source, int card)
    : CubinKernel(source), settings_(source.constants), card_(card) {
  if (!cubin().warnings.empty()) {
    fmt::print(stderr, "warning: compiling {} with {}:\n{}\n", source.file.string(),
               source.constants, cubin().warnings);
  }
  // CUDA loads lazily, and may read the cubin as late as the first launch.
  CUlibrary library = nullptr;
  check_driver(DRIVER_FUNCTION(cuLibraryLoadData)(&library, cubin().bytes.data(), nullptr, nullptr,
                                                  0, nullptr, nullptr, 0),
               "loading " + source.file.string());
  library_.reset(library, DRIVER_FUNCTION(cuLibraryUnload));
  check_driver(DRIVER_FUNCTION(cuLibraryGetKernel)(&kernel_, library, source.entry.c_str()),
               "looking for the kernel " + source.entry);
}

const GpuKernel& GpuKernel::of(const Launch& launch) {
  const auto* kernel = dynamic_cast<const GpuKernel*>(launch.kernel.get());
  if (kernel == nullptr)
    throw KernelFault("the launch has no kernel that was compiled for the GPU");
  return *kernel;
}

int GpuKernel::registers() const {
  int count = 0;
  check_driver(
      DRIVER_FUNCTION(cuKernelGetAttribute)(&count, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel_, card_),
      "asking for a kernel's registers");
  return count;
}

void GpuKernel::enqueue(const Launch& launch) const {
  check_arguments(cubin(), launch.arguments);
  std::vector<void*> pointers;
  pointers.reserve(launch.arguments.size());
  for (const Argument& argument : launch.arguments) {
    pointers.push_back(const_cast<std::byte*>(argument.data()));  // CUDA only reads them
  }
  enqueue(launch, pointers.data(), gpu_stream());
}

void GpuKernel::enqueue(const Launch& launch, void** arguments, cudaStream_t stream) const {
  if (!std::in_range<int>(launch.blocks)) {
    throw KernelFault("too many blocks while " + describe(launch));
  }
  // A kernel gets more than 48 KiB of shared memory only if it asks beforehand.
  if (launch.shared_bytes > allowed_shared_bytes_) {
    check_driver(
        DRIVER_FUNCTION(cuKernelSetAttribute)(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                              launch.shared_bytes, kernel_, card_),
        describe(launch));
    allowed_shared_bytes_ = launch.shared_bytes;
  }

  Attributes attributes = {};
  const CUlaunchConfig config = {.gridDimX = static_cast<unsigned>(launch.blocks),
                                 .gridDimY = 1,
                                 .gridDimZ = 1,
                                 .blockDimX = static_cast<unsigned>(launch.threads),
                                 .blockDimY = 1,
                                 .blockDimZ = 1,
                                 .sharedMemBytes = static_cast<unsigned>(launch.shared_bytes),
                                 .hStream = stream,
                                 .attrs = attributes.data(),
                                 .numAttrs = set_attributes(attributes, launch)};
  const CUresult result = DRIVER_FUNCTION(cuLaunchKernelEx)(
      &config, reinterpret_cast<CUfunction>(kernel_), arguments, nullptr);
  if (result != CUDA_SUCCESS) check_driver(result, describe(launch));
}

}  // namespace stepgemm
