#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/data/study/split/split.h"
#include "fovea/tasks/detect/data/classes.h"
#include "fovea/tasks/detect/geometry/tiling.h"

namespace fovea::detect {

/// One image, large or small, with its labels. It may be a tile that was cut earlier.
struct Scene {
  /// The file's stem, which result files name it by.
  std::string id;
  /// Unique in its data set: the path below DATA. It is what split.csv lists.
  std::string name;
  /// Either may be empty: there is no such file.
  Path image;
  Path labels;
  /// "train.txt:12", if a list named it.
  std::string origin;
  /// Where the data set's own folders or lists put it.
  std::optional<Subset> subset;
  /// The classes that a YOLO index counts; null in other layouts.
  std::shared_ptr<const ClassNames> yolo_names;

  /// These are filled when the files are read.
  Extent extent;
  int orientation = 1;
  Objects objects;
  std::uint64_t checksum = 0;
  /// Shared with its twins and with the other tiles of its source.
  std::int64_t group = 0;
};

using Scenes = std::vector<Scene>;

}  // namespace fovea::detect
