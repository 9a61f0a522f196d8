// The runtime in a shared library, which guest_test.cpp loads as Python would.
#include <exception>
#include <string>

#include "common/runtime/emulator_device.h"
#include "common/runtime/nvrtc_compiler.h"
#include "common/runtime/source.h"

namespace stepgemm {
namespace {

template <typename Action>
const char* error_of(const Action& action) {
  static thread_local std::string error;
  try {
    action();
    return "";
  } catch (const std::exception& caught) {
    error = caught.what();
    return error.c_str();
  }
}

}  // namespace

// Each of the first two returns its error, or "".
extern "C" {

// Runs one warp of a kernel that takes `int* values`.
const char* guest_run(const char* file, int* values, int count, double patience_seconds) {
  return error_of([&] {
    const auto device = open_emulator({.patience_seconds = patience_seconds});
    const Buffer borrowed = device->borrow(values, count * sizeof(int), Permission::kReadAndWrite);
    device->launch(
        {.kernel = device->compile({file}), .threads = 32, .arguments = arguments(values)});
  });
}

const char* guest_compile(const char* file) {
  return error_of([&] { compile_cubin({source_root() / file}); });
}

const char* guest_sources() { return source_root().c_str(); }

bool guest_has_nvrtc() { return have_nvrtc(); }
}

}  // namespace stepgemm
