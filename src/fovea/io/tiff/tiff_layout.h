// Which pages make the image, and where each goes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/io/tiff/tiff_axes.h"
#include "fovea/io/tiff/tiff_page.h"

namespace fovea {

struct TiffPlane {
  /// Among the layout's files.
  std::size_t file = 0;
  std::uint64_t directory = 0;
  /// Along the stack's axes.
  std::int64_t index = 0;
};

struct TiffLayout {
  TiffReading reading;
  /// The page that speaks for the image, and its directory in the first file.
  TiffPage page;
  std::uint64_t directory = 0;
  TiffStack stack;
  /// The opened file is the first.
  std::vector<Path> files;
  /// File by file. Empty if the planes lie in a row behind `page`.
  std::vector<TiffPlane> planes;
  /// Empty, or for each frame the directory that tells its valid pixels.
  std::vector<std::uint64_t> masks;
  std::vector<std::string> passed_over;
};

/// From the directories of `file`, just opened at `path`, and of the other files of its set.
/// Throws InputError, without the path, if a plane is absent or cannot be decoded.
TiffLayout read_tiff_layout(const Path& path, const TiffFile& file, bool as_labels);

}  // namespace fovea
