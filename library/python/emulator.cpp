#include "library/python/emulator.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <stdexcept>

#include "library/ptx_kernel.h"

namespace nb = nanobind;

namespace stepgemm::python {
namespace {

using emulator::Place;
using library::PtxKernel;
// The fields of a GlobalBuffer, in its order.
using BufferFields =
    std::tuple<uintptr_t, size_t, bool, std::string, std::vector<std::pair<size_t, size_t>>>;

// A message may quote a source that is not in UTF-8. PyErr_Format replaces such bytes.
[[noreturn]] void raise_as(PyObject* type, const std::exception& error) {
  PyErr_Format(type, "%s", error.what());
  throw nb::python_error();
}

void launch(const PtxKernel& kernel, Place grid, Place cluster, Place block, int shared_bytes,
            bool is_cooperative, bool has_copies, const std::vector<nb::bytes>& arguments,
            const std::vector<BufferFields>& fields, uint64_t schedule, int sm_count,
            double patience_seconds) try {
  emulator::Launch launch = {.geometry = {{grid}, {cluster}, {block}},
                             .shared_bytes = shared_bytes,
                             .arguments = {},
                             .most_cluster_blocks = emulator::kMaxOptInClusterBlocks,
                             .is_cooperative = is_cooperative,
                             .has_copies = has_copies};
  for (const nb::bytes& argument : arguments) {
    const auto* first = static_cast<const std::byte*>(argument.data());
    launch.arguments.emplace_back(first, first + argument.size());
  }
  std::vector<emulator::GlobalBuffer> buffers;
  for (const auto& [begin, size, is_writable, name, strides] : fields) {
    buffers.push_back({{begin, size}, is_writable, name});
    for (const auto& [bytes, used] : strides) buffers.back().strides.push_back({bytes, used});
  }
  const auto let_ctrl_c_stop_it = [] {
    const nb::gil_scoped_acquire acquired;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  };

  const nb::gil_scoped_release released;
  kernel.launch(std::move(launch), std::move(buffers),
                {.sm_count = sm_count,
                 .schedule = schedule,
                 .patience_seconds = patience_seconds,
                 .while_waiting = let_ctrl_c_stop_it});
} catch (const std::invalid_argument& error) {
  raise_as(PyExc_ValueError, error);
} catch (const std::runtime_error& error) {
  raise_as(PyExc_RuntimeError, error);
}

nb::bytes tensor_map(uintptr_t address, uint8_t element, const std::vector<uint64_t>& sizes,
                     const std::vector<uint64_t>& strides, const std::vector<uint16_t>& box,
                     uint8_t swizzle, bool fills_nan) {
  emulator::Tensor tensor = {.data = reinterpret_cast<const void*>(address),
                             .dimensions = static_cast<uint8_t>(sizes.size()),
                             .element = emulator::TensorElement{element},
                             .swizzle = swizzle,
                             .fills_nan = fills_nan};
  const auto copy = [](const auto& from, auto& to) {
    std::copy_n(from.begin(), std::min(from.size(), to.size()), to.begin());
  };
  copy(sizes, tensor.sizes);
  copy(strides, tensor.strides);
  copy(box, tensor.box);
  const TensorMap map = library::emulated_tensor_map(tensor);
  return nb::bytes(&map, sizeof(map));
}

}  // namespace

void define_emulator(nb::module_& module) {
  nb::class_<PtxKernel>(module, "PtxKernel")
      .def("__init__",
           [](PtxKernel* self, const nb::bytes& ptx, std::string file_name, const std::string& name,
              std::vector<std::string> library_folders) {
             new (self) PtxKernel({ptx.c_str(), ptx.size()}, std::move(file_name), name,
                                  std::move(library_folders));
           })
      .def("parameters", &PtxKernel::parameters)
      .def("launch", launch);
  module.def("tensor_map", tensor_map);
}

}  // namespace stepgemm::python
