// A kernel's printf. As on a card, the text appears when the launch ends.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "common/emulator/machine.h"

namespace emulator {

enum class PrintedType : uint8_t { kInt, kLong, kDouble };

// `next` gives the bits of the next argument. Returns the number of arguments, as CUDA's does.
int print(Thread& thread, const char* format, const std::function<uint64_t(PrintedType)>& next);

// The string that a kernel points to, which must be one.
std::string read_string(const Thread& thread, const void* address);

// Of a kernel that never ended, only the first lines are shown.
void show_printed(const Grid& grid);

}  // namespace emulator
