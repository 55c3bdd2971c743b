#pragma once

#include <ATen/core/Tensor.h>

#include <span>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea::classify {

struct PredictionTable {
  std::vector<std::string> images;
  std::vector<std::string> classes;
  /// float64 [images, classes].
  at::Tensor probabilities;
  bool multi_label = false;
};

/// For one row: the most probable class, or every label that reaches `threshold`.
std::vector<std::string> predicted_classes(const PredictionTable& table,
                                           std::span<const double> probabilities, double threshold);

/// `format` "wide": `image`, `prediction`, then a column per class. The prediction is the most
/// probable class, or the labels from `threshold` up joined by '|'.
/// `format` "long": `ID` (`<image's stem>_<class>`) and `Label`, sorted by ID.
void write_predictions(const Path& path, const PredictionTable& table,
                       const std::string& format = "wide", double threshold = 0.5);

}  // namespace fovea::classify
