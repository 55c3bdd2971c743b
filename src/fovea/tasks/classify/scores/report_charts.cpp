#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fovea/tasks/classify/scores/decision_charts.h"
#include "fovea/tasks/classify/scores/report_material.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::classify {
namespace {

constexpr std::size_t kMostChartedClasses = 3 * kChartColours;

/// Probabilities, and whether what they speak for is so, as 0 or 1.
struct Calls {
  std::vector<double> probabilities;
  std::vector<double> truths;
};

/// Leaves out where `truths` are unknown.
Calls known_calls(const at::Tensor& probabilities, const at::Tensor& truths) {
  const at::Tensor known = truths.ge(0).logical_and(probabilities.isfinite());
  return {values_of(probabilities.masked_select(known)),
          values_of(truths.masked_select(known).gt(0.5))};
}

/// Empty unless there are calls of both kinds. Tied calls make one slanted stretch.
ChartLine roc_line(const Calls& calls, const std::string& name) {
  const double positives = std::reduce(calls.truths.begin(), calls.truths.end());
  const double negatives = static_cast<double>(calls.truths.size()) - positives;
  if (positives == 0 || negatives == 0) {
    return {};
  }
  std::vector<std::size_t> order(calls.truths.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater<>(),
                    [&](std::size_t row) { return calls.probabilities[row]; });
  ChartLine line{.x = {0}, .y = {0}};
  double hits = 0;
  double area = 0;
  for (std::size_t taken = 1; taken <= order.size(); ++taken) {
    const std::size_t row = order[taken - 1];
    hits += calls.truths[row];
    if (taken == order.size() || calls.probabilities[order[taken]] != calls.probabilities[row]) {
      const double x = (static_cast<double>(taken) - hits) / negatives;
      area += (x - line.x.back()) * (line.y.back() + (hits / positives)) / 2;
      line.x.push_back(x);
      line.y.push_back(hits / positives);
    }
  }
  line.label = fmt::format("{} (AUC {:.3f})", name, area);
  return thinned(line);
}

LineChart diagonal_chart(LineChart chart) {
  chart.lines = {{.x = {0, 1}, .y = {0, 1}, .style = LineStyle::guide}};
  chart.is_unit_square = true;
  return chart;
}

LineChart calibration_chart(const Calls& calls, const std::string& label) {
  const std::size_t bins = std::clamp<std::size_t>(calls.truths.size() / 20, 4, 10);
  std::vector<double> counts(bins);
  std::vector<double> predicted(bins);
  std::vector<double> observed(bins);
  for (std::size_t row = 0; row < calls.truths.size(); ++row) {
    const double probability = calls.probabilities[row];
    const std::size_t bin =
        std::min(static_cast<std::size_t>(probability * static_cast<double>(bins)), bins - 1);
    counts[bin] += 1;
    predicted[bin] += probability;
    observed[bin] += calls.truths[row];
  }
  ChartLine line{.label = label, .colour = 0};
  double gap = 0;
  for (std::size_t bin = 0; bin < bins; ++bin) {
    if (counts[bin] > 0) {
      line.x.push_back(predicted[bin] / counts[bin]);
      line.y.push_back(observed[bin] / counts[bin]);
      gap += std::abs(predicted[bin] - observed[bin]) / static_cast<double>(calls.truths.size());
    }
  }
  line.label += fmt::format(" (mean gap {:.3f})", gap);
  LineChart chart =
      diagonal_chart({.name = "calibration",
                      .title = "Calibration",
                      .x_label = fmt::format("predicted probability, in {} bins", bins),
                      .y_label = "share that is true"});
  chart.lines.push_back(line);
  chart.lines.push_back({.x = line.x, .y = line.y, .style = LineStyle::dots, .colour = 0});
  return chart;
}

CountChart label_confusions(const Scored& scored, const ScoreRules& rules,
                            const std::vector<std::int64_t>& labels) {
  CountChart chart{
      .name = "confusion",
      .title = scored.thresholds.defined()
                   ? "Confusion by label, at the chosen thresholds"
                   : fmt::format("Confusion by label, at a threshold of {:g}", rules.threshold),
      .x_label = "label present  |  label absent",
      .columns = {"found", "missed", "false", "clear"},
      .columns_per_share = 2};
  const at::Tensor called = scored.calls(rules).to(at::kDouble);
  for (const std::int64_t label : labels) {
    const Calls calls = known_calls(called.select(1, label), scored.targets.select(1, label));
    std::vector<std::int64_t>& counts = chart.counts.emplace_back(4);
    for (std::size_t row = 0; row < calls.truths.size(); ++row) {
      ++counts[(calls.truths[row] > 0 ? 0 : 2) + (calls.probabilities[row] > 0 ? 0 : 1)];
    }
    chart.rows.push_back(rules.classes[label]);
  }
  return chart;
}

/// The commonest, in their own order.
std::vector<std::int64_t> charted_classes(const at::Tensor& truths) {
  const std::vector<double> members = values_of(truths.gt(0.5).sum(0));
  std::vector<std::int64_t> classes(members.size());
  std::iota(classes.begin(), classes.end(), 0);
  std::ranges::stable_sort(classes, std::greater<>(),
                           [&](std::int64_t index) { return members[index]; });
  classes.resize(std::min(classes.size(), kMostChartedClasses));
  std::ranges::sort(classes);
  return classes;
}

}  // namespace

Section prediction_section(const Scored& scored, const ScoreRules& rules,
                           const Resampling& resampling) {
  const at::Tensor truths = scored.truth_by_class();
  const auto calls_of = [&](std::int64_t index) {
    return known_calls(scored.probabilities.select(1, index), truths.select(1, index));
  };
  const bool is_binary = rules.is_binary();
  const std::vector<std::int64_t> classes =
      is_binary ? std::vector{rules.positive.value_or(1)} : charted_classes(truths);
  std::vector<ChartLine> curves;
  for (const std::int64_t index : classes) {
    if (ChartLine line = roc_line(calls_of(index), rules.classes[index]); !line.x.empty()) {
      curves.push_back(std::move(line));
    }
  }

  Section section{.title = "Predictions",
                  .charts = spread_over_charts(diagonal_chart({.name = "roc",
                                                               .title = "ROC",
                                                               .x_label = "1 − specificity",
                                                               .y_label = "sensitivity"}),
                                               curves)};
  if (!is_binary && classes.size() < rules.classes.size()) {
    section.note = fmt::format("Curves are drawn for the {} commonest of {} classes.",
                               classes.size(), rules.classes.size());
  }
  if (is_binary) {
    section.charts.push_back(calibration_chart(calls_of(classes[0]), rules.classes[classes[0]]));
    if (!curves.empty() && scored.probabilities.isfinite().all().item<bool>()) {
      std::vector<ChartLine>& lines = section.charts.front().lines;
      lines.insert(lines.begin(), roc_band(scored, classes[0], resampling));
      lines.push_back(operating_point_mark(scored, rules, classes[0]));
      section.charts.push_back(decision_curve(scored, classes[0]));
    }
  } else if (scored.multi_label()) {
    section.charts.push_back(
        calibration_chart(known_calls(scored.probabilities, truths), "all labels"));
  } else {
    const auto [confidence, called] = scored.probabilities.max(1);
    section.charts.push_back(calibration_chart(
        known_calls(confidence, called.eq(scored.targets).to(at::kLong)), "the predicted class"));
  }
  section.count_charts = {scored.multi_label()
                              ? label_confusions(scored, rules, classes)
                              : confusion_chart(rules.classes, confusion_counts(scored, rules))};
  return section;
}

}  // namespace fovea::classify
