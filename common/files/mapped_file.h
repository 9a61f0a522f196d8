// An input file, mapped into memory, so that only the parts that are used get read.
#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

namespace stepgemm {

// Throws InputError unless `path` is a file that can be read.
void require_readable(const std::filesystem::path& path);

class MappedFile {
 public:
  MappedFile() = default;
  // Throws InputError.
  explicit MappedFile(const std::filesystem::path& path);

  // Valid while any copy of this object lives.
  [[nodiscard]] std::string_view bytes() const { return {data_.get(), size_}; }

 private:
  std::shared_ptr<char> data_;
  size_t size_ = 0;
};

}  // namespace stepgemm
