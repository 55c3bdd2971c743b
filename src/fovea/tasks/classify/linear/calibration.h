#pragma once

#include <vector>

#include "fovea/tasks/classify/linear/link.h"

namespace fovea::classify {

/// Turns the logits of an image, and what a table adds to them, into those of the answer.
struct Calibration {
  double image_weight = 1;
  double table_weight = 1;
  /// Empty for zeros.
  std::vector<double> intercepts;

  /// Both are [..., C]; `table_effect` may be undefined.
  at::Tensor logits(const at::Tensor& of_image, const at::Tensor& table_effect = {}) const;
};

void visit(Calibration& calibration, const auto& field) {
  field("image_weight", calibration.image_weight);
  field("table_weight", calibration.table_weight);
  field("intercepts", calibration.intercepts);
}

/// Platt's scaling, on cases that neither model has learnt from. The weights stay positive, and
/// near 1 unless the cases say otherwise, so that a few dozen cases do no harm.
Calibration fit_calibration(const Labelled& labelled, const at::Tensor& of_image,
                            const at::Tensor& table_effect = {});

}  // namespace fovea::classify
