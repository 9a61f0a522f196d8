// A loop that uses all cores.
#pragma once

#include <cstdint>
#include <functional>

namespace stepgemm {

// Calls `body` for 0 to count - 1, in no fixed order. Rethrows the first exception that it throws.
void parallel_for(int64_t count, const std::function<void(int64_t)>& body);

}  // namespace stepgemm
