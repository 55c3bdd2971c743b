#include "fovea/tasks/segment/training/loss.h"

#include <ATen/ATen.h>

namespace fovea::segment {
namespace {

constexpr double kDiceSmoothing = 1e-5;
constexpr double kFlowWeight = 6;

}  // namespace

std::vector<LossTerm> loss_terms(const at::Tensor& logits, const at::Tensor& labels,
                                 bool has_unlabelled) {
  // A plane for each class: with the few classes innermost, no operation would fill a vector.
  const at::Tensor log_scores = logits.contiguous().flatten(2).log_softmax(1);
  const at::Tensor classes = at::arange(logits.size(1), labels.options()).unsqueeze(1);
  const at::Tensor truth = (labels.flatten(1).unsqueeze(1) == classes).to(log_scores.scalar_type());

  at::Tensor scores = log_scores.exp();
  at::Tensor cross_entropy;
  if (has_unlabelled) {
    const at::Tensor counts = truth.sum(1, true);
    scores = scores * counts;
    cross_entropy = -((log_scores * truth).sum({1, 2}) / counts.sum({1, 2}).clamp_min(1)).sum();
  } else {
    cross_entropy = (log_scores * truth).sum() / -log_scores.size(2);
  }
  const at::Tensor dice = (2 * (scores * truth).sum(2) + kDiceSmoothing) /
                          (scores.sum(2) + truth.sum(2) + kDiceSmoothing);
  return {{"cross_entropy", cross_entropy}, {"dice", (1 - dice.slice(1, 1).mean(1)).sum()}};
}

std::vector<LossTerm> supervised_terms(const std::vector<at::Tensor>& logits,
                                       const at::Tensor& labels, bool has_unlabelled) {
  std::vector<LossTerm> terms = loss_terms(logits.front(), labels, has_unlabelled);
  double weight = 1;
  double total = 1;
  for (std::size_t head = 1; head < logits.size(); ++head) {
    at::Tensor coarse = labels;
    for (std::int64_t axis = 1; axis < labels.dim(); ++axis) {
      const std::int64_t step = labels.size(axis) / logits[head].size(axis + 1);
      coarse = coarse.slice(axis, step / 2, labels.size(axis), step);
    }
    total += weight /= 2;
    const std::vector<LossTerm> own = loss_terms(logits[head], coarse, has_unlabelled);
    for (std::size_t term = 0; term < terms.size(); ++term) {
      terms[term].sum = terms[term].sum.add(own[term].sum, weight);
    }
  }
  for (LossTerm& term : terms) {
    term.factor = 1 / total;
  }
  return terms;
}

LossTerm flow_term(const at::Tensor& flows, const at::Tensor& targets, const at::Tensor& labels) {
  const at::Tensor counts = (labels != kUnlabelled).unsqueeze(1).to(flows.scalar_type());
  const at::Tensor each = (flows.contiguous() - targets).square();
  return {"flows", (each * counts).sum() / labels[0].numel(), kFlowWeight};
}

}  // namespace fovea::segment
