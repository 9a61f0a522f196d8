#include "library/ptx_kernel.h"

#include <fmt/ranges.h>

#include <stdexcept>

#include "common/emulator/from_ptx/module.h"
#include "common/errors.h"

namespace stepgemm::library {

PtxKernel::PtxKernel(std::string ptx, std::string file_name, const std::string& name,
                     std::vector<std::string> library_folders) try {
  const auto module = std::make_shared<const emulator::from_ptx::Module>(
      std::move(ptx), std::move(file_name), std::move(library_folders));
  const std::vector<std::string> names = module->kernel_names();
  if (names.empty()) throw InputError(fmt::format("{} has no kernel", module->file().name));
  if (name.empty() && names.size() > 1) {
    throw InputError(
        fmt::format("{} has several kernels, so name one of {}", module->file().name, names));
  }
  kernel_ = {module, &module->kernel(name.empty() ? names.front() : name)};
} catch (const InputError& error) {
  throw std::invalid_argument(error.what());
}

std::vector<std::pair<std::string, int>> PtxKernel::parameters() const {
  std::vector<std::pair<std::string, int>> all;
  for (const emulator::from_ptx::Variable* parameter : kernel_->function().parameters) {
    const emulator::from_ptx::Type& type = parameter->type;
    const auto bytes = static_cast<int>(parameter->bytes);
    const bool is_float = type == emulator::from_ptx::kF32 || type.is_double();
    const bool is_number = bytes == type.bytes() && (is_float || type.kind != type.kFloat);
    all.emplace_back(!is_number ? "bytes" : is_float ? "float" : "integer", bytes);
  }
  return all;
}

void PtxKernel::launch(emulator::Launch launch, std::vector<emulator::GlobalBuffer> buffers,
                       const emulator::Options& options) const try {
  std::ranges::stable_partition(buffers, &emulator::GlobalBuffer::is_writable);
  std::ranges::copy(kernel_->module.global_variables(), std::back_inserter(buffers));
  kernel_->launch(std::move(launch), buffers, options);
} catch (const InputError& error) {
  throw std::invalid_argument(error.what());
}

TensorMap emulated_tensor_map(const emulator::Tensor& tensor) {
  if (const std::string what = tensor.objection(); !what.empty()) throw std::invalid_argument(what);
  return emulator::encode_tensor_map(tensor);
}

}  // namespace stepgemm::library
