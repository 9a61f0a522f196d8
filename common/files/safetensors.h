// The safetensors format: the length of a JSON header in 8 bytes, the header, and the raw data.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/files/mapped_file.h"

namespace stepgemm {

struct Tensor {
  std::string name;
  std::string dtype;
  std::vector<int64_t> shape;
  // Inside the mapping of its TensorFile. It need not be aligned.
  std::string_view bytes;

  // "'lm_head.weight' (BF16 [1024, 512])", for messages.
  [[nodiscard]] std::string description() const;
  // Throws InputError unless the type is F32, F16, BF16 or F8_E4M3, and the size fits the shape.
  void require_floats() const;
  // Elements from `first` on, in row-major order. Call require_floats first.
  void read(int64_t first, std::span<float> values) const;
};

class TensorFile {
 public:
  // Reads the header alone. Throws InputError if the file is missing, truncated or of another kind.
  explicit TensorFile(const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const std::map<std::string, Tensor>& tensors() const { return tensors_; }
  // Throws InputError that names some of the tensors that the file does hold.
  [[nodiscard]] const Tensor& at(const std::string& name) const;

 private:
  std::filesystem::path path_;
  MappedFile file_;
  std::map<std::string, Tensor> tensors_;
};

// Writes a file that holds one matrix, atomically. `values` are its 16-bit words.
void write_tensor(const std::filesystem::path& path, const std::string& name,
                  const std::string& dtype, int64_t rows, int64_t columns,
                  std::span<const uint16_t> values);

}  // namespace stepgemm
