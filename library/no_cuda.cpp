// The cards, in a build without CUDA.
#include <stdexcept>

#include "library/backend.h"

namespace stepgemm::library {

Backend* find_card_backend(int /*device*/) { return nullptr; }

Backend& card_backend(int /*device*/, const void* /*data*/) {
  throw std::runtime_error(
      "this stepgemm was built without CUDA, so it has only the emulator: install it again where "
      "there is a CUDA 13 toolkit");
}

}  // namespace stepgemm::library
