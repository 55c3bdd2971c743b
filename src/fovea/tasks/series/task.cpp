#include "fovea/tasks/series/task.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/nn/ops/losses.h"
#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/tasks/classify/scores/metrics.h"

namespace fovea::series {
namespace {

// [slices, views, F] to [slices, count, F].
at::Tensor drawn_views(const at::Tensor& features, std::int64_t count, Key key) {
  Random random(key);
  std::vector<std::int64_t> rows;
  rows.reserve(features.size(0) * count);
  for (std::int64_t slice = 0; slice < features.size(0); ++slice) {
    const std::vector<std::int64_t> order = random.permutation(features.size(1));
    for (std::int64_t view = 0; view < count; ++view) {
      rows.push_back(slice * features.size(1) + order[view]);
    }
  }
  return features.flatten(0, 1).index_select(0, at::tensor(rows)).unflatten(0, {-1, count});
}

}  // namespace

SeriesDataset::SeriesDataset(const Study& study, const Indices& slices,
                             std::shared_ptr<const SliceFeatures> features,
                             std::int64_t training_views)
    : study_(study),
      series_(series_of(study, slices)),
      features_(std::move(features)),
      training_views_(training_views) {}

Fields SeriesDataset::get(const Draw& draw) const {
  const Series& members = series_[draw.index];
  at::Tensor features = (*features_)(members);
  if (draw.training && training_views_ < features.size(1)) {
    features = drawn_views(features, training_views_, draw.key.with("views"));
  }
  std::vector<float> weights;
  for (const std::int64_t slice : members) {
    weights.push_back(classify::record_of(study_[slice]).weight);
  }
  return {{"features", padded_rows(features.flatten(1), 0)},
          {"weight", padded_rows(at::tensor(weights).unsqueeze(1), 0)},
          {"target", padded_rows(classify::targets_of(study_, members, true), -1)}};
}

Fields SeriesDataset::collate(const std::vector<Fields>& samples) const {
  std::int64_t longest = 0;
  for (const Fields& sample : samples) {
    longest = std::max(longest, sample["target"].size(0));
  }
  std::vector<Fields> even(samples.size());
  std::ranges::transform(samples, even.begin(), [&](const Fields& sample) {
    return Fields{{"features", padded_rows(sample["features"], 0, longest)},
                  {"weight", padded_rows(sample["weight"], 0, longest)},
                  {"target", padded_rows(sample["target"], -1, longest)}};
  });
  return stack_fields(even);
}

SeriesTask::SeriesTask(ModelSpec spec, const Fit& fit,
                       const std::shared_ptr<const SliceFeatures>& features,
                       std::int64_t training_views)
    : spec_(std::move(spec)),
      training_(fit.study, fit.training, features, training_views),
      validation_(fit.study, fit.validation, features, training_views),
      rules_(spec_.rules()),
      label_weights_(at::tensor(rules_.weights, at::kDouble).to(at::kFloat)),
      network_(std::make_shared<Network>(spec_.features, std::ssize(spec_.classes))) {}

Fields SeriesTask::forward(const Batch& batch) {
  return {{"logits", network_->forward(batch["features"])}};
}

std::vector<LossTerm> SeriesTask::loss(const Fields& outputs, const Batch& batch) {
  const at::Tensor& logits = outputs["logits"];
  label_weights_ = label_weights_.to(logits.device());
  return {{"labels", (nn::multi_label_loss(logits, batch["target"], label_weights_) *
                      batch["weight"].squeeze(2))
                         .sum()}};
}

double SeriesTask::denominator(const std::string& /*term*/, const Batch& batch) const {
  return nn::known_targets(batch.fields.on_host("target"));
}

std::vector<std::int64_t> SeriesTask::companion_rows(
    const std::vector<Draw>& batch, const std::vector<std::int64_t>& /*own*/) const {
  const auto length = [&](const Draw& draw) { return training_.series()[draw.index].size(); };
  return {std::ranges::max_element(batch, {}, length) - batch.begin()};
}

const Dataset* SeriesTask::validation_data() const {
  return validation_.size() > 0 ? &validation_ : nullptr;
}

Fields SeriesTask::score_rows(const Fields& outputs, const Batch& batch) {
  const at::Tensor labelled = batch["target"].ge(0).any(2);
  return {{"logits", outputs["logits"].index({labelled})},
          {"target", batch["target"].index({labelled})}};
}

Metrics SeriesTask::score(const Fields& rows) const {
  return classify::classification_metrics(
      {classify::probabilities_of(rows["logits"], true), rows["target"]}, rules_);
}

}  // namespace fovea::series
