#include "fovea/tasks/diffusion/scores/field_scorer.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/report/charts/markup.h"

namespace fovea::diffusion {
namespace {

at::Tensor channel_norms(const at::Tensor& field) {
  return field.to(at::kDouble).flatten(1).norm(2, 1);
}

/// float64: 1 for data, and 0 for none.
at::Tensor data_cells(const MaskedField& field) {
  return field.blanked(at::ones_like(field.values, at::kDouble));
}

}  // namespace

Cells cells_of_target(const Grid& grid, const EventShape& shape) {
  if (shape.target_channels != 1) {
    throw InputError("{}: the target has {} channels; a grid describes one spectrum", grid.source,
                     shape.target_channels);
  }
  return lay_out_cells(grid, shape.height, shape.width);
}

double relative_norm(const at::Tensor& values, const at::Tensor& truth) {
  const at::Tensor scales = channel_norms(truth);
  return (channel_norms(values) / scales).masked_select(scales > 0).mean().item<double>();
}

FieldScorer::FieldScorer(const Study& study, const std::optional<Grid>& grid, bool expects_samples)
    : MeanScorer("the mean field"), study_(study), has_samples_(expects_samples) {
  if (grid) {
    physics_.emplace(cells_of_target(*grid, shape_of(study)));
  }
}

std::vector<MetricInfo> FieldScorer::declared() const {
  const MetricInfo error{.name = "relative_l2", .title = "Relative L2 error", .direction = -1};
  const MetricInfo spread{.name = "spread", .title = "Spread", .direction = 0};
  const MetricInfo loss{
      .name = "loss", .title = "Denoising loss", .direction = -1, .shown = !has_samples_};
  return has_samples_ ? std::vector{error, spread, loss} : std::vector{loss, error, spread};
}

void FieldScorer::add_samples(ScoredEvent& event, const Fields& predicted) {
  // With both at 0, a cell of no data adds to no norm and to no observable.
  const MaskedField target = masked_target(study_, event.index);
  const at::Tensor samples = target.blanked(predicted["samples"].to(at::kDouble));
  const at::Tensor truth = target.blanked(target.values.to(at::kDouble));
  sample_ranges_.push_back(range_of(study_[event.index].name, samples, target.missing));
  truth_ranges_.push_back(range_of(study_[event.index].name, truth, target.missing));
  const bool several = samples.size(0) > 1;
  event.own = {{"relative_l2", relative_norm(samples.mean(0) - truth, truth)},
               {"spread", several ? relative_norm(samples.std(0), truth) : kUndefined}};
  // The error is known once all truths are.
  event.baseline = {{"relative_l2", kUndefined}, {"spread", several ? 0 : kUndefined}};
  sum_of_truths_ = sum_of_truths_.defined() ? sum_of_truths_ + truth : truth;
  count_of_truths_ =
      count_of_truths_.defined() ? count_of_truths_ + data_cells(target) : data_cells(target);
  zero_truths_ += channel_norms(truth).min().item<double>() > 0 ? 0 : 1;

  const std::int64_t label = predicted.has("label") ? predicted["label"].item<std::int64_t>()
                                                    : label_of(study_[event.index]);
  LabelScores& scores = labels_[label];
  ++scores.events;
  scores.error.add(event.own["relative_l2"]);
  scores.spread.add(event.own["spread"]);
  if (physics_) {
    physics_->add(samples, truth, label);
  }
}

void FieldScorer::add(std::int64_t index, const Fields& predicted) {
  ScoredEvent& event = events_.emplace_back(index);
  has_samples_ = predicted.has("samples");
  if (has_samples_) {
    add_samples(event, predicted);
  }
  if (predicted.has("loss")) {
    event.own.set("loss", predicted["loss"].item<double>());
    event.baseline.set("loss", predicted["baseline_loss"].item<double>());
  }
}

void FieldScorer::finish() {
  for (ScoredEvent& event : events_) {
    if (has_samples_ && events_.size() > 1) {
      MaskedField target = masked_target(study_, event.index);
      const at::Tensor others = count_of_truths_ - 1;
      // The baseline has no answer where no other truth has data.
      target.missing = (data_cells(target) * others) == 0;
      const at::Tensor truth = target.blanked(target.values.to(at::kDouble));
      const at::Tensor error = target.blanked(((sum_of_truths_ - truth) / others) - truth);
      event.baseline.set("relative_l2", relative_norm(error, truth));
    }
    add_row(std::move(event.own), std::move(event.baseline));
  }
  events_.clear();
}

Baseline FieldScorer::baseline() const {
  Baseline plain = MeanScorer::baseline();
  if (!has_samples_) {
    plain.name = "predicting zero";
  }
  return plain;
}

void FieldScorer::describe(Json& result, const Resampling& /*resampling*/,
                           Findings& findings) const {
  append(findings, other_unit_findings(sample_ranges_, truth_ranges_, "predictions", "the truth"));
  if (zero_truths_ > 0) {
    findings.push_back(
        {FindingKind::left_out, Severity::warning,
         fmt::format("relative_l2 and spread leave out the true channels that are all zero, in {}",
                     counted(zero_truths_, "event"))});
  }
  for (const auto& [label, scores] : labels_) {
    result["labels"].push_back({{"label", label},
                                {"samples", scores.events},
                                {"relative_l2", json_number(scores.error.mean())},
                                {"spread", json_number(scores.spread.mean())}});
  }
  if (physics_ && has_samples_) {
    result.update(physics_->summary());
  }
}

}  // namespace fovea::diffusion
