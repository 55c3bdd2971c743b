#pragma once

#include <ATen/core/Tensor.h>

namespace fovea::nn {

// Each loss is given per row and not reduced, so that the caller can weigh rows and choose the
// denominator.

/// Scales a loss l by alpha * (1 - exp(-l))^gamma (Lin et al., 2017). The default changes nothing.
struct Focus {
  double gamma = 0;
  double alpha = 1;
};

/// Softmax cross-entropy. logits: [N, C]; targets: int64 [N]; class_weights: [C]. Gives [N].
at::Tensor cross_entropy(const at::Tensor& logits, const at::Tensor& targets,
                         const at::Tensor& class_weights, Focus focus = {});

/// Binary cross-entropy of each label times its weight, summed over labels. logits, targets:
/// [..., C], where a negative target is unknown and adds nothing; label_weights: [C], applied
/// outside the focal term. Gives [...]. Divide the total by known_targets().
at::Tensor multi_label_loss(const at::Tensor& logits, const at::Tensor& targets,
                            const at::Tensor& label_weights, Focus focus = {});

/// How many targets are not negative.
double known_targets(const at::Tensor& targets);

}  // namespace fovea::nn
