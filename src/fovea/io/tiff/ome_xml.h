// The part of OME-XML that tells where an image's planes are.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/io/tiff/tiff_axes.h"

namespace fovea {

/// A TiffData element: pages in a row that hold planes in a row.
struct OmeRun {
  /// Both are empty for the file that holds the XML.
  std::string file;
  std::string uuid;
  std::int64_t first_page = 0;
  /// 0 for all pages of the file.
  std::int64_t pages = 0;
  std::int64_t time = 0;
  std::int64_t slice = 0;
  std::int64_t channel = 0;
};

struct OmeImage {
  std::int64_t height = 0;
  std::int64_t width = 0;
  /// The channel axis counts each sample of a colour page.
  TiffAxes axes;
  std::optional<Vector3> spacing;
  /// At least one.
  std::vector<OmeRun> runs;
};

struct OmeDocument {
  std::string uuid;
  /// In a BinaryOnly part: the file that has the images.
  std::string metadata_file;
  std::vector<OmeImage> images;
};

bool is_ome_description(std::string_view text);
/// Throws InputError, without a path.
OmeDocument read_ome_xml(std::string_view text);

}  // namespace fovea
