// NVRTC's functions: those of the library that the program is linked with, or, to try another
// version of the compiler, those of the library that $STEPGEMM_NVRTC names.
#pragma once

#include <nvrtc.h>

namespace stepgemm {

// `linked`, or the other library's function of that name. Throws InputError.
void* find_nvrtc_function(const char* name, void* linked);

}  // namespace stepgemm

// NVRTC(Version) stands for nvrtcVersion.
#define NVRTC(name)                         \
  reinterpret_cast<decltype(&nvrtc##name)>( \
      find_nvrtc_function("nvrtc" #name, reinterpret_cast<void*>(nvrtc##name)))
