// The caller's memory, as a card sees it.
#pragma once

#include <optional>

#include "common/runtime/driver.h"
#include "library/value_rules.h"

namespace stepgemm::library {

// Empty for host memory, and for an address that the driver does not know.
std::optional<int> card_holding(const void* address);

// A kernel that met an address beyond its reach would spoil the whole context. The thread must have
// a context on the card, here and below.
void require_reachable(const char* name, const void* address, int card, CUstream stream);

// Waits for the stream, which must not be capturing.
void copy_to_host(void* to, const Rows& from, CUstream stream);

}  // namespace stepgemm::library
