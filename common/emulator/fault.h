// Reports a broken rule, by throwing a KernelFault with the whole diagnosis as its message.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <string_view>

#include "common/emulator/machine.h"
#include "common/emulator/rules.h"

namespace emulator {

// Every fault passes through here, so this is where a debugger can stop at one.
[[noreturn, gnu::noinline]] void report_fault(const std::string& headline, const Rule& rule,
                                              std::string_view what);

// A fault that has no place in a kernel.
[[noreturn]] void fail(const Rule& rule, std::string_view what);
// A fault of the launch as a whole.
[[noreturn]] void fail(const Program& program, const Rule& rule, std::string_view what);
// A fault of `thread` where it is now.
[[noreturn]] void fail(const Thread& thread, const Rule& rule, std::string_view what);
// A fault of the thread that made `access`, where it did so.
[[noreturn]] void fail(const Cluster& cluster, const Access& access, const Rule& rule,
                       std::string_view what);

// For what works on a card, but is not promised to. The launch goes on.
void warn(const Thread& thread, const Rule& rule, const std::function<std::string()>& what);

// For what is nearly always a mistake in a step, but which working libraries also do. Unless the
// program is strict, it is only a warning.
void fail_if_strict(const Cluster& cluster, const Access& access, const Rule& rule,
                    const std::function<std::string()>& what);

// Pieces of `what`. Those that quote the kernel's source begin and end with a line break.

// "1 byte", "2 bytes"
std::string counted(int64_t count, std::string_view noun);
// What lies at this offset of shared memory: "shared.full[2]".
std::string name_at(const Cluster& cluster, uint32_t offset);
// Its blockIdx: "5", or "(1, 2)".
std::string name_of(const Cluster& cluster, const Block& block);
std::string name_of_swizzle(int bytes);
std::string_view name_of(Access::Kind kind);
std::string quote(const Cluster& cluster, Site site);
// "a TMA load by block 0, warp 8, lane 0:" and its source line.
std::string quote(const Cluster& cluster, const Access& access);
std::string quote(const Grid& grid, int64_t cluster, const Access& access);

}  // namespace emulator
