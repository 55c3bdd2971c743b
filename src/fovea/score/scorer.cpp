#include "fovea/score/scorer.h"

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/score/intervals.h"

namespace fovea {

Metrics weighted_means(const std::vector<Metrics>& rows, std::span<const double> counts) {
  if (rows.empty()) {
    return {};
  }
  const auto size = static_cast<std::size_t>(std::ranges::distance(rows.front()));
  std::vector<double> sums(size);
  std::vector<double> totals(size);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::size_t column = 0;
    for (const auto& [name, value] : rows[row]) {
      if (counts[row] > 0 && !std::isnan(value)) {
        sums.at(column) += counts[row] * value;
        totals[column] += counts[row];
      }
      ++column;
    }
  }
  Metrics means;
  std::size_t column = 0;
  for (const auto& [name, value] : rows.front()) {
    means.set(name, totals[column] > 0 ? sums[column] / totals[column] : kUndefined);
    ++column;
  }
  return means;
}

Metrics MeanScorer::metrics(std::span<const double> counts) const {
  return weighted_means(rows_, counts);
}

Baseline MeanScorer::baseline() const {
  return {baseline_name_,
          weighted_means(baseline_rows_, std::vector<double>(baseline_rows_.size(), 1))};
}

void MeanScorer::add_row(Metrics own, Metrics baseline) {
  rows_.push_back(std::move(own));
  baseline_rows_.push_back(std::move(baseline));
}

void ScorerRows::add(std::int64_t /*index*/, const Fields& /*predicted*/) {
  throw Error("a finished scorer takes no more cases");
}

Metrics ScorerRows::metrics(std::span<const double> counts) const {
  std::vector<double> of_whole(count_);
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    of_whole[rows_[row]] = counts[row];
  }
  return whole_.metrics(of_whole);
}

std::optional<Ranking> ScorerRows::ranking() const {
  const std::optional<Ranking> whole = whole_.ranking();
  if (!whole) {
    return std::nullopt;
  }
  Ranking own{.metric = whole->metric};
  for (const std::int64_t row : rows_) {
    own.scores.push_back(whole->scores[row]);
    own.is_positive.push_back(whole->is_positive[row]);
  }
  return own;
}

Json scores_with_intervals(const Scorer& scorer, const Resampling& resampling) {
  const std::vector<std::int64_t> groups = renumbered_groups(resampling.groups);
  const Metrics metrics = scorer.metrics(std::vector<double>(groups.size(), 1));
  const Baseline baseline = scorer.baseline();
  return {{"samples", groups.size()},
          {"groups", groups.empty() ? 0 : std::ranges::max(groups) + 1},
          {"metrics", to_json(metrics)},
          {"intervals", metric_intervals(scorer, metrics, resampling)},
          {"baseline", {{"name", baseline.name}, {"metrics", to_json(baseline.metrics)}}}};
}

Json to_json(const std::vector<MetricInfo>& declared) {
  Json object = Json::object();
  for (const MetricInfo& metric : declared) {
    object[metric.name] = {{"title", metric.title},
                           {"unit", metric.unit},
                           {"direction", metric.direction},
                           {"shown", metric.shown},
                           {"baseline_of", metric.baseline_of}};
  }
  return object;
}

}  // namespace fovea
