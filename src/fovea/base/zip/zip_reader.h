#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea {

inline constexpr std::string_view kZipSignature = "PK\x03\x04";

/// The entries of a zip file, as workbooks and PyTorch files are. Throws InputError.
class ZipReader {
 public:
  explicit ZipReader(const Path& path);
  ZipReader(const ZipReader&) = delete;
  ZipReader& operator=(const ZipReader&) = delete;
  ~ZipReader();

  std::vector<std::string> names() const;
  /// Unpacked bytes; empty if there is no such entry.
  std::optional<std::uint64_t> size(const std::string& name) const;
  /// Fills `bytes`, which must be as long as the entry, and verifies its checksum.
  void read_into(const std::string& name, std::span<char> bytes) const;
  /// Refuses an entry above `limit` bytes before unpacking it.
  std::string read(const std::string& name, std::uint64_t limit) const;

 private:
  struct Archive;

  Path path_;
  std::unique_ptr<Archive> archive_;
};

}  // namespace fovea
