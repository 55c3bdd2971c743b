#pragma once

#include <string>
#include <vector>

#include "fovea/data/study/findings.h"
#include "fovea/tasks/detect/data/scene.h"

namespace fovea::detect {

struct LabelSettings {
  /// The only classes allowed, in order. Empty: those that the data set declares, or else uses.
  ClassNames classes;
  /// "upright" or "stored": which view of an image with an EXIF orientation the boxes refer to.
  std::string box_frame = "upright";
};

/// Fills each scene's objects from its label file, and gives the classes that their labels count.
/// Scenes need their extent for YOLO labels; it is read from the image if it is not yet set.
ClassNames read_labels(Scenes& scenes, const ClassNames& declared, const LabelSettings& settings,
                       std::vector<Finding>& findings);

/// A label file in DOTA's format.
std::string dota_label_text(const Objects& objects, const ClassNames& classes);

}  // namespace fovea::detect
