#include "fovea/tasks/segment/scores/scorer.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/tasks/segment/data/reader.h"
#include "fovea/tasks/segment/model/segmenter.h"

namespace fovea::segment {
namespace {

/// As if each class, or one object, filled the whole image.
CaseScore score_of_everything(const CaseScore& scored, const LabelSet& labels,
                              std::int64_t voxels) {
  CaseScore plain{.objects = {scored.objects.truth, 1, 0}};
  for (const std::int64_t value : labels.values) {
    const std::int64_t truth =
        scored.classes.contains(value) ? scored.classes.at(value).voxels.truth : 0;
    plain.classes[value].voxels = {truth, voxels, truth};
  }
  return plain;
}

}  // namespace

SizeUnit::SizeUnit(const ImageFacts& facts, bool may_be_physical) {
  const bool is_physical = may_be_physical && facts.described.place.geometry;
  spacing = is_physical ? stored_spacing(facts) : spacing;
  const bool is_volume = facts.frames > 1 && facts.described.time_points == 1;
  voxel = (is_volume ? spacing[0] : 1) * spacing[1] * spacing[2];
  name = is_physical ? (is_volume ? "mm3" : "mm2") : (is_volume ? "voxels" : "pixels");
}

MaskScorer::MaskScorer(const Study& study, std::optional<double> tolerance)
    : study_(study),
      labels_(labels_of(study)),
      is_physical_(all_have_geometry(study)),
      tolerance_(tolerance) {
  const bool are_patients = is_physical_ && std::ranges::all_of(study.cases, [](const Case& scan) {
                              return scan.facts().described.place.geometry->is_anatomical;
                            });
  if (!tolerance_ && (are_patients || !is_physical_)) {
    tolerance_ = 1;
  }
}

std::vector<MetricInfo> MaskScorer::declared() const {
  std::vector<MetricInfo> all = {{.name = "dice", .title = "Dice", .most = 1},
                                 {.name = "iou", .title = "IoU", .most = 1}};
  if (labels_.are_instances) {
    all.insert(
        all.begin(),
        {{.name = "matched", .title = "Objects matched at IoU 0.5", .most = 1},
         {.name = "count_error", .title = "Mean miscount", .unit = "objects", .direction = -1}});
  } else {
    all.push_back(
        {.name = "hd95", .title = "HD95", .unit = is_physical_ ? "mm" : "pixels", .direction = -1});
    all.push_back({.name = "nsd", .title = "Surface Dice (NSD)", .most = 1});
  }
  return all;
}

void MaskScorer::add(std::int64_t index, const Fields& predicted) {
  const Truth truth = read_truth(study_, index, labels_);
  const Spacing spacing = unit_of(index).spacing;
  const SurfaceRule surfaces{spacing, tolerance_.value_or(std::min(spacing[1], spacing[2]))};
  cases_.push_back(score_case(predicted[kMaskField], truth, labels_.are_instances, surfaces));
  const std::int64_t ignored =
      truth.ignored.defined() ? truth.ignored.count_nonzero().item<std::int64_t>() : 0;
  baseline_cases_.push_back(
      score_of_everything(cases_.back(), labels_, truth.labels.numel() - ignored));
}

Metrics MaskScorer::metrics(std::span<const double> counts) const {
  return pooled_metrics(cases_, counts, labels_.are_instances);
}

bool MaskScorer::counts_towards(const std::string& metric, std::int64_t row) const {
  return metric == "count_error" || !cases_[row].classes.empty();
}

Baseline MaskScorer::baseline() const {
  Baseline plain{"the whole image"};
  for (const auto& [name, value] : pooled_metrics(
           baseline_cases_, std::vector<double>(cases_.size(), 1), labels_.are_instances)) {
    if (!std::isnan(value)) {
      plain.metrics.set(name, value);
    }
  }
  return plain;
}

std::string MaskScorer::class_name(std::int64_t value) const {
  const std::optional<std::int64_t> position = labels_.position_of(value);
  return position ? labels_.names[*position] : fmt::format("label {}", value);
}

void MaskScorer::describe(Json& result, const Resampling& /*resampling*/,
                          Findings& /*findings*/) const {
  if (labels_.are_instances) {
    Overlap all;
    for (const CaseScore& scored : cases_) {
      all = {all.truth + scored.objects.truth, all.found + scored.objects.found,
             all.both + scored.objects.both};
    }
    result["objects"] = {{"true", all.truth}, {"found", all.found}, {"matched", all.both}};
    return;
  }
  std::map<std::int64_t, Metrics> classes =
      class_metrics(cases_, std::vector<double>(cases_.size(), 1));
  for (const std::int64_t value : labels_.values) {
    classes.try_emplace(value);
  }
  for (const auto& [value, own] : classes) {
    const std::int64_t scored = std::ranges::count_if(
        cases_, [&](const CaseScore& one) { return one.classes.contains(value); });
    Json& entry = result["classes"][class_name(value)] = {
        {"value", value}, {"scored", scored}, {"skipped", std::ssize(cases_) - scored}};
    for (const MetricInfo& metric : declared()) {
      entry[metric.name] = json_number(own[metric.name]);
    }
  }
  result["tolerance"] = tolerance_ ? Json(*tolerance_) : Json("one pixel");
}

}  // namespace fovea::segment
