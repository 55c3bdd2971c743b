#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "fovea/train/task.h"

namespace fovea::segment {

/// The terms "cross_entropy", a sample's mean over its pixels, and "dice", 1 minus its mean soft
/// Dice over the classes but the background. Each is summed over the samples.
/// logits: [N, classes, sides...]; labels: integers [N, sides...], each below `classes`.
std::vector<LossTerm> loss_terms(const at::Tensor& logits, const at::Tensor& labels);

}  // namespace fovea::segment
