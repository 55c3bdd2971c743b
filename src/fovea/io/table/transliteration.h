#pragma once

#include <string>
#include <string_view>

namespace fovea {

/// Spelt in ASCII's letters, as far as there are rules for its script.
std::string transliterated(std::string_view text);

}  // namespace fovea
