#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "fovea/train/task.h"

namespace fovea::segment {

inline constexpr std::int64_t kUnlabelled = 255;

/// The terms "cross_entropy", a sample's mean over its pixels, and "dice", 1 minus its mean soft
/// Dice over the classes but the background. Each is summed over the samples.
/// logits: [N, classes, sides...]; labels: integers [N, sides...], each below `classes` unless
/// `has_unlabelled`, which lets kUnlabelled mark pixels that do not count.
std::vector<LossTerm> loss_terms(const at::Tensor& logits, const at::Tensor& labels,
                                 bool has_unlabelled = false);

/// The same over the heads of deep supervision, each weighing half as much as the finer one.
std::vector<LossTerm> supervised_terms(const std::vector<at::Tensor>& logits,
                                       const at::Tensor& labels, bool has_unlabelled);

/// The term "flows": the squared error of vectors [N, axes, sides...].
LossTerm flow_term(const at::Tensor& flows, const at::Tensor& targets, const at::Tensor& labels);

}  // namespace fovea::segment
