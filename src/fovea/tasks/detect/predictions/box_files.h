// The forms that predicted boxes take in files.
#pragma once

#include <optional>

#include "fovea/data/study/study.h"
#include "fovea/tasks/detect/geometry/tiling.h"
#include "fovea/tasks/detect/model/thresholds.h"
#include "fovea/tasks/detect/predictions/result_files.h"

namespace fovea::detect {

inline constexpr const char* kThresholdsFile = "thresholds.json";

/// A table and a map hold the boxes above their thresholds. The others keep all that AP takes.
enum class BoxFormat : std::uint8_t { folder, table, coco, geojson };

BoxFormat box_format_of(const Path& path);

struct ReportedImage {
  /// As result_id() gives it.
  std::string id;
  /// Of its file.
  std::string name;
  /// 0 by 0 for a scene that is known only by its tiles.
  Extent extent;
  std::optional<MapPlace> map;
  Detections found;
};

struct BoxReport {
  ClassNames classes;
  Thresholds thresholds;
  std::vector<ReportedImage> images;
};

void write_boxes(const Path& path, BoxFormat format, const BoxReport& report);
/// By the names that the images have in result files.
using ImageThresholds = std::map<std::string, Thresholds>;
/// Into a folder of result files: a number for each class, or for each image too where they differ.
void write_thresholds(const Path& folder, const ClassNames& classes, const ImageThresholds& images);
/// Throws InputError unless all images lie in one coordinate system, or all in none.
void require_one_map(const BoxReport& report);

/// A row for each image, with its total and a column for each class.
void write_counts(const Path& path, const BoxReport& report);

struct ReadBoxes {
  Results results;
  Thresholds thresholds;
  /// Where images have their own.
  ImageThresholds of_images;
};

/// Classes that `truth` lacks are added to it, and so are findings.
ReadBoxes read_boxes(const Path& path, Study& truth);

}  // namespace fovea::detect
