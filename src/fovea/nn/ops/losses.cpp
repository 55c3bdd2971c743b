#include "fovea/nn/ops/losses.h"

#include <ATen/ATen.h>

namespace fovea::nn {
namespace {

at::Tensor focused(const at::Tensor& losses, Focus focus) {
  if (focus.gamma == 0) {
    return losses * focus.alpha;
  }
  // The floor keeps the gradient finite for a gamma below 1 where the loss is exactly 0.
  const at::Tensor error = (-at::expm1(-losses)).clamp_min(1e-20);
  return focus.alpha * error.pow(focus.gamma) * losses;
}

}  // namespace

at::Tensor cross_entropy(const at::Tensor& logits, const at::Tensor& targets,
                         const at::Tensor& class_weights, Focus focus) {
  const at::Tensor losses = at::nll_loss(logits.log_softmax(1), targets, {}, at::Reduction::None);
  return focused(losses, focus) * class_weights.to(logits.options()).index_select(0, targets);
}

at::Tensor multi_label_loss(const at::Tensor& logits, const at::Tensor& targets,
                            const at::Tensor& label_weights, Focus focus) {
  const at::Tensor losses = at::binary_cross_entropy_with_logits(
      logits, targets.clamp_min(0).to(logits.options()), {}, {}, at::Reduction::None);
  const at::Tensor weighted = focused(losses, focus) * label_weights.to(logits.options());
  return weighted.masked_fill(targets < 0, 0).sum(-1);
}

double known_targets(const at::Tensor& targets) { return (targets >= 0).sum().item<double>(); }

}  // namespace fovea::nn
