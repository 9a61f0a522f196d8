// The rules for what a group table holds, and for the padding of groups along K. A kernel cannot
// report a broken one, so the host has to read these values.
#pragma once

#include <cstddef>
#include <functional>

#include "library/call.h"

namespace stepgemm::library {

// `count` runs of `bytes` each, which begin `pitch` bytes apart.
struct Rows {
  const std::byte* first = nullptr;
  size_t count = 0;
  size_t bytes = 0;
  size_t pitch = 0;
};

// Copies them into host memory, without their gaps.
using Fetch = std::function<void(void* to, const Rows& from)>;

// Whether the options or $STEPGEMM_CHECK_VALUES want it on a card, where it has to wait.
bool asks_to_check_values(const Options& options);

// The call has a group table, and has passed all other checks. Throws std::invalid_argument, which
// names the row or the group.
void require_values(const Call& call, const Fetch& fetch);

}  // namespace stepgemm::library
