#include "fovea/tasks/classify/scores/decision_charts.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "fovea/score/intervals.h"
#include "fovea/tasks/classify/scores/clinical_scores.h"

namespace fovea::classify {
namespace {

constexpr std::size_t kCurveSteps = 100;

double curve_place(std::size_t step) { return static_cast<double>(step) / kCurveSteps; }

/// For each step of the false positive rate, the highest sensitivity within it.
std::vector<double> sensitivities_by_step(const std::vector<RankedCase>& ranked,
                                          std::span<const double> counts) {
  std::array<double, 2> totals{};
  for (const RankedCase& one : ranked) {
    totals.at(one.is_positive ? 1 : 0) += counts[one.row];
  }
  std::vector<double> steps(kCurveSteps + 1, totals[0] > 0 && totals[1] > 0 ? 0 : kUndefined);
  std::array<double, 2> called{};
  for (const RankedCase& one : std::isnan(steps.front()) ? std::span<const RankedCase>() : ranked) {
    called.at(one.is_positive ? 1 : 0) += counts[one.row];
    if (one.ends_tie) {
      steps[static_cast<std::size_t>(std::ceil(kCurveSteps * called[0] / totals[0]))] =
          called[1] / totals[1];
    }
  }
  std::partial_sum(steps.begin(), steps.end(), steps.begin(), std::ranges::max);
  return steps;
}

}  // namespace

ChartLine roc_band(const Scored& scored, std::int64_t positive, const Resampling& resampling) {
  const std::vector<RankedCase> ranked = ranked_cases(scored, positive);
  std::vector draws(kCurveSteps + 1, std::vector<double>(resampling.resamples));
  for_each_resample(resampling, [&](std::int64_t draw, std::span<const double> counts) {
    const std::vector<double> steps = sensitivities_by_step(ranked, counts);
    for (std::size_t step = 0; step < steps.size(); ++step) {
      draws[step][draw] = steps[step];
    }
  });
  ChartLine band{.label = "95 % band", .style = LineStyle::band, .colour = 0};
  for (std::size_t step = 0; step < draws.size(); ++step) {
    if (const auto range = central_range(draws[step])) {
      band.x.insert(band.x.begin(), curve_place(step));
      band.y.insert(band.y.begin(), range->first);
      band.x.push_back(curve_place(step));
      band.y.push_back(range->second);
    }
  }
  return band;
}

ChartLine operating_point_mark(const Scored& scored, const ScoreRules& rules,
                               std::int64_t positive) {
  const at::Tensor called = scored.calls(rules).select(1, positive).to(at::kDouble);
  const auto share_called = [&](double truth) {
    return called.masked_select(scored.truth_of(positive).eq(truth)).mean().item<double>();
  };
  std::string threshold = fmt::format("{:g}", rules.threshold);
  if (scored.thresholds.defined()) {
    const auto [low, high] = scored.thresholds.select(1, positive).aminmax();
    threshold = fmt::format("{:.2f}", low.item<double>()) +
                (low.equal(high) ? "" : fmt::format(" to {:.2f}, by fold", high.item<double>()));
  }
  return {.label = "threshold " + threshold,
          .x = {share_called(0)},
          .y = {share_called(1)},
          .style = LineStyle::rings,
          .colour = 1};
}

LineChart decision_curve(const Scored& scored, std::int64_t positive) {
  const at::Tensor truths = scored.truth_of(positive);
  const auto prevalence = truths.mean().item<double>();
  ChartLine model{.label = "the model"};
  ChartLine all{.label = "treat all", .style = LineStyle::dashed};
  for (std::size_t step = 1; step < kCurveSteps; ++step) {
    const double threshold = curve_place(step);
    const at::Tensor gains = truths - ((1 - truths) * harm_of_false_call(threshold));
    const at::Tensor called = scored.probabilities.select(1, positive).ge(threshold);
    for (const auto& [line, benefit] : {std::pair(&model, (gains * called).mean().item<double>()),
                                        std::pair(&all, gains.mean().item<double>())}) {
      line->x.push_back(threshold);
      // Far below 0 they would squeeze the part that matters.
      line->y.push_back(benefit < -prevalence / 4 ? kUndefined : benefit);
    }
  }
  return {.name = "net_benefit",
          .title = "Decision curve",
          .x_label = "threshold probability",
          .y_label = "net benefit",
          .lines = {model,
                    all,
                    {.label = "treat none", .x = {0, 1}, .y = {0, 0}, .style = LineStyle::guide}}};
}

}  // namespace fovea::classify
