// Every load and store that a kernel makes through a pointer arrives here. The kernel is compiled
// with -fsanitize=thread, which puts a call before each, and linked without the sanitizer's
// library, so that hooks.cpp can send the calls here.
#pragma once

#include <cstddef>
#include <cstdint>

namespace emulator {

// What a kernel calls before a load or a store: on_read4, for one.
#define FOR_EACH_ACCESS_SIZE(X) X(1) X(2) X(4) X(8) X(16)
#define DECLARE_HOOKS(bytes)                         \
  void on_read##bytes(const void* address);          \
  void on_write##bytes(const void* address);         \
  void on_volatile_read##bytes(const void* address); \
  void on_volatile_write##bytes(const void* address);
FOR_EACH_ACCESS_SIZE(DECLARE_HOOKS)
void on_read_range(const void* address, size_t bytes);
void on_write_range(const void* address, size_t bytes);

// In place of memmove and memset, whose accesses the compiler does not announce.
void* checked_move(void* to, const void* from, size_t bytes);
void* checked_set(void* to, int byte, size_t bytes);

// What it calls when an index is outside its array.
void on_bad_index(const void* data, uintptr_t index);

}  // namespace emulator
