// Readers for files of boxes, oriented or upright. Each collects every fault of a file instead of
// stopping at the first, and throws InputError only if the file as a whole cannot be read.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea {

/// In pixels, either way from the origin.
inline constexpr double kMaxBoxCoordinate = 1e7;

/// x1 y1 ... x4 y4.
using BoxCorners = std::array<double, 8>;

/// The flag of a region with many objects, which are not labelled one by one.
inline constexpr int kCrowdFlag = 3;

struct BoxLabel {
  BoxCorners corners{};
  std::string name;
  /// Not 0 for a difficult object.
  int flag = 0;
  /// In a COCO file, the annotation's position, from 1.
  std::int64_t line = 0;
  /// Only in results.
  std::optional<double> score;
};

struct BoxFile {
  std::vector<BoxLabel> boxes;
  /// Corners are shares of the image's width and height, and not pixels.
  bool relative = false;
  /// The image's size, where the file states it; else 0.
  std::int64_t width = 0;
  std::int64_t height = 0;
  /// "file:line: what was found, what was expected".
  std::vector<std::string> faults;
};

/// DOTA lines, `x1 y1 ... x4 y4 class [difficult]`, or YOLO lines, `index x y width height` or
/// `index x1 y1 ... x4 y4`, as the file's first object shows. `yolo_names` are the classes that an
/// index counts.
BoxFile read_box_text(const Path& path, const std::vector<std::string>& yolo_names = {});

/// HRSC2016 annotations, and VOC's, whose objects may also have a <rotated_bndbox> or a <robndbox>.
BoxFile read_box_xml(const Path& path);

/// The angle is in radians, clockwise on the screen. Throws InputError for a negative side.
BoxCorners rectangle_corners(double x, double y, double width, double height, double angle = 0);

/// The parts of a line between runs of blanks.
std::vector<std::string> split_words(std::string_view line);
/// One coordinate. Throws InputError, without a place, unless it is a number within the limit.
double parse_coordinate(const std::string& word);
/// The same for the first eight words.
BoxCorners parse_corners(std::span<const std::string> words);

}  // namespace fovea
