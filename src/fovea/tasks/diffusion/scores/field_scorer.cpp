#include "fovea/tasks/diffusion/scores/field_scorer.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/report/charts/markup.h"
#include "fovea/tasks/diffusion/data/event_reader.h"
#include "fovea/tasks/diffusion/scores/uncertainty.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::diffusion {
namespace {

at::Tensor channel_norms(const at::Tensor& field) {
  return field.to(at::kDouble).flatten(1).norm(2, 1);
}

/// float64: 1 for data, and 0 for none.
at::Tensor data_cells(const MaskedField& field) {
  return field.blanked(at::ones_like(field.values, at::kDouble));
}

/// [C]: over the cells with data.
at::Tensor channel_means(const at::Tensor& cells, const MaskedField& target) {
  return target.blanked(cells).sum({1, 2}) / data_cells(target).sum({1, 2});
}

/// `crps` has the field's unit, so several channels have no mean of it.
void set_uncertainty(Metrics& metrics, const at::Tensor& is_covered, const at::Tensor& crps,
                     const MaskedField& target) {
  const at::Tensor means = channel_means(crps, target);
  const at::Tensor scales = channel_means(target.values.to(at::kDouble).abs(), target);
  metrics.set("coverage", is_covered.defined()
                              ? channel_means(is_covered, target).nanmean().item<double>()
                              : kUndefined);
  metrics.set("relative_crps", (means / scales).masked_select(scales > 0).mean().item<double>());
  if (means.numel() == 1) {
    metrics.set("crps", means.item<double>());
  }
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
  const MetricInfo coverage{
      .name = "coverage", .title = "Coverage of 95 % intervals", .direction = 0, .most = 1};
  const MetricInfo relative{.name = "relative_crps", .title = "Relative CRPS", .direction = -1};
  const MetricInfo crps{.name = "crps", .title = "CRPS", .direction = -1};
  return has_samples_ ? std::vector{error, spread, coverage, relative, crps, loss}
                      : std::vector{loss, error, spread, coverage, relative, crps};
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
  const at::Tensor crps = ensemble_crps(samples, truth);
  set_uncertainty(event.own,
                  several
                      ? covered(samples.mean(0), samples.std(0), reach_for(samples.size(0)), truth)
                      : at::Tensor(),
                  crps, target);
  // The baseline is known once all truths are.
  for (const auto& [name, value] : event.own) {
    event.baseline.set(name, kUndefined);
  }
  channel_errors_.resize(truth.size(0));
  channel_crps_.resize(truth.size(0));
  const std::vector<double> errors = values_of(
      (channel_norms(samples.mean(0) - truth) / channel_norms(truth)).nan_to_num(NAN, NAN));
  const std::vector<double> means = values_of(channel_means(crps, target));
  for (std::size_t channel = 0; channel < errors.size(); ++channel) {
    channel_errors_[channel].add(errors[channel]);
    channel_crps_[channel].add(means[channel]);
  }
  first_truth_ = first_truth_.defined() ? first_truth_ : truth;
  const at::Tensor squares = target.blanked((truth - first_truth_).square());
  sum_of_squares_ = sum_of_squares_.defined() ? sum_of_squares_ + squares : squares;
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
    physics_->add(samples, truth, label, study_[event.index].group);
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

double FieldScorer::reach_for(std::int64_t count) {
  return reaches_.contains(count) ? reaches_[count] : reaches_[count] = interval_reach(count);
}

void FieldScorer::score_baseline(ScoredEvent& event) {
  MaskedField target = masked_target(study_, event.index);
  const at::Tensor others = count_of_truths_ - 1;
  // It has no answer where no other truth has data.
  target.missing = (data_cells(target) * others) == 0;
  const at::Tensor truth = target.blanked(target.values.to(at::kDouble));
  const at::Tensor mean = target.blanked((sum_of_truths_ - truth) / others);
  const at::Tensor squares =
      sum_of_squares_ - (truth - first_truth_).square() - (others * (mean - first_truth_).square());
  const at::Tensor deviation =
      target.blanked((squares.clamp_min(0) / (others - 1).clamp_min(1)).sqrt());
  const std::int64_t count = std::ssize(events_) - 1;
  event.baseline.set("relative_l2", relative_norm(mean - truth, truth));
  event.baseline.set("spread", relative_norm(deviation, truth));
  set_uncertainty(event.baseline,
                  count > 1 ? covered(mean, deviation, reach_for(count), truth) : at::Tensor(),
                  normal_crps(mean, deviation, truth), target);
}

void FieldScorer::finish() {
  for (ScoredEvent& event : events_) {
    if (has_samples_ && events_.size() > 1) {
      score_baseline(event);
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
  const std::vector<std::string> names = field_names(study_.reader<EventReader>().reading().target);
  for (std::size_t channel = 0; channel_errors_.size() > 1 && channel < channel_errors_.size();
       ++channel) {
    result["channels"].push_back(
        {{"channel",
          names.size() == channel_errors_.size() ? names[channel] : std::to_string(channel + 1)},
         {"relative_l2", json_number(channel_errors_[channel].mean())},
         {"crps", json_number(channel_crps_[channel].mean())}});
  }
  if (physics_ && has_samples_) {
    result.update(physics_->summary());
  }
}

}  // namespace fovea::diffusion
