// Holds a patched cubin against its original, without a card.
#pragma once

#include <string_view>

namespace sass {

// Throws Error unless the two differ only in the yield and reuse bits of promotions' FFMAs, each
// changed FFMA is a valid instruction, and each new reuse flag is safe. Returns how many changed.
int check_patch(std::string_view original, std::string_view patched);

}  // namespace sass
