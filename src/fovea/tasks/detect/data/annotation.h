// What a case of the study is to a detector.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "fovea/data/study/case.h"
#include "fovea/io/boxes/coco.h"
#include "fovea/tasks/detect/data/classes.h"
#include "fovea/tasks/detect/geometry/objects.h"
#include "fovea/tasks/detect/geometry/tiling.h"

namespace fovea::detect {

/// A labelled case's detail.
struct Annotation {
  /// Empty where there is no label file.
  Path file;
  /// The classes that a YOLO index counts; null in other layouts.
  std::shared_ptr<const ClassNames> yolo_names;
  /// False in a subset without any label file, such as DOTA's test set.
  bool is_labelled = true;
  Objects objects;
  /// Its part of `file`, if that is a COCO file.
  std::shared_ptr<const CocoImage> coco;
};

/// Its image, or what names it where `score` has no image.
Path scene_file(const Case& scene);
/// The stem of that file, which tiles and result files name it by.
std::string scene_id(const Case& scene);
/// 0 by 0 where `score` does without the image.
Extent extent_of(const Case& scene);
/// None for an input of `predict`.
const Objects& objects_of(const Case& scene);

}  // namespace fovea::detect
