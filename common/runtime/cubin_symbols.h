// Reads a cubin's global symbols. A cubin is an ELF file, so this needs no card.
#pragma once

#include <string_view>
#include <vector>

namespace stepgemm {

bool has_symbol(std::string_view cubin, std::string_view name);

// The initial value of a __device__ array of ints. Throws InputError if the cubin has none.
std::vector<int> read_ints(std::string_view cubin, std::string_view name);

}  // namespace stepgemm
