#pragma once

#include <string>
#include <string_view>

namespace fovea {

/// SHA-256 (FIPS 180-4) as 64 hexadecimal digits.
std::string sha256_text(std::string_view bytes);

}  // namespace fovea
