#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/data/study/split/split.h"
#include "fovea/io/boxes/coco.h"
#include "fovea/tasks/detect/data/classes.h"

namespace fovea::detect {

/// The files of one image, large or small. It may be a tile that was cut earlier.
struct SceneFiles {
  /// The file's stem, which lists and result files name it by.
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
  /// Its part of `labels`, if that is a COCO file.
  std::shared_ptr<const CocoImage> coco;
};

using Scenes = std::vector<SceneFiles>;

/// What decides where a data set offers several sets of files.
struct LayoutRules {
  /// Those that the labels should have, as --classes gives them. They tell DOTA's versions apart.
  ClassNames classes;
  /// As release 0.1.0 chose, so that its runs resume: DOTA's oldest labels, and a YAML file's own
  /// folder before its `path`.
  bool legacy = false;
};

}  // namespace fovea::detect
