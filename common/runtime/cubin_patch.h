// The pass between the compiler and the card: FFMA interleaving, as step 16 explains it.
#pragma once

#include <string>

namespace stepgemm {

// The cubin with the pattern of sass_tools/interleave.h. Goes through the disk cache, and checks
// the result against the original. Throws sass::Error.
std::string patch_cubin(const std::string& cubin, int pattern);

}  // namespace stepgemm
