#include "fuzz/wrapping.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "fovea/base/files/checksum.h"
#include "fovea/base/zip/zip_reader.h"

namespace fovea {
namespace {

constexpr std::string_view kZipEntryMark = "@@@@";
constexpr std::string_view kCheckpointStart = "FOVEACKP";

std::string_view take_until(std::string_view& rest, std::string_view mark) {
  const std::string_view taken = rest.substr(0, rest.find(mark));
  rest.remove_prefix(std::min(taken.size() + mark.size(), rest.size()));
  return taken;
}

}  // namespace

std::string little_endian(std::uint64_t value, int count) {
  return {reinterpret_cast<const char*>(&value), static_cast<std::size_t>(count)};
}

std::string plain_zip_entry(std::string_view name, std::string_view content) {
  return fmt::format("{}{}\n{}", kZipEntryMark, name, content);
}

std::string unwrap_zip(const Path& path) {
  const ZipReader zip(path);
  std::string plain;
  for (const std::string& name : zip.names()) {
    plain += plain_zip_entry(name, zip.read(name, 1 << 20));
  }
  return plain;
}

std::string wrap_zip(std::string_view input) {
  if (!input.starts_with(kZipEntryMark)) {
    return std::string(input);
  }
  std::string entries;
  std::string directory;
  std::size_t count = 0;
  for (input.remove_prefix(kZipEntryMark.size()); !input.empty(); ++count) {
    std::string_view content = take_until(input, kZipEntryMark);
    const std::string name(take_until(content, "\n"));
    // Stored, and with a checksum of zero, which ZipReader takes for none.
    const std::string fields = little_endian(20, 2) + std::string(12, '\0') +
                               little_endian(content.size(), 4) + little_endian(content.size(), 4) +
                               little_endian(name.size(), 4);
    directory += "PK\1\2" + little_endian(20, 2) + fields + std::string(10, '\0') +
                 little_endian(entries.size(), 4) + name;
    entries += fmt::format("{}{}{}{}", kZipSignature, fields, name, content);
  }
  return entries + directory + "PK\5\6" + little_endian(0, 4) + little_endian(count, 2) +
         little_endian(count, 2) + little_endian(directory.size(), 4) +
         little_endian(entries.size(), 6);
}

std::string unwrap_safetensors(std::string_view bytes) {
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), sizeof length);
  return std::string(bytes.substr(sizeof length)).insert(length, 1, '\0');
}

std::string wrap_safetensors(std::string_view input) {
  if (!input.starts_with('{')) {
    return std::string(input);
  }
  const std::string_view header = take_until(input, std::string_view("\0", 1));
  return fmt::format("{}{}{}", little_endian(header.size(), 8), header, input);
}

std::string unwrap_checkpoint(std::string_view bytes) {
  bytes.remove_prefix(kCheckpointStart.size());
  bytes.remove_suffix(checksum_text(0).size());
  return unwrap_safetensors(bytes);
}

std::string wrap_checkpoint(std::string_view input) {
  if (input.starts_with(kCheckpointStart)) {
    return std::string(input);
  }
  const std::string content = wrap_safetensors(input);
  return fmt::format("{}{}{}", kCheckpointStart, content, checksum_text(checksum(content)));
}

}  // namespace fovea
