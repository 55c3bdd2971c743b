#pragma once

#include "fovea/tasks/classify/model/model_spec.h"

namespace fovea::classify {

// Further fields of a prediction from an image and a table, each like its probabilities or number.
inline constexpr const char* kImageAlone = "image alone";
inline constexpr const char* kTableAlone = "table alone";
/// The same model's, had the table said nothing.
inline constexpr const char* kWithoutTable = "without table";

/// One network's outputs for one image, as means over its frames, on the CPU.
struct Outputs {
  /// float64 [views, classes]: probabilities, or a z-score.
  at::Tensor values;
  /// The same with zeros for HTNet's table branch.
  at::Tensor of_image;
  /// float32 [views, features]: what the last linear layer reads.
  at::Tensor features;
};

/// kProbabilities or kNumber.
const char* answer_field(const ModelSpec& spec);

/// What the table adds to the image's logits, for the logits of its own model.
at::Tensor table_effect(const TableModel& model, const at::Tensor& logits);

/// From the network's `values` and the table's `effect`, which may be undefined.
at::Tensor calibrated_answer(const ModelSpec& spec, const std::optional<Calibration>& calibration,
                             const at::Tensor& values, const at::Tensor& effect);

/// float64 [classes].
at::Tensor thresholds_of(const ModelSpec& spec);

/// The prediction: the network's outputs, with the table and the operating point.
Fields answer_of(const ModelSpec& spec, const Outputs& outputs, const Case& listed);

}  // namespace fovea::classify
