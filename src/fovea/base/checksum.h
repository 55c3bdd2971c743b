#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "fovea/base/files.h"

namespace fovea {

/// XXH3, 64 bits: finds damage and change, not forgery. Chain parts through `seed`.
std::uint64_t checksum(std::string_view bytes, std::uint64_t seed = 0);
std::uint64_t file_checksum(const Path& path);
/// Sixteen hexadecimal digits.
std::string checksum_text(std::uint64_t value);

}  // namespace fovea
