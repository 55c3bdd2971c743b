#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "fovea/base/files/files.h"
#include "fovea/io/image/image_codecs.h"
#include "fovea/io/volume/volume_header.h"

struct z_stream_s;

namespace fovea {

/// The bytes of one file's voxels, unpacked as they are read.
class VoxelStream {
 public:
  /// `needed` is how many bytes the voxels take. Throws if the file is too short to hold them.
  VoxelStream(const Path& file, const VoxelStart& start, std::int64_t needed);

  /// Throws if the data end first.
  void read(std::span<char> target);
  /// For text.
  double read_number();
  /// Reads on to the checksum, and gives the number of bytes that follow the voxels.
  std::int64_t finish();

 private:
  /// Fewer than asked for only at the end.
  std::int64_t read_some(std::span<char> target);
  std::int64_t pass_over(std::int64_t bytes);
  [[noreturn]] void refuse_as_short(std::int64_t found) const;

  FileStream file_;
  std::int64_t needed_;
  std::int64_t given_ = 0;
  std::shared_ptr<z_stream_s> unpacker_;
  std::string packed_;
  bool is_at_member_end_ = false;
};

/// What the start of a gzip file unpacks to, up to `count` bytes; `start` itself if it is no gzip.
std::string unpacked_start(std::string_view start, std::size_t count);

/// Appends bytes to a file as one gzip stream.
class GzipWriter {
 public:
  explicit GzipWriter(DurableFile& file);

  void write(std::string_view bytes, bool is_last = false);

 private:
  DurableFile& file_;
  std::shared_ptr<z_stream_s> packer_;
};

}  // namespace fovea
