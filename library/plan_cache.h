// The path of every call: find its plan, check its addresses, launch.
#pragma once

#include "library/call.h"

namespace stepgemm::library {

void run(const Call& call);

// All of that but the launch.
void check(const Call& call);

}  // namespace stepgemm::library
