#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/base/text/escapes.h"

namespace fovea {

inline constexpr std::uintmax_t kMaxTextFileBytes = std::uintmax_t{2} << 30;

/// The encoding of text that is not UTF-8 and has no byte order mark, for the whole process.
/// Empty makes such text an error. An unknown name is an InputError that starts with "--encoding".
void set_text_encoding(const std::string& name);

/// Text with any line ends, as UTF-8 with "\n". It is in the encoding that its byte order mark
/// says, or UTF-8, or else in the one that its format has `declared`, or that of
/// set_text_encoding(). Other bytes are an InputError with `name` and the line.
std::string decode_text(std::string_view bytes, const std::string& name,
                        const std::string& declared = "");

/// The same for text that must be UTF-8, whatever encoding is set.
std::string decode_utf8(std::string_view bytes, const std::string& name);

/// Not yet decoded. A file above kMaxTextFileBytes is an InputError.
std::string read_text_bytes(const Path& path);
std::string read_text(const Path& path);

/// Element i is line i + 1, without its end. Empty lines are kept.
std::vector<std::string> read_lines(const Path& path);

/// Like trim(), and also takes off no-break and zero-width spaces. `text` is UTF-8.
std::string trim_blanks(std::string_view text);

}  // namespace fovea
