#include "fovea/io/volume/text_header.h"

#include <fmt/printf.h>

#include <regex>
#include <sstream>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/volume/volume_header.h"

namespace fovea {
namespace {

std::optional<std::vector<std::string>> numbered_names(const std::string& value) {
  static const std::regex form(
      R"(([^%]*%\d?\d?d[^%]*?)\s+(-?\d{1,9})\s+(-?\d{1,9})\s+(-?\d{1,9})(\s+\d)?)");
  std::smatch parts;
  if (value.size() > kMaxVolumeFieldBytes || !std::regex_match(value, parts, form)) {
    return std::nullopt;
  }
  const std::int64_t first = std::stoi(parts[2]);
  const std::int64_t step = std::stoi(parts[4]);
  const std::int64_t count = step == 0 ? 0 : ((std::stoi(parts[3]) - first) / step) + 1;
  if (count < 1 || count > kMaxImageSide) {
    throw InputError("the header's data files, '{}', are {}; expected 1 to {}", value,
                     std::max<std::int64_t>(count, 0), kMaxImageSide);
  }
  std::vector<std::string> names;
  for (std::int64_t index = 0; index < count; ++index) {
    names.push_back(fmt::sprintf(parts.str(1), first + (index * step)));
  }
  return names;
}

}  // namespace

std::optional<std::string> HeaderLines::next() {
  std::string line;
  for (int letter = 0; (letter = std::getc(stream_.get())) != EOF;) {
    if (++bytes_read_ > kMaxVolumeHeaderBytes) {
      throw InputError("the header does not end within {} MB", kMaxVolumeHeaderBytes >> 20);
    }
    if (letter == '\n') {
      return trim(line);
    }
    line += static_cast<char>(letter);
  }
  return line.empty() ? std::nullopt : std::optional(trim(line));
}

std::vector<std::string> header_words(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

std::vector<Path> named_voxel_files(const Path& header, const std::string& value,
                                    HeaderLines& lines) {
  std::vector<std::string> names;
  if (value == "LIST" || value.starts_with("LIST ")) {
    while (const std::optional<std::string> name = lines.next()) {
      names.push_back(*name);
    }
  } else {
    names = numbered_names(value).value_or(std::vector{value});
  }
  std::erase(names, "");
  if (names.empty()) {
    throw InputError("the header names no data file");
  }
  std::vector<Path> files;
  for (const std::string& name : names) {
    files.push_back(voxel_file(header.parent_path() / name));
  }
  return files;
}

}  // namespace fovea
