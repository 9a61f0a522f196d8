#include "common/runtime/cubin_patch.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/runtime/cache.h"
#include "common/runtime/files.h"
#include "sass_tools/cubin.h"
#include "sass_tools/interleave.h"
#include "sass_tools/patch_check.h"

namespace stepgemm {

std::string patch_cubin(const std::string& cubin, int pattern) {
  if (pattern == sass::kAsCompiled) return cubin;
  const auto promotes = [](const sass::Function& function) {
    return !sass::promotion_runs(function.code).empty();
  };
  if (const sass::Cubin original(cubin); std::ranges::none_of(original.functions(), promotes)) {
    throw sass::Error("there is no promotion to patch: no FFMA follows a wgmma");
  }
  const std::string key = fmt::format("interleave {} {}\n{}", sass::kPatchVersion, pattern, cubin);
  const auto cached = try_read_file(cached_file(key, ".cubin", [&](const auto& path) {
    // The cache turns to a temporary folder if it finds no file.
    try_write_file(path, sass::interleave(cubin, pattern));
  }));
  std::string patched = cached ? *cached : sass::interleave(cubin, pattern);
  sass::check_patch(cubin, patched);
  return patched;
}

}  // namespace stepgemm
