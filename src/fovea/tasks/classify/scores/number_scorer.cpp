#include "fovea/tasks/classify/scores/number_scorer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fovea/base/random.h"
#include "fovea/report/charts/markup.h"
#include "fovea/tasks/classify/labels/catalog.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::classify {

Metrics number_metrics(std::span<const double> predicted, std::span<const double> truths,
                       std::span<const double> counts) {
  const double total = std::reduce(counts.begin(), counts.end());
  const auto mean = [&](const auto& of_row) {
    double sum = 0;
    for (std::size_t row = 0; row < counts.size(); ++row) {
      sum += counts[row] > 0 ? counts[row] * of_row(predicted[row] - truths[row], truths[row]) : 0;
    }
    return sum / total;
  };
  const double centre = mean([](double, double truth) { return truth; });
  const double variance = mean([&](double, double truth) { return std::pow(truth - centre, 2); });
  const double squares = mean([](double error, double) { return error * error; });
  const double bias = mean([](double error, double) { return error; });
  const double reach =
      1.96 * std::sqrt(mean([&](double error, double) { return std::pow(error - bias, 2); }) *
                       total / (total - 1));
  return {{"mae", mean([](double error, double) { return std::abs(error); })},
          {"rmse", std::sqrt(squares)},
          {"r2", variance > 1e-24 * centre * centre ? 1 - (squares / variance) : kUndefined},
          {"bias", bias},
          {"lower_agreement", bias - reach},
          {"upper_agreement", bias + reach}};
}

std::vector<MetricInfo> NumberScorer::declared() const {
  return {{.name = "mae", .title = "MAE", .direction = -1},
          {.name = "rmse", .title = "RMSE", .direction = -1},
          {.name = "r2", .title = "R²", .most = 1},
          {.name = "bias", .title = "Bias", .direction = 0},
          {.name = "lower_agreement", .title = "Lower limit of agreement"},
          {.name = "upper_agreement", .title = "Upper limit of agreement", .direction = -1},
          {.name = "loss", .title = "Loss", .direction = -1, .shown = false}};
}

void NumberScorer::add(std::int64_t index, const Fields& predicted) {
  predicted_.push_back(predicted[kNumber].item<double>());
  truths_.push_back(record_of(study_[index]).number);
}

Metrics NumberScorer::metrics(std::span<const double> counts) const {
  return number_metrics(predicted_, truths_, counts);
}

Baseline NumberScorer::baseline() const {
  const double mean =
      std::reduce(truths_.begin(), truths_.end()) / static_cast<double>(truths_.size());
  return {"the mean", number_metrics(std::vector(truths_.size(), mean), truths_,
                                     std::vector(truths_.size(), 1.0))};
}

void NumberScorer::describe(Json& result, const Resampling& /*resampling*/,
                            Findings& /*findings*/) const {
  result["target"] = study_.classes.front();
}

Section NumberScorer::charts() const {
  constexpr std::int64_t kMostPoints = 2000;
  ChartLine pairs{.style = LineStyle::dots, .colour = 0};
  ChartLine errors = pairs;
  for (const std::int64_t row : spread_indices(std::ssize(truths_), kMostPoints)) {
    pairs.x.push_back(truths_[row]);
    pairs.y.push_back(predicted_[row]);
    errors.x.push_back(std::midpoint(predicted_[row], truths_[row]));
    errors.y.push_back(predicted_[row] - truths_[row]);
  }
  const auto ends_of = [](const std::vector<double>& values) {
    return std::vector{std::ranges::min(values), std::ranges::max(values)};
  };
  const Metrics all = metrics(std::vector(truths_.size(), 1.0));
  const auto level = [&](const std::string& metric, const std::string& label, LineStyle style) {
    return ChartLine{label, ends_of(errors.x), {all[metric], all[metric]}, style, 1};
  };
  const std::string& name = study_.classes.front();
  return {
      .title = "Predictions",
      .note = pairs.x.size() < truths_.size()
                  ? fmt::format("{} of the cases are drawn.", pairs.x.size())
                  : "",
      .charts = {
          {.name = "predicted",
           .title = "Predicted against true",
           .x_label = "true " + name,
           .y_label = "predicted",
           .lines = {{.x = ends_of(pairs.x), .y = ends_of(pairs.x), .style = LineStyle::guide},
                     pairs}},
          {.name = "bland_altman",
           .title = "Bland-Altman",
           .x_label = "mean of predicted and true " + name,
           .y_label = "predicted − true",
           .lines = {errors, level("bias", "bias " + number_text(all["bias"]), LineStyle::dashed),
                     level("lower_agreement",
                           fmt::format("95 % limits {} to {}", number_text(all["lower_agreement"]),
                                       number_text(all["upper_agreement"])),
                           LineStyle::guide),
                     level("upper_agreement", "", LineStyle::guide)}}}};
}

}  // namespace fovea::classify
