// The disk cache of compiled kernels: cubins for the GPU, and shared objects for the emulator.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace stepgemm {

// $STEPGEMM_CACHE, else $XDG_CACHE_HOME/stepgemm, else ~/.cache/stepgemm.
std::filesystem::path cache_folder();

// The cached file for `key`, which must hold all that the file depends on: sources, headers,
// options and the compiler's version. On a miss, `build` writes it to the path that it is given.
std::filesystem::path cached_file(std::string_view key, std::string_view extension,
                                  const std::function<void(const std::filesystem::path&)>& build);

}  // namespace stepgemm
