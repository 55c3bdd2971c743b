#include "fovea/base/files/file_names.h"

#include <fmt/format.h>

#include "fovea/base/files/checksum.h"
#include "fovea/base/files/files.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

constexpr std::size_t kChecksumRoom = kChecksumDigits + 4;

std::string cut_name(std::string_view name, std::size_t bytes, std::uint64_t sum) {
  if (name.size() <= bytes) {
    return std::string(name);
  }
  std::size_t end = bytes > kChecksumRoom ? bytes - kChecksumRoom : 0;
  while (end > 0 && (static_cast<unsigned char>(name[end]) & 0xC0U) == 0x80U) {
    --end;  // Not inside a UTF-8 character.
  }
  return fmt::format("{}-{}", name.substr(0, end), checksum_text(sum));
}

}  // namespace

std::string shortened_name(std::string_view text, std::size_t bytes) {
  return cut_name(text, bytes, checksum(text));
}

std::string fitting_file_name(std::string_view stem, std::string_view ending) {
  return shortened_name(stem, kLongestFileName - ending.size()).append(ending);
}

bool is_numbered_name(std::string_view name, std::string_view start, std::string_view ending) {
  if (name.size() <= start.size() + ending.size() || !name.starts_with(start) ||
      !name.ends_with(ending)) {
    return false;
  }
  name.remove_suffix(ending.size());
  return name.find_first_not_of("0123456789", start.size()) == std::string_view::npos;
}

std::string safe_file_name(std::string_view text) {
  constexpr std::string_view reserved = "/\\<>:\"|?*";
  constexpr std::size_t longest = 200;
  std::string name(text);
  for (char& letter : name) {
    if (static_cast<unsigned char>(letter) < ' ' || reserved.find(letter) != std::string::npos) {
      letter = '_';
    }
  }
  name = cut_name(name, longest, checksum(text));
  return name.empty() || name.starts_with('.') ? "_" + name : name;
}

std::string UniqueNames::claim(std::string_view text) {
  const std::string plain = safe_file_name(text);
  const auto name_of = [&](std::size_t copy) {
    return copy == 1 ? plain : fmt::format("{}-{}", plain, copy);
  };
  const auto is_taken = [&](std::size_t copy) { return taken_.contains(lowercase(name_of(copy))); };
  // By doubling and halving, as every patient's folder may hold an "image.png".
  std::size_t unused = 1;
  while (is_taken(unused)) {
    unused *= 2;
  }
  for (std::size_t used = unused / 2; unused - used > 1;) {
    const std::size_t middle = (used + unused) / 2;
    (is_taken(middle) ? used : unused) = middle;
  }
  taken_.insert(lowercase(name_of(unused)));
  return name_of(unused);
}

}  // namespace fovea
