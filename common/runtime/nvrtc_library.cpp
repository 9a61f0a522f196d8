#include "common/runtime/nvrtc_library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>

#include "common/errors.h"

namespace stepgemm {

void* find_nvrtc_function(const char* name, void* linked) {
  const char* const path = std::getenv("STEPGEMM_NVRTC");
  if (path == nullptr || *path == '\0') return linked;
  void* const library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) {
    throw InputError(fmt::format("STEPGEMM_NVRTC names no NVRTC library: {}", dlerror()));
  }
  return function;
}

}  // namespace stepgemm
