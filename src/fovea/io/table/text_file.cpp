#include "fovea/io/table/text_file.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/unicode/unicode.h"

namespace fovea {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
constexpr std::size_t kTextProbeBytes = 4096;
constexpr std::string_view kUsualEncodings =
    "windows-1252 (Western Europe), windows-1250 (Central Europe), windows-1251 (Cyrillic), "
    "gb18030 (Chinese), shift_jis (Japanese) or utf-16le";

std::mutex text_encoding_mutex;
std::string text_encoding;

std::string chosen_encoding() {
  const std::scoped_lock lock(text_encoding_mutex);
  return text_encoding;
}

// Empty without a byte order mark.
std::string marked_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) {
    return "UTF-32";
  }
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    return "UTF-16";
  }
  return bytes.starts_with(kUtf8Mark) ? "UTF-8" : "";
}

// UTF-16 and ISO 2022 can pass for UTF-8, but no UTF-8 text has a zero in or right after its first
// line, or their escape sequence.
std::size_t utf8_text_length(std::string_view bytes) {
  const std::size_t line_end = std::min(bytes.find_first_of("\r\n"), bytes.size());
  return std::min(
      {utf8_length(bytes), bytes.substr(0, line_end + 2).find('\0'), bytes.find("\x1B$")});
}

void require_text(std::string_view bytes, const std::string& name) {
  const std::string_view start = bytes.substr(0, kTextProbeBytes);
  const auto controls = std::ranges::count_if(start, [](unsigned char byte) {
    return byte != 0 && byte < ' ' &&
           "\t\n\r\f\v\x1A\x1B"sv.find(static_cast<char>(byte)) == std::string_view::npos;
  });
  if (static_cast<std::size_t>(controls) * 50 > start.size() + 50 ||
      start.find("\0\0\0\0"sv) < start.find('\n')) {
    throw InputError(
        "{}: expected text, but it holds binary data (UTF-16 without a byte order mark needs "
        "--encoding NAME)",
        name);
  }
}

std::string with_plain_line_ends(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const auto end = std::ranges::find_if(bytes, [](char c) { return c == '\r' || c == '\n'; });
    std::string_view line(bytes.begin(), end);
    bytes.remove_prefix(line.size());
    // Files that were joined have a mark at each seam.
    while (line.starts_with(kUtf8Mark)) {
      line.remove_prefix(kUtf8Mark.size());
    }
    text += line;
    if (!bytes.empty()) {
      // Python's csv module on Windows writes the first of these.
      bytes.remove_prefix(bytes.starts_with("\r\r\n") ? 3 : bytes.starts_with("\r\n") ? 2 : 1);
      text += '\n';
    }
  }
  // Fixed-width exports pad with zeros, and DOS tools end a file with Ctrl-Z.
  std::erase_if(text, [](char byte) { return byte == 0 || byte == '\x1A'; });
  return text;
}

std::ptrdiff_t line_after(std::string_view start) {
  return std::ranges::count(with_plain_line_ends(start), '\n') + 1;
}

}  // namespace

void set_text_encoding(const std::string& name) {
  if (!name.empty() && !is_known_encoding(name)) {
    throw InputError("--encoding: '{}' is not known; expected a name such as {}", name,
                     kUsualEncodings);
  }
  const std::scoped_lock lock(text_encoding_mutex);
  text_encoding = name;
}

std::string decode_utf8(std::string_view bytes, const std::string& name) {
  require_text(bytes, name);
  if (const std::size_t valid = utf8_length(bytes); valid < bytes.size()) {
    throw InputError("{}:{}: the UTF-8 text is damaged or cut short; save the file again", name,
                     line_after(bytes.substr(0, valid)));
  }
  return with_plain_line_ends(bytes);
}

std::string decode_text(std::string_view bytes, const std::string& name,
                        const std::string& declared) {
  const std::string marked = marked_encoding(bytes);
  const std::size_t valid = utf8_text_length(bytes);
  if (marked == "UTF-8" || valid == bytes.size()) {
    return decode_utf8(bytes, name);
  }
  const std::string own = marked.empty() ? declared : marked;
  const std::string encoding = own.empty() ? chosen_encoding() : own;
  if (encoding.empty()) {
    require_text(bytes, name);
    throw InputError(
        "{}:{}: the text is not UTF-8; save it as UTF-8, or give its encoding with --encoding "
        "NAME, such as {}",
        name, line_after(bytes.substr(0, valid)), kUsualEncodings);
  }
  const ConvertedText converted = convert_to_utf8(bytes, encoding, name);
  if (!converted.is_whole) {
    throw InputError("{}:{}: the {} text is damaged or cut short; {}", name,
                     line_after(converted.text), encoding,
                     own.empty() ? "check the NAME in --encoding NAME" : "save the file again");
  }
  return decode_utf8(converted.text, name);
}

std::string read_text_bytes(const Path& path) {
  std::error_code failure;
  const std::uintmax_t size = std::filesystem::file_size(path, failure);
  if (!failure && size > kMaxTextFileBytes) {
    throw InputError("{}: it has {} bytes; the limit for a text file is {} GiB", path.string(),
                     size, kMaxTextFileBytes >> 30U);
  }
  return read_file_start(path, kMaxTextFileBytes);
}

std::string read_text(const Path& path) {
  return decode_text(read_text_bytes(path), path.string());
}

std::vector<std::string> read_lines(const Path& path) {
  std::vector<std::string> lines = split(read_text(path), '\n');
  if (lines.back().empty()) {
    lines.pop_back();
  }
  return lines;
}

std::string trim_blanks(std::string_view text) {
  constexpr std::array<std::string_view, 14> blanks = {
      " ",      "\t",     "\n",     "\r",     "\f",     "\v",     "\u00A0",
      "\u2009", "\u200B", "\u200E", "\u200F", "\u202F", "\u3000", kUtf8Mark};
  const auto is_visible = [](char byte) { return byte > ' ' && byte < 0x7F; };
  for (std::size_t before = 0; before != text.size() && !text.empty();) {
    if (is_visible(text.front()) && is_visible(text.back())) {
      break;
    }
    before = text.size();
    for (const std::string_view blank : blanks) {
      text.remove_prefix(text.starts_with(blank) ? blank.size() : 0);
      text.remove_suffix(text.ends_with(blank) ? blank.size() : 0);
    }
  }
  return std::string(text);
}

}  // namespace fovea
