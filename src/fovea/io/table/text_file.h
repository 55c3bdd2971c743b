#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea {

inline constexpr std::uintmax_t kMaxTextFileBytes = std::uintmax_t{2} << 30;

/// Text as editors and spreadsheets save it (UTF-8, UTF-16, UTF-32 or Windows-1252, with or
/// without a byte order mark, with any line end) as UTF-8 with "\n" line ends.
/// Throws InputError for what is not text; `name` stands for the file there.
std::string decode_text(std::string_view bytes, const std::string& name);

std::string read_text(const Path& path);

/// Element i is line i + 1, without its end. Empty lines are kept.
std::vector<std::string> read_lines(const Path& path);

/// Like trim(), and also takes off no-break and zero-width spaces. `text` is UTF-8.
std::string trim_blanks(std::string_view text);

}  // namespace fovea
