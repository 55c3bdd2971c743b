#pragma once

#include <string>

#include "fovea/data/study/study.h"
#include "fovea/tasks/detect/data/annotation.h"

namespace fovea::detect {

struct LabelSettings {
  /// The only classes allowed, in order. Empty: those that the data set declares, or else uses.
  ClassNames classes;
  /// "upright" or "stored": which view of an image with an EXIF orientation the boxes refer to.
  std::string box_frame = "upright";
  /// Labels that seem to be made for another image size are then only a warning.
  bool trust_boxes = false;
  /// Without `classes`, the order to take if the data have just these: a starting model's.
  ClassNames preferred_order;
  /// As LayoutRules::legacy, and repeated boxes are kept.
  bool legacy = false;
};

/// Fills each case's objects from its label file, and sets the classes that their labels count.
/// `declared` are those that the data set names, as add_declared_classes() gives them.
void read_annotations(Study& study, const ClassNames& declared, const LabelSettings& settings);

/// A label file in DOTA's format.
std::string dota_label_text(const Objects& objects, const ClassNames& classes);

}  // namespace fovea::detect
