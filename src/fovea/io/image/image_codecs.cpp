#include "fovea/io/image/image_codecs.h"

#include <cerrno>
#include <system_error>

#include "fovea/base/error.h"

namespace fovea {

FileStream open_stream(const Path& path) {
  FileStream stream(std::fopen(path.c_str(), "rbe"), &std::fclose);
  if (!stream) {
    throw InputError("cannot read: {}", std::generic_category().message(errno));
  }
  return stream;
}

std::uint32_t number_at(std::string_view bytes, std::size_t offset, int count, bool big_endian) {
  if (offset + count > bytes.size()) {
    throw InputError("truncated: the data end inside a header");
  }
  std::uint32_t value = 0;
  for (int index = 0; index < count; ++index) {
    const char byte = bytes[offset + (big_endian ? index : count - 1 - index)];
    value = value << 8U | static_cast<unsigned char>(byte);
  }
  return value;
}

int exif_orientation(std::string_view exif) {
  constexpr std::uint32_t orientation_tag = 0x0112;
  constexpr std::uint32_t long_type = 4;
  constexpr std::size_t entry_bytes = 12;
  if (exif.size() < 8) {
    return 1;
  }
  const bool big_endian = exif.starts_with("MM");
  const std::size_t directory = number_at(exif, 4, 4, big_endian);
  if (directory + 2 > exif.size()) {
    return 1;
  }
  const std::size_t entries = std::min<std::size_t>(number_at(exif, directory, 2, big_endian),
                                                    (exif.size() - directory - 2) / entry_bytes);
  for (std::size_t index = 0; index < entries; ++index) {
    const std::string_view entry = exif.substr(directory + 2 + index * entry_bytes);
    if (number_at(entry, 0, 2, big_endian) == orientation_tag) {
      const int width = number_at(entry, 2, 2, big_endian) == long_type ? 4 : 2;
      const std::uint32_t value = number_at(entry, 8, width, big_endian);
      return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
    }
  }
  return 1;
}

}  // namespace fovea
