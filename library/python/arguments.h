// Turns PyTorch's tensors into the library's views of them, with no header or library of PyTorch.
#pragma once

#include <dlpack/dlpack.h>
#include <nanobind/nanobind.h>

#include <memory>
#include <string_view>
#include <vector>

#include "library/python/layouts.h"
#include "stepgemm.h"

namespace stepgemm::python {

// `dtype` is PyTorch's name for it, such as "bfloat16". `owner` is for the message of a TypeError.
Type type_named(std::string_view dtype, const char* owner);

// For tensors of any dtype that PyTorch reads or writes in a call, and the library never sees. One
// that no call can take is for the call to refuse.
void require_apart(nanobind::handle output, const char* output_name, nanobind::handle other,
                   const char* other_name);

// The tensors of one call, which must all be on one device. Each `name` is for messages.
class Arguments {
 public:
  // The tensor itself if the library can read it where it lies, and otherwise a copy.
  Tensor input(nanobind::handle object, const char* name, const Layout& layout);
  // None becomes an absent tensor.
  Tensor optional_input(nanobind::handle object, const char* name, const Layout& layout);
  // Outputs come after all inputs.
  Tensor output(nanobind::handle object, const char* name);

  // The tensors' device, and PyTorch's current stream on it.
  [[nodiscard]] Options options() const;

  // Memory from PyTorch's allocator on that device, which may be let go as soon as the kernels that
  // use it are in the stream. Null if there is none, or no quick way to ask for it.
  [[nodiscard]] std::shared_ptr<void> scratch(int64_t floats) const;

 private:
  struct Copy {
    nanobind::object owner;
    Tensor original;
    const char* name;
  };

  Tensor read(nanobind::handle object, const char* name, bool may_be_int64 = false);

  std::vector<Copy> copies_;
  const char* first_name_ = nullptr;
  int device_ = kEmulator;
  const DLPackExchangeAPI* exchange_ = nullptr;
};

}  // namespace stepgemm::python
