// From the text of a PTX file to its declarations and statements.
#pragma once

#include <memory>
#include <string>

#include "common/emulator/from_ptx/syntax.h"

namespace emulator::from_ptx {

// `name` is for messages. Throws InputError.
std::unique_ptr<const File> parse(std::string text, std::string name);

}  // namespace emulator::from_ptx
