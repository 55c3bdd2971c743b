#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace fovea {

/// In bytes, on the usual file systems.
inline constexpr std::size_t kLongestFileName = 255;

/// `text` in at most `bytes`. If it is cut, it ends in a checksum of the whole, so that two texts
/// do not become one.
std::string shortened_name(std::string_view text, std::size_t bytes);

/// `stem` and `ending`, with the stem shortened if together they are too long for a file.
std::string fitting_file_name(std::string_view stem, std::string_view ending);

/// Whether only digits stand between `start` and `ending`: "epoch-3.pt", not "epoch-3 (copy).pt".
bool is_numbered_name(std::string_view name, std::string_view start, std::string_view ending);

}  // namespace fovea
