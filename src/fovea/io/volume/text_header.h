// What the text headers of NRRD and MetaImage have in common.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/io/image/image_codecs.h"

namespace fovea {

inline constexpr std::int64_t kMaxVolumeHeaderBytes = 16 << 20;
/// Of the fields that ITK parses, which copies them into buffers of a fixed size.
inline constexpr std::size_t kMaxVolumeFieldBytes = 500;

class HeaderLines {
 public:
  explicit HeaderLines(const Path& path) : stream_(open_stream(path)) {}

  /// Trimmed. Nothing at the end of the file.
  std::optional<std::string> next();
  std::int64_t bytes_read() const { return bytes_read_; }

 private:
  FileStream stream_;
  std::int64_t bytes_read_ = 0;
};

std::vector<std::string> header_words(const std::string& text);

/// The files that a header names: one, "LIST" and then the rest of its `lines`, or a printf pattern
/// with its first number, last number and step.
std::vector<Path> named_voxel_files(const Path& header, const std::string& value,
                                    HeaderLines& lines);

}  // namespace fovea
