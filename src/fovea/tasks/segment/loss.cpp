#include "fovea/tasks/segment/loss.h"

#include <ATen/ATen.h>

namespace fovea::segment {
namespace {

constexpr double kDiceSmoothing = 1e-5;

}  // namespace

std::vector<LossTerm> loss_terms(const at::Tensor& logits, const at::Tensor& labels) {
  // A plane for each class: with the few classes innermost, no operation would fill a vector.
  const at::Tensor log_scores = logits.contiguous().flatten(2).log_softmax(1);
  const at::Tensor classes = at::arange(logits.size(1), labels.options()).unsqueeze(1);
  const at::Tensor truth = (labels.flatten(1).unsqueeze(1) == classes).to(log_scores.scalar_type());

  const at::Tensor scores = log_scores.exp();
  const at::Tensor dice = (2 * (scores * truth).sum(2) + kDiceSmoothing) /
                          (scores.sum(2) + truth.sum(2) + kDiceSmoothing);
  return {{"cross_entropy", (log_scores * truth).sum() / -log_scores.size(2)},
          {"dice", (1 - dice.slice(1, 1).mean(1)).sum()}};
}

}  // namespace fovea::segment
