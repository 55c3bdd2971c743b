#include "fovea/tasks/classify/linear/link.h"

#include <ATen/ATen.h>

namespace fovea::classify {

at::Tensor values_of_logits(const at::Tensor& logits, Link link) {
  const at::Tensor wide = logits.to(at::kCPU, at::kDouble);
  return link == Link::identity ? wide : link == Link::sigmoid ? wide.sigmoid() : wide.softmax(-1);
}

at::Tensor logits_of_values(const at::Tensor& values, Link link) {
  return link == Link::identity  ? values
         : link == Link::sigmoid ? values.logit(1e-15)
                                 : values.clamp_min(1e-300).log();
}

Labelled Labelled::rows(const at::Tensor& chosen) const {
  return {link, targets.index_select(0, chosen), weights.index_select(0, chosen)};
}

at::Tensor Labelled::loss(const at::Tensor& logits) const {
  const at::Tensor each = link == Link::identity  ? (logits - targets).square() / 2
                          : link == Link::sigmoid ? at::softplus(logits) - (targets * logits)
                                                  : -targets * logits.log_softmax(1);
  return (weights * each).sum();
}

at::Tensor Labelled::prior() const {
  const at::Tensor sums = (weights * targets).sum(0);
  // Half a case of each kind keeps it finite for a class that is absent.
  return link == Link::identity ? sums / weights.sum(0).clamp_min(1e-300)
                                : logits_of_values((sums + 0.5) / (weights.sum(0) + 1), link);
}

}  // namespace fovea::classify
