#include "fovea/tasks/classify/task.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/tasks/classify/scores/metrics.h"
#include "fovea/tasks/classify/scores/number_scorer.h"

namespace fovea::classify {

namespace {

/// Large images are cached smaller for augmentation, but a plain input is always made from the
/// whole image, so that validation sees exactly what `predict` does.
at::Tensor plain_input(const Study& study, std::int64_t index, std::int64_t frame,
                       const ModelSpec& spec, const std::function<Image()>& whole) {
  const auto make = [&] {
    return Fields{{"input", prepare_image(frame_of(whole(), frame), spec.images)}};
  };
  const ImageFacts& facts = study[index].facts();
  if (std::min(facts.height, facts.width) <= study.reader().traits().cached_side) {
    return make()["input"];
  }
  return study.derived(index, fmt::format("input {} {}", frame, spec.images.fitted_text()),
                       make)["input"];
}

Fields labelled_sample(const Case& listed, const ModelSpec& spec, const at::Tensor& image) {
  Fields sample = {{"image", image},
                   {"target", spec.target(listed)},
                   {kWeightField, at::scalar_tensor(record_of(listed).weight)}};
  if (spec.architecture.table_inputs > 0) {
    sample.set("table", spec.table.encode(listed));
  }
  return sample;
}

std::vector<std::int64_t> validation_frames(const Study& study, const FitPlan& plan) {
  std::vector<std::int64_t> frames(plan.validation.size());
  std::ranges::transform(plan.validation, frames.begin(), [&](std::int64_t index) {
    return plan.spec.images.used_frames(study[index].facts().frames);
  });
  return frames;
}

}  // namespace

Fields TrainingImages::get(const Draw& draw) const {
  const std::int64_t index = plan_.training[draw.index];
  const Case& listed = study_[index];
  const Preprocessing& steps = plan_.spec.images;
  const std::int64_t frame =
      Random(draw.key.with("frame")).integer(0, steps.used_frames(listed.facts().frames));
  Random random(draw.key.with("augment"));
  Fields sample = labelled_sample(
      listed, plan_.spec,
      draw.training && steps.augment != "none"
          ? prepare_image(frame_of(study_.reduced_image(index), frame), steps, &random)
          : plain_input(study_, index, frame, plan_.spec, [&] { return study_.image(index); }));
  if (plan_.pool && draw.training) {
    sample.set("table", plan_.pool->sample(listed.classes.front(), draw));
  }
  return sample;
}

ValidationFrames::ValidationFrames(const Study& study, const FitPlan& plan)
    : study_(study), plan_(plan), rows_(validation_frames(study, plan), [this](std::int64_t item) {
        return study_.image(plan_.validation[item]);
      }) {}

Fields ValidationFrames::get(const Draw& draw) const {
  const FrameRows::Row row = rows_[draw.index];
  const std::int64_t index = plan_.validation[row.item];
  Fields sample = labelled_sample(
      study_[index], plan_.spec,
      plain_input(study_, index, row.frame, plan_.spec, [&] { return rows_.image(row.item); }));
  sample.set("case", at::scalar_tensor(row.item, at::kLong));
  return sample;
}

ClassifyTask::ClassifyTask(const Study& study, FitPlan plan)
    : plan_(std::move(plan)),
      rules_(plan_.spec.rules()),
      network_(std::make_shared<Network>(plan_.spec.architecture)),
      loss_{at::tensor(rules_.weights, at::kFloat), plan_.spec.focus},
      training_(study, plan_),
      validation_(study, plan_) {}

std::vector<LossTerm> ClassifyTask::loss(const Fields& outputs, const Batch& batch) {
  loss_.class_weights = loss_.class_weights.to(outputs["logits"].device());
  return {{"loss", loss_.sum(outputs["logits"], batch.fields)}};
}

double ClassifyTask::denominator(const std::string& /*term*/, const Batch& batch) const {
  return ClassLoss::count(batch.fields);
}

Fields ClassifyTask::running_totals(const Fields& outputs, const Batch& batch) {
  if (plan_.spec.link() != Link::softmax) {
    return {};
  }
  return {{"accuracy",
           100 * (leading_classes(outputs["logits"].softmax(1), rules_) == batch["target"]).sum()}};
}

const Dataset* ClassifyTask::validation_data() const {
  return validation_.size() > 0 ? &validation_ : nullptr;
}

Fields ClassifyTask::score_rows(const Fields& outputs, const Batch& batch) {
  return {{"logits", outputs["logits"]},
          {"target", batch["target"]},
          {kWeightField, batch[kWeightField]},
          {"case", batch["case"]}};
}

Metrics ClassifyTask::score(const Fields& rows) const {
  const at::Tensor frames = rows["case"].bincount();
  const at::Tensor last_rows = frames.cumsum(0) - 1;
  const at::Tensor each = values_of_logits(rows["logits"], plan_.spec.link());
  const at::Tensor means =
      at::zeros({frames.size(0), each.size(1)}, at::kDouble).index_add_(0, rows["case"], each) /
      frames.unsqueeze(1);
  const Fields cases = {{"target", rows["target"].index_select(0, last_rows)},
                        {kWeightField, rows[kWeightField].index_select(0, last_rows)}};
  if (const std::optional<NumberScale>& scale = plan_.spec.number) {
    return number_metrics(values_of(means * scale->standard_deviation),
                          values_of(cases["target"] * scale->standard_deviation),
                          std::vector<double>(means.size(0), 1));
  }
  Metrics metrics = classification_metrics({means, cases["target"]}, rules_);
  if (each.size(0) > means.size(0)) {
    // The trainer's own figure is a mean over frames.
    metrics.set("loss", loss_.of_probabilities(means, cases).sum().item<double>() /
                            std::max(1.0, ClassLoss::count(cases)));
  }
  return metrics;
}

Goal ClassifyTask::goal() const {
  if (plan_.spec.number) {
    return {"mae", false};
  }
  return plan_.spec.architecture.multi_label ? Goal{"log_loss", false} : Goal{"auc", true};
}

std::vector<std::int64_t> ClassifyTask::epoch_order(std::int64_t epoch, Key key) const {
  return plan_.sampler ? plan_.sampler->order(key) : Task::epoch_order(epoch, key);
}

void ClassifyTask::prepare_batch(Batch& batch) {
  if (plan_.mixup > 0) {
    mix_up(batch, plan_.mixup);
  }
}

std::vector<std::int64_t> ClassifyTask::companion_rows(const std::vector<Draw>& batch,
                                                       const std::vector<std::int64_t>& own) const {
  if (plan_.mixup == 0) {
    return {};
  }
  const std::vector<std::int64_t> partners =
      mixup_partners(batch.front().batch_key, std::ssize(batch));
  std::vector<std::int64_t> rows(own.size());
  std::ranges::transform(own, rows.begin(), [&](std::int64_t row) { return partners[row]; });
  return rows;
}

}  // namespace fovea::classify
