// The Python package's way to the emulator inside the library. A second copy would fight with that
// one over the process's signals. This header is not installed, and promises nothing.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "common/emulator/launch.h"
#include "common/emulator/tensor_map.h"

namespace emulator::from_ptx {
class Kernel;
}

namespace stepgemm::library {

// As in stepgemm.h, bad input throws std::invalid_argument, and a fault std::runtime_error.
class PtxKernel {
 public:
  // An empty `name` means the only kernel. The rest is as for emulator::from_ptx::Module.
  [[gnu::visibility("default")]] PtxKernel(std::string ptx, std::string file_name,
                                           const std::string& name,
                                           std::vector<std::string> library_folders);

  // The kind of each, "integer", "float" or "bytes", and its size. Untyped bits count as an
  // integer.
  [[nodiscard, gnu::visibility("default")]] std::vector<std::pair<std::string, int>> parameters()
      const;

  [[gnu::visibility("default")]] void launch(emulator::Launch launch,
                                             std::vector<emulator::GlobalBuffer> buffers,
                                             const emulator::Options& options) const;

 private:
  std::shared_ptr<const emulator::from_ptx::Kernel> kernel_;  // and with it, its module
};

[[gnu::visibility("default")]] TensorMap emulated_tensor_map(const emulator::Tensor& tensor);

}  // namespace stepgemm::library
