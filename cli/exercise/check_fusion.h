// Checks a GEMM whose epilogue applies a function of the learner's choice.
#pragma once

#include <string>

#include "bench/contender.h"

namespace stepgemm::exercise {

// Runs the contender on `device`. Its function comes from reference.cu, beside its file. Returns
// whole lines that say what is wrong, or nothing.
std::string check_fusion(Device& device, const Contender& contender, const Shape& shape);

}  // namespace stepgemm::exercise
