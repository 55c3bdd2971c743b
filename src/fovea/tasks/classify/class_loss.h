#pragma once

#include <ATen/core/Tensor.h>

#include "fovea/data/sample.h"
#include "fovea/nn/ops/losses.h"

namespace fovea::classify {

/// The loss of a batch with the field `target` (int64 [N], multi-label float32 [N, C], or numbers
/// as float32 [N]), perhaps with weights, and perhaps after mix_up().
struct ClassLoss {
  /// [C].
  at::Tensor class_weights;
  nn::Focus focus;

  /// The loss is sum() / count().
  at::Tensor sum(const at::Tensor& logits, const Fields& batch) const;
  /// Each row's share of sum(), for predictions of which only the probabilities are left.
  at::Tensor of_probabilities(const at::Tensor& probabilities, const Fields& batch) const;
  /// Samples, or the known entries of multi-label targets.
  static double count(const Fields& batch);
};

/// Blends each sample's inputs with a shuffled partner's, by a share of Beta(alpha, alpha) that is
/// folded to be at least a half (Zhang et al., 2018). The two losses then mix by the same share.
void mix_up(Batch& batch, double alpha);
/// Each row's partner in a batch of `rows`.
std::vector<std::int64_t> mixup_partners(Key batch_key, std::int64_t rows);

}  // namespace fovea::classify
