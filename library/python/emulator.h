// The native part of stepgemm.emulator. The Python part has checked all that it is given.
#pragma once

#include <nanobind/nanobind.h>

namespace stepgemm::python {

void define_emulator(nanobind::module_& module);

}  // namespace stepgemm::python
