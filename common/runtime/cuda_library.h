// One of CUDA's shared libraries, loaded when it is needed. See docs/use/cache.md.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace stepgemm {

// It stays loaded until the process ends.
class CudaLibrary {
 public:
  // `name` is "nvrtc" for libnvrtc.so.13, and pip's `package` holds it. Throws InputError.
  static CudaLibrary find(std::string_view name, std::string_view package);
  // Throws InputError with `complaint` and the loader's reason.
  static CudaLibrary open(const std::filesystem::path& file, std::string_view complaint);

  // Throws InputError if there is none of that name.
  [[nodiscard]] void* function(const char* name) const;
  [[nodiscard]] std::filesystem::path file() const;

 private:
  explicit CudaLibrary(void* handle) : handle_(handle) {}

  void* handle_;
};

}  // namespace stepgemm

// The function `name` of a CudaLibrary, with the type that its header declares.
#define CUDA_FUNCTION(library, name)                                                          \
  ([] {                                                                                       \
    static const auto found = reinterpret_cast<decltype(&(name))>((library).function(#name)); \
    return found;                                                                             \
  }())
