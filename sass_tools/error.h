#pragma once

#include <stdexcept>

namespace sass {

// A cubin or a listing that cannot be used. The message names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace sass
