// Pictures of labels over their scan.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/data/study/study.h"
#include "fovea/tasks/segment/data/label_set.h"
#include "fovea/workflow/class_colours.h"

namespace fovea::segment {

/// A slice of a scan as a viewer shows it, with square pixels.
struct Plane {
  /// "axial", or "across rows"; empty for an image.
  std::string name;
  /// [height, width, 3], from 0 to 1.
  at::Tensor picture;
  /// [height, width] of each of the masks.
  std::vector<at::Tensor> labels;
};

/// The image, or three planes of a volume, where the masks have most labels. Each is scaled so that
/// the scan's longest side has `side` pixels.
std::vector<Plane> planes_of(const Study& study, std::int64_t index,
                             const std::vector<at::Tensor>& masks, std::int64_t side);

Colour label_colour(const LabelSet& labels, std::int64_t value);
/// `picture` with each region of `mask` outlined and tinted.
at::Tensor with_outlines(const at::Tensor& picture, const at::Tensor& mask, const LabelSet& labels);

}  // namespace fovea::segment
