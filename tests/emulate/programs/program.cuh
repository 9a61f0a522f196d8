// What the programs here share. Each prints digests of its results, which an H100 has also printed.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

#ifndef BUG
#define BUG 0
#endif

#define CHECK(call)                                                 \
  do {                                                              \
    if (const int error = static_cast<int>(call)) {                 \
      std::fprintf(stderr, "line %d: error %d\n", __LINE__, error); \
      std::exit(1);                                                 \
    }                                                               \
  } while (false)

inline uint32_t random_bits() {
  static uint64_t state = 1;
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  return state >> 32;
}

// Zeroed, and in reach of both the host and the kernels.
template <typename T>
T* managed(size_t count) {
  T* data = nullptr;
  CHECK(cudaMallocManaged(&data, count * sizeof(T)));
  CHECK(cudaMemset(data, 0, count * sizeof(T)));
  CHECK(cudaDeviceSynchronize());
  return data;
}

// With $DUMP, the bytes themselves are also appended to that file, to find where two runs differ.
template <typename T>
void report(const std::string& name, const T* data, size_t count) {
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceSynchronize());
  uint64_t digest = 0xCBF29CE484222325;
  for (size_t i = 0; i < count * sizeof(T); ++i) {
    digest = (digest ^ reinterpret_cast<const uint8_t*>(data)[i]) * 0x100000001B3;
  }
  std::printf("%016llx %s\n", static_cast<unsigned long long>(digest), name.c_str());
  if (FILE* file =
          std::getenv("DUMP") == nullptr ? nullptr : std::fopen(std::getenv("DUMP"), "a")) {
    std::fprintf(file, "%zu %s\n", count * sizeof(T), name.c_str());
    std::fwrite(data, sizeof(T), count, file);
    std::fclose(file);
  }
}

__device__ inline uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}
