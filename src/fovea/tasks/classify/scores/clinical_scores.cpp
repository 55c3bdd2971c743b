#include "fovea/tasks/classify/scores/clinical_scores.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace fovea::classify {
namespace {

/// Each class costs a pass over all rows in every resample.
constexpr std::size_t kMostAveragedClasses = 20;

/// Newton's method for the logistic regression of the truth on the logit: intercept and slope. It
/// has no answer where the logits separate the classes, or are all alike.
std::array<double, 2> logistic_line(const std::vector<RankedCase>& cases,
                                    const std::vector<double>& logits,
                                    std::span<const double> counts, bool fits_slope) {
  std::array<double, 2> line = {0, fits_slope ? 0.0 : 1.0};
  for (int iteration = 0; iteration < 40; ++iteration) {
    std::array<double, 2> gradient{};
    std::array<double, 3> curvature{};
    for (const RankedCase& one : cases) {
      if (counts[one.row] > 0) {
        const double logit = logits[one.row];
        const double fitted = 1 / (1 + std::exp(-line[0] - (line[1] * logit)));
        const double error = counts[one.row] * ((one.is_positive ? 1 : 0) - fitted);
        const double weight = counts[one.row] * fitted * (1 - fitted);
        gradient = {gradient[0] + error, gradient[1] + (error * logit)};
        curvature = {curvature[0] + weight, curvature[1] + (weight * logit),
                     curvature[2] + (weight * logit * logit)};
      }
    }
    const double determinant = (curvature[0] * curvature[2]) - (curvature[1] * curvature[1]);
    if (fits_slope && !(determinant > 1e-10 * curvature[0] * curvature[2])) {
      break;
    }
    const double slope_step =
        fits_slope ? ((curvature[0] * gradient[1]) - (curvature[1] * gradient[0])) / determinant
                   : 0;
    const double step = (gradient[0] - (curvature[1] * slope_step)) / curvature[0];
    line = {line[0] + (fits_slope ? step : std::clamp(step, -1.0, 1.0)), line[1] + slope_step};
    if (std::abs(step) + std::abs(slope_step) < 1e-5) {
      return {std::abs(line[0]) < 1e-12 ? 0 : line[0], line[1]};
    }
  }
  return {kUndefined, kUndefined};
}

}  // namespace

std::vector<RankedCase> ranked_cases(const Scored& scored, std::int64_t label) {
  const std::vector<double> probabilities = values_of(scored.probabilities.select(1, label));
  const std::vector<double> truths = values_of(scored.truth_of(label));
  std::vector<RankedCase> ranked;
  for (std::int64_t row = 0; row < std::ssize(truths); ++row) {
    if (std::isnan(probabilities[row])) {
      return {};
    }
    if (truths[row] >= 0) {
      ranked.push_back({row, probabilities[row], truths[row] > 0.5});
    }
  }
  std::ranges::stable_sort(ranked, std::greater<>(), &RankedCase::probability);
  for (std::size_t at = 0; at < ranked.size(); ++at) {
    ranked[at].ends_tie =
        at + 1 == ranked.size() || ranked[at + 1].probability != ranked[at].probability;
  }
  return ranked;
}

ClinicalScores::ClinicalScores(const Scored& scored, const ScoreRules& rules)
    : given_(declared(rules, "")), has_positive_(rules.positive.has_value()) {
  if (given_.empty()) {
    return;
  }
  const at::Tensor calls = scored.calls(rules);
  for (std::int64_t label = 0; label < std::ssize(rules.classes); ++label) {
    if (rules.positive.value_or(label) == label) {
      const at::Tensor probabilities = scored.probabilities.select(1, label).to(at::kDouble);
      classes_.push_back(
          {ranked_cases(scored, label), values_of(calls.select(1, label)),
           values_of(probabilities.logit(kProbabilityFloor)),
           values_of(scored.thresholds.defined() ? scored.thresholds.select(1, label)
                                                 : at::full_like(probabilities, rules.threshold))});
    }
  }
}

std::vector<MetricInfo> ClinicalScores::declared(const ScoreRules& rules,
                                                 const std::string& of_class) {
  if (!rules.positive && rules.classes.size() > kMostAveragedClasses) {
    return {};
  }
  const std::string which = " (" + of_class + ")";
  std::vector<MetricInfo> all = {
      {.name = "ppv", .title = "PPV" + which, .share_of = 1},
      {.name = "npv", .title = "NPV" + which, .share_of = 1},
      {.name = "average_precision", .title = "Average precision" + which, .share_of = 1},
      {.name = "brier",
       .title = rules.is_binary() ? "Brier score" : "Brier score" + which,
       .direction = -1,
       .most = 1}};
  if (rules.positive) {
    all.push_back({.name = "calibration_slope", .title = "Calibration slope", .direction = 0});
    all.push_back(
        {.name = "calibration_intercept", .title = "Calibration intercept", .direction = 0});
  }
  if (rules.positive && (rules.is_binary() || rules.multi_label)) {
    all.push_back({.name = "net_benefit", .title = "Net benefit", .most = 1});
  }
  return all;
}

Metrics ClinicalScores::class_metrics(const ClassCases& cases, std::span<const double> counts) {
  // By call, and then by truth.
  std::array<std::array<double, 2>, 2> table{};
  double total = 0;
  double positives = 0;
  double tied_positives = 0;
  double precisions = 0;
  double squares = 0;
  double benefit = 0;
  for (const RankedCase& one : cases.ranked) {
    const double count = counts[one.row];
    const std::size_t truth = one.is_positive ? 1 : 0;
    const bool is_called = cases.called[one.row] > 0;
    table.at(is_called ? 1 : 0).at(truth) += count;
    total += count;
    tied_positives += one.is_positive ? count : 0;
    squares += count * std::pow(one.probability - static_cast<double>(truth), 2);
    if (is_called && count > 0) {
      benefit += count * (one.is_positive ? 1 : -harm_of_false_call(cases.thresholds[one.row]));
    }
    if (one.ends_tie && tied_positives > 0) {
      positives += tied_positives;
      precisions += std::exchange(tied_positives, 0) * positives / total;
    }
  }
  return {{"ppv", ratio_or_undefined(table[1][1], table[1][0] + table[1][1])},
          {"npv", ratio_or_undefined(table[0][0], table[0][0] + table[0][1])},
          {"average_precision", ratio_or_undefined(precisions, positives)},
          {"brier", ratio_or_undefined(squares, total)},
          {"net_benefit", ratio_or_undefined(benefit, total)}};
}

void ClinicalScores::add_calibration(Metrics& metrics, const ClassCases& cases,
                                     std::span<const double> counts) {
  metrics.set("calibration_slope", logistic_line(cases.ranked, cases.logits, counts, true)[1]);
  metrics.set("calibration_intercept", logistic_line(cases.ranked, cases.logits, counts, false)[0]);
}

void ClinicalScores::add_metrics(Metrics& metrics, std::span<const double> counts) const {
  std::vector<Metrics> each;
  each.reserve(classes_.size());
  for (const ClassCases& cases : classes_) {
    each.push_back(class_metrics(cases, counts));
  }
  Metrics means = weighted_means(each, std::vector<double>(each.size(), 1));
  if (has_positive_) {
    add_calibration(means, classes_.front(), counts);
  }
  for (const MetricInfo& metric : given_) {
    metrics.set(metric.name, means[metric.name]);
  }
}

}  // namespace fovea::classify
