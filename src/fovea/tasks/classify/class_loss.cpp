#include "fovea/tasks/classify/class_loss.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/tasks/classify/linear/link.h"
#include "fovea/train/parallel/batch_share.h"

namespace fovea::classify {
namespace {

at::Tensor row_losses(const ClassLoss& loss, const at::Tensor& logits, const Fields& batch,
                      const std::string& prefix) {
  const at::Tensor& targets = batch[prefix + "target"];
  const at::Tensor weights = loss.class_weights.to(logits.options());
  const at::Tensor losses =
      targets.dim() == 1 && targets.is_floating_point() ? (logits.squeeze(1) - targets).square()
      : targets.dim() == 2 ? nn::multi_label_loss(logits, targets, weights, loss.focus)
                           : nn::cross_entropy(logits, targets, weights, loss.focus);
  return batch.has(prefix + kWeightField) ? losses * batch[prefix + kWeightField] : losses;
}

/// A process that holds a part of the batch lacks only the partners of rows that it will not use.
std::vector<std::int64_t> places_of_partners(const Batch& batch) {
  const std::vector<Draw>& draws = batch.draws;
  std::vector<std::int64_t> partners = mixup_partners(draws.front().batch_key, whole_size(batch));
  if (whole_size(batch) == batch.size()) {
    return partners;
  }
  std::vector<std::int64_t> places(draws.size());
  std::ranges::transform(draws, places.begin(), [&](const Draw& draw) {
    const auto partner = std::ranges::lower_bound(draws, partners[draw.row], {}, &Draw::row);
    return std::min<std::int64_t>(partner - draws.begin(), batch.size() - 1);
  });
  return places;
}

}  // namespace

at::Tensor ClassLoss::sum(const at::Tensor& logits, const Fields& batch) const {
  const at::Tensor own = row_losses(*this, logits, batch, "");
  if (!batch.has("share")) {
    return own.sum();
  }
  return at::lerp(row_losses(*this, logits, batch, "partner_"), own, batch["share"]).sum();
}

at::Tensor ClassLoss::of_probabilities(const at::Tensor& probabilities, const Fields& batch) const {
  const Link link = batch["target"].dim() == 2 ? Link::sigmoid : Link::softmax;
  return row_losses(*this, logits_of_values(probabilities, link), batch, "");
}

double ClassLoss::count(const Fields& batch) {
  const at::Tensor& targets = batch["target"];
  if (targets.dim() == 1) {
    return static_cast<double>(targets.size(0));
  }
  if (!batch.has("share")) {
    return nn::known_targets(batch.on_host("target"));
  }
  const auto known = [](const at::Tensor& values) { return (values >= 0).sum(1).to(at::kFloat); };
  return at::lerp(known(batch.on_host("partner_target")), known(batch.on_host("target")),
                  batch.on_host("share"))
      .sum()
      .item<double>();
}

std::vector<std::int64_t> mixup_partners(Key batch_key, std::int64_t rows) {
  return Random(batch_key.with("mixup")).permutation(rows);
}

void mix_up(Batch& batch, double alpha) {
  if (whole_size(batch) < 2) {
    return;
  }
  std::vector<float> shares(batch.draws.size());
  std::ranges::transform(batch.draws, shares.begin(), [&](const Draw& draw) {
    const double share = Random(draw.key.with("mixup")).beta(alpha, alpha);
    return static_cast<float>(std::max(share, 1 - share));
  });
  const at::Device device = batch["target"].device();
  const at::Tensor partners = at::tensor(places_of_partners(batch));
  const at::Tensor partners_on_device = uploaded(partners, device);

  const Fields unmixed = batch.fields;
  batch.fields.upload("share", at::tensor(shares), device);
  for (const auto& [name, own] : unmixed) {
    if (name == "target" || name == kWeightField) {
      batch.fields.upload("partner_" + name, unmixed.on_host(name).index_select(0, partners),
                          device);
    } else {
      std::vector<std::int64_t> per_sample(own.dim(), 1);
      per_sample.front() = -1;
      batch.fields.set(name, at::lerp(own, own.index_select(0, partners_on_device),
                                      1 - batch["share"].reshape(per_sample)));
    }
  }
}

}  // namespace fovea::classify
