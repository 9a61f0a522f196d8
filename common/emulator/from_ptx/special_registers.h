// The special registers that stay the same while a thread runs, such as %tid.x.
#pragma once

#include <string_view>

#include "common/emulator/from_ptx/routine.h"

namespace emulator::from_ptx {

// Empty for any other name.
Routine::Value special_register(std::string_view name);

}  // namespace emulator::from_ptx
