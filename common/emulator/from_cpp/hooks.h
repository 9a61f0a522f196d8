// Connects a kernel to the emulator that loads it, without the loader's search for symbols. That
// search would miss a library that Python has loaded, and could find another copy of the emulator,
// or the real sanitizer of a host. So the kernel defines each function that it needs by itself, as
// a jump through a table, and the emulator fills in the table.
#pragma once

#include <string>

namespace emulator {

constexpr const char* kHookTable = "stepgemm_hooks";

// The functions and the table, to append to a kernel's text.
std::string hook_definitions();

void fill_hook_table(void* table);

}  // namespace emulator
