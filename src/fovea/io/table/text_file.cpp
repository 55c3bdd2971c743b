#include "fovea/io/table/text_file.h"

#include <algorithm>
#include <array>
#include <optional>

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/io/table/unicode.h"

namespace fovea {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
constexpr std::size_t kTextProbeBytes = 4096;

struct WideEncoding {
  std::size_t unit_bytes;
  bool big_endian;
};

std::optional<WideEncoding> wide_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) {
    return WideEncoding{4, bytes[0] == 0};
  }
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    return WideEncoding{2, bytes[0] == '\xFE'};
  }
  // Without a mark: digits and separators leave every second byte zero.
  const std::string_view start = bytes.substr(0, kTextProbeBytes);
  std::array<std::size_t, 2> zeros{};
  for (std::size_t index = 0; index < start.size(); ++index) {
    zeros[index % 2] += start[index] == 0 ? 1 : 0;
  }
  const auto [fewer, more] = std::minmax(zeros[0], zeros[1]);
  if (more > 1 && more * 4 > start.size() && fewer * 10 < more) {
    return WideEncoding{2, zeros[0] > zeros[1]};
  }
  return std::nullopt;
}

std::string decode_wide(std::string_view bytes, WideEncoding encoding, const std::string& name) {
  std::string text;
  const auto damaged = [&] {
    return InputError("{}:{}: the UTF-{} text is damaged or cut short; save the file again", name,
                      std::ranges::count(text, '\n') + 1, encoding.unit_bytes * 8);
  };
  const auto next_unit = [&] {
    if (bytes.size() < encoding.unit_bytes) {
      throw damaged();
    }
    char32_t unit = 0;
    for (std::size_t index = 0; index < encoding.unit_bytes; ++index) {
      const std::size_t place = encoding.big_endian ? index : encoding.unit_bytes - 1 - index;
      unit = unit << 8U | static_cast<unsigned char>(bytes[place]);
    }
    bytes.remove_prefix(encoding.unit_bytes);
    return unit;
  };
  while (!bytes.empty()) {
    const char32_t unit = next_unit();
    const auto character = is_surrogate(unit) ? join_surrogates(unit, next_unit()) : unit;
    if (!character || *character > 0x10FFFF) {
      throw damaged();
    }
    append_character(text, *character);
  }
  return text;
}

void append_windows_1252(std::string& text, std::string_view bytes) {
  // From 0xA0 on it equals Unicode. Five of these 32 bytes have no meaning.
  constexpr std::u32string_view from_0x80 =
      U"€\uFFFD‚ƒ„…†‡ˆ‰Š‹Œ\uFFFDŽ\uFFFD\uFFFD‘’“”•–—˜™š›œ\uFFFDžŸ";
  static_assert(from_0x80.size() == 32);
  for (const char byte : bytes) {
    const char32_t code = static_cast<unsigned char>(byte);
    append_character(text, code >= 0x80 && code < 0xA0 ? from_0x80[code - 0x80] : code);
  }
}

void require_text(std::string_view bytes, const std::string& name) {
  const std::string_view start = bytes.substr(0, kTextProbeBytes);
  const auto controls = std::ranges::count_if(start, [](unsigned char byte) {
    return byte != 0 && byte < ' ' &&
           "\t\n\r\f\v\x1A\x1B"sv.find(static_cast<char>(byte)) == std::string_view::npos;
  });
  if (static_cast<std::size_t>(controls) * 50 > start.size() + 50 ||
      start.find("\0\0\0\0"sv) < start.find('\n')) {
    throw InputError("{}: expected text, but it holds binary data", name);
  }
}

// Line by line, as files that were joined from two sources mix the two encodings.
std::string decode_lines(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const auto end = std::ranges::find_if(bytes, [](char c) { return c == '\r' || c == '\n'; });
    std::string_view line(bytes.begin(), end);
    bytes.remove_prefix(line.size());
    while (line.starts_with(kUtf8Mark)) {
      line.remove_prefix(kUtf8Mark.size());
    }
    if (is_utf8(line)) {
      text += line;
    } else {
      append_windows_1252(text, line);
    }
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

}  // namespace

std::string decode_text(std::string_view bytes, const std::string& name) {
  std::string narrowed;
  if (const auto encoding = wide_encoding(bytes)) {
    narrowed = decode_wide(bytes, *encoding, name);
    bytes = narrowed;
  }
  require_text(bytes, name);
  return decode_lines(bytes);
}

std::string read_text(const Path& path) {
  std::error_code failure;
  const std::uintmax_t size = std::filesystem::file_size(path, failure);
  if (!failure && size > kMaxTextFileBytes) {
    throw InputError("{}: it has {} bytes; the limit for a text file is {} GiB", path.string(),
                     size, kMaxTextFileBytes >> 30U);
  }
  return decode_text(read_file_start(path, kMaxTextFileBytes), path.string());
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
