// The safetensors format: the length of a JSON header in 8 bytes, the header, and the raw data.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/files/mapped_file.h"

namespace stepgemm {

struct StoredTensor {
  std::string name;
  std::string dtype;
  std::vector<int64_t> shape;
  MappedFile file;
  std::string_view bytes;  // inside `file`, and perhaps not aligned

  // "'lm_head.weight' (BF16 [1024, 512])", for messages.
  [[nodiscard]] std::string description() const;
  // Throws InputError unless the type is a float's that we know, and the size fits the shape.
  void require_floats() const;

  // Call require_floats before these.
  [[nodiscard]] int64_t size() const;
  // Every `stride`th element from `first` on, in row-major order.
  void read(int64_t first, int64_t stride, std::span<float> values) const;
  // What the index selects in the first dimension.
  [[nodiscard]] StoredTensor operator[](int64_t index) const;
};

// Reads the header alone. Throws InputError if the file is missing, truncated or of another kind.
std::vector<StoredTensor> read_tensors(const std::filesystem::path& path);

// A row-major matrix that is to be written.
struct OutputMatrix {
  std::string name;
  std::string dtype;
  int64_t rows = 0;
  int64_t columns = 0;
  std::string bytes;
};

template <typename Value>
std::string raw_bytes(const std::vector<Value>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

// Whole or not at all. Throws InputError.
void write_tensors(const std::filesystem::path& path, std::span<const OutputMatrix> matrices);

}  // namespace stepgemm
