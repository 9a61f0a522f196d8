// A Hopper card as a Device. This header needs no CUDA, and a build without CUDA has it too.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/runtime/device.h"

namespace stepgemm {

// Why no kernel can run on a GPU here, and what to do about it. Empty if one can.
std::optional<std::string> why_no_gpu();

// Throws InputError with why_no_gpu(). `sm_limit` caps sm_count(); 0 means all of the card's.
std::unique_ptr<Device> open_gpu(int sm_limit = 0);

}  // namespace stepgemm
