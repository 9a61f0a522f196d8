// The host code that differs from one exported file to the next. The rest is in host/.
#pragma once

#include <string>

#include "bench/quantize/request.h"
#include "steps/step.h"

namespace stepgemm {

// The function launch(), which does what `plan` says. `kernel` is the text of the plan's source.
std::string launch_code(const Plan& plan, std::string_view kernel);

// The function main(), for host/gemm.cuh or for host/cast.cuh.
std::string main_code(const Step& step, const Shape& shape, uint64_t seed);
std::string main_code(const CastRequest& request, uint64_t seed);

}  // namespace stepgemm
