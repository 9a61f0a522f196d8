// The recipes that only the library has. They are no steps of the course, but each is chosen and
// planned like one.
#pragma once

#include "steps/step.h"

namespace stepgemm {

// Recipe::kRow in whole tiles of any layout, and with step 21's split of K.
extern const Step kRowScales;
extern const Step kRowScalesSplit;

extern const Step kBf16Gradient;

}  // namespace stepgemm
