// From the values in a study's masks to its classes, and back to each case's truth.
#pragma once

#include <optional>
#include <string>

#include "fovea/data/study/study.h"
#include "fovea/io/mask/mask.h"
#include "fovea/tasks/segment/data/label_set.h"

namespace fovea::segment {

/// What is known of the labels before any mask is read.
struct LabelRules {
  /// Without values, the masks give them.
  LabelSet known;
  /// What says that there are no other classes, for messages; empty if there may be.
  std::string closed_by;
  /// Of DICOM regions, whose values differ from file to file.
  std::vector<std::string> wanted_names;
  /// False once the user has said that the values are classes.
  bool doubts_classes = true;
};

/// Sets the study's classes, and each case's recoding and regions, or its fault.
LabelSet settle_labels(Study& study, const LabelRules& rules);

/// The case's mask on its scan's grid, as uint8 or int32.
Mask read_case_mask(const Case& scan, const Path& file);

struct Truth {
  /// [depth, height, width] as the scan is stored: the label set's values, or objects' numbers.
  at::Tensor labels;
  /// Where `labels` say nothing, and are 0. Undefined if that is nowhere.
  at::Tensor ignored;
};

Truth read_truth(const Study& study, std::int64_t index, const LabelSet& labels);

/// The type that holds all of a mask's `values`.
at::ScalarType label_type(const std::vector<std::int64_t>& values);

}  // namespace fovea::segment
