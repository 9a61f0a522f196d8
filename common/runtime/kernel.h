// A kernel, from its source file to one launch of it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace stepgemm {

using Constants = std::map<std::string, int64_t>;

// The one constant that is no line of a kernel's file. Its value is a pattern of
// sass_tools/interleave.h, with which the compiled kernel is patched.
constexpr const char* kPatternConstant = "kPattern";

// Where one block of a traced kernel records its marks. See common/ptx/trace.cuh.
struct TraceTarget {
  void* buffer = nullptr;  // in device memory; null if the kernel is not traced
  int block = 0;
};

// A kernel is a source file plus values for its constants.
struct KernelSource {
  std::filesystem::path file;  // or a cubin in its place: see ready_cubin.h
  // Each replaces the value in the file's line `constexpr int NAME = VALUE;`.
  Constants constants = {};
  // Constant expressions, such as "kBlockM" or "sizeof(SharedStorage)", whose values the host reads
  // back from the compiled kernel. The launch then follows an edit of the file by itself.
  std::vector<std::string> exports = {};
  // The name of the `extern "C" __global__` function.
  std::string entry = "gemm";
  TraceTarget trace = {};
};

// A compiled kernel, loaded on one device.
class Kernel {
 public:
  virtual ~Kernel() = default;

  // The value of one of KernelSource::exports.
  [[nodiscard]] virtual int exported(const std::string& expression) const = 0;
  [[nodiscard]] virtual int parameter_count() const = 0;
};

// The bytes of one kernel parameter.
using Argument = std::vector<std::byte>;

template <typename... Values>
std::vector<Argument> arguments(const Values&... values) {
  const auto copy = [](std::span<const std::byte> bytes) {
    return Argument(bytes.begin(), bytes.end());
  };
  return {copy(std::as_bytes(std::span(&values, 1)))...};
}

// Grids, clusters and blocks have one dimension: only x has room for 2^31 - 1 blocks.
struct Launch {
  std::shared_ptr<const Kernel> kernel;
  int64_t blocks = 1;
  int cluster_blocks = 1;
  int threads = 1;
  int shared_bytes = 0;
  std::vector<Argument> arguments;
  // Dependent launch: the kernel may start while the one before it in the stream still runs, so it
  // must execute griddepcontrol.wait before it touches global memory.
  bool dependent = false;
  // The buffers that it may read before that wait, because no running kernel writes them: weights.
  // Any address in a buffer names all of it. The emulator holds the kernel to this list.
  std::vector<const void*> constant_inputs = {};
};

enum class Element : uint8_t { kE4m3, kBf16, kFp32 };

// A row-major matrix in device memory, and the boxes in which TMA copies it.
struct TensorMapSpec {
  const void* data = nullptr;
  Element element = Element::kE4m3;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t row_stride = 0;  // in elements
  int box_rows = 0;
  int box_columns = 0;
  int swizzle_bytes = 0;  // 0 for none, or 32, 64 or 128
};

constexpr int element_bytes(Element element) {
  return element == Element::kE4m3 ? 1 : element == Element::kBf16 ? 2 : 4;
}

// What a kernel receives as ptx::TensorMap.
struct alignas(64) TensorMap {
  std::array<std::byte, 128> opaque = {};
};

}  // namespace stepgemm
