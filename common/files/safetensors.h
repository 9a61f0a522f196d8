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

// Writes a file that holds one matrix, atomically. `values` are its 16-bit words.
void write_tensor(const std::filesystem::path& path, const std::string& name,
                  const std::string& dtype, int64_t rows, int64_t columns,
                  std::span<const uint16_t> values);

}  // namespace stepgemm
