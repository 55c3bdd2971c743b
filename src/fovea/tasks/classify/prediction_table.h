#pragma once

#include <ATen/core/Tensor.h>

#include <string>
#include <vector>

#include "fovea/base/files.h"

namespace fovea::classify {

struct PredictionTable {
  std::vector<std::string> images;
  std::vector<std::string> classes;
  /// float64 [images, classes].
  at::Tensor probabilities;
  bool multi_label = false;
};

/// `format` "wide": `image`, `prediction`, then a column per class. The prediction is the most
/// probable class, or the labels from `threshold` up joined by '|'.
/// `format` "long": `ID` (`<image's stem>_<class>`) and `Label`, sorted by ID.
void write_predictions(const Path& path, const PredictionTable& table,
                       const std::string& format = "wide", double threshold = 0.5);

}  // namespace fovea::classify
