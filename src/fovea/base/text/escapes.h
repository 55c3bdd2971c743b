// A file's name may be any bytes. These make it text, and keep different names different.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace fovea {

/// How many bytes from the start are valid UTF-8.
std::size_t utf8_length(std::string_view text);
inline bool is_utf8(std::string_view text) { return utf8_length(text) == text.size(); }

/// Valid UTF-8 unchanged, and each other byte as \xNN in lower case.
std::string escaped_utf8(std::string_view bytes);

/// The same, and also the bytes of control characters other than tab and line feed: for terminals
/// and tables. Escaping twice changes nothing more.
std::string escaped_text(std::string_view bytes);

/// The reverse, for each \xNN in `text`. A name may also hold those four characters themselves.
std::string unescaped_bytes(std::string_view text);

}  // namespace fovea
