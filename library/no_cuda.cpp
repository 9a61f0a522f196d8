// The cards, in a build without CUDA.
#include <stdexcept>

#include "library/backend.h"

namespace stepgemm::library {

Target find_card_target(const Options& /*options*/) { return {}; }

Target card_target(const Options& /*options*/, const void* /*data*/) {
  throw std::runtime_error(
      "this stepgemm was built without CUDA, so it has only the emulator: install it again where "
      "there is a CUDA 13 toolkit");
}

}  // namespace stepgemm::library
