// Kernel sources as a compiler sees them. NVRTC and the emulator's host compiler share this.
#pragma once

#include <filesystem>
#include <string>

#include "common/runtime/kernel.h"

namespace stepgemm {

// The folder that holds steps/ and common/, which is the include path of every kernel:
// $STEPGEMM_ROOT, else the nearest such folder or share/stepgemm above the program or library that
// holds this code, else where it was built from.
const std::filesystem::path& source_root();

// The kernel's file with its constants replaced.
// Throws InputError if the file cannot be read or lacks one of the constants.
std::string with_constants(const KernelSource& source);

// That text, behind a #line directive that keeps its name and line numbers, and then the array
// `extern "C" __device__ const int stepgemm_exports[]`: the values of its exports, and a closing 0.
std::string translation_unit(const KernelSource& source);

// The value of kPatternConstant, or else that for no patch. Throws InputError if it is no pattern.
int pattern_of(const KernelSource& source);

// Equal for two sources of the same kernel in one process. Throws InputError as those above do.
std::string kernel_key(const KernelSource& source);

// A translation unit without the place where its sources are installed, for a cache key that holds
// for a copy elsewhere too. A checkout's place stays, as warnings and profiles should name its
// files.
std::string without_installation(std::string unit);

// The text of every header that `text` includes in quotes, directly or not, for a cache key.
// A header is sought beside the file that includes it, and then in source_root().
std::string included_text(const std::string& text, const std::filesystem::path& folder);

// As much of a compiler's messages as anybody reads.
std::string first_lines(const std::string& messages);

}  // namespace stepgemm
