// The two ways in which stepgemm fails, one for each non-zero exit code.
#pragma once

#include <stdexcept>

namespace stepgemm {

// Bad input or a missing requirement: exit code 2. The message names the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A kernel broke a rule of the hardware while it was launched or ran: exit code 1.
class KernelFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace stepgemm
