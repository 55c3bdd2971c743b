#include "fovea/score/intervals.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "fovea/base/log/progress.h"
#include "fovea/base/random.h"
#include "fovea/data/batch/parallel.h"

namespace fovea {
namespace {

constexpr double kTailShare = 0.025;

/// How often each row comes up when as many groups as there are are drawn with replacement.
std::vector<double> resampled_counts(const std::vector<std::int64_t>& groups,
                                     std::int64_t group_count, Key key) {
  Random random(key);
  std::vector<double> drawn(group_count);
  for (std::int64_t draw = 0; draw < group_count; ++draw) {
    drawn[random.integer(0, group_count)] += 1;
  }
  std::vector<double> counts(groups.size());
  std::ranges::transform(groups, counts.begin(), [&](std::int64_t group) { return drawn[group]; });
  return counts;
}

Json interval_of(const MetricInfo& metric, double value, std::vector<double> resampled,
                 std::size_t groups) {
  const auto range = central_range(std::move(resampled));
  if (!range || !std::isfinite(value) || (groups < 2 && metric.share_of == 0)) {
    return nullptr;
  }
  auto [low, high] = *range;
  // A bootstrap knows only what it has seen. Groups of a kind that is this common are all missed
  // once in 40 samples, and might score the opposite; for 5 of 5 that is Clopper and Pearson's
  // bound.
  const double unseen =
      1 - std::pow(kTailShare, 1 / static_cast<double>(std::max<std::size_t>(groups, 1)));
  if (metric.share_of > 0) {
    low = std::min(low, std::lerp(value, 0.0, unseen));
    high = std::max(high, std::lerp(value, metric.share_of, unseen));
  } else if (high - low <= 1e-12 * std::abs(value)) {
    low = value - (unseen * std::abs(value));
    high = value + (unseen * (value == 0 ? 1 : std::abs(value)));
  }
  return Json::array({json_number(low), json_number(std::min(high, metric.most.value_or(high)))});
}

}  // namespace

double sorted_quantile(const std::vector<double>& values, double share) {
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const double low = values[below];
  const double high = values[std::min(below + 1, values.size() - 1)];
  return low == high ? low : std::lerp(low, high, position - static_cast<double>(below));
}

double quantile_of(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return sorted_quantile(values, share);
}

std::vector<std::int64_t> renumbered_groups(const std::vector<std::int64_t>& groups) {
  std::vector<std::int64_t> distinct = groups;
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  std::vector<std::int64_t> numbers(groups.size());
  std::ranges::transform(groups, numbers.begin(), [&](std::int64_t group) {
    return std::ranges::lower_bound(distinct, group) - distinct.begin();
  });
  return numbers;
}

void for_each_resample(
    const Resampling& resampling,
    const std::function<void(std::int64_t draw, std::span<const double> counts)>& measure) {
  const std::vector<std::int64_t> groups = renumbered_groups(resampling.groups);
  if (groups.empty()) {
    return;
  }
  const std::int64_t group_count = std::ranges::max(groups) + 1;
  const Key key = Key(resampling.seed).with("bootstrap");
  Progress progress("bootstrap", resampling.resamples);
  for_each_index(resampling.resamples, [&](std::int64_t draw) {
    measure(draw, resampled_counts(groups, group_count, key.with(draw)));
    progress.advance();
  });
}

std::optional<std::pair<double, double>> central_range(std::vector<double> values) {
  std::erase_if(values, [](double one) { return std::isnan(one); });
  if (values.empty()) {
    return std::nullopt;
  }
  std::ranges::sort(values);
  return std::pair(sorted_quantile(values, kTailShare), sorted_quantile(values, 1 - kTailShare));
}

Json metric_intervals(const Scorer& scorer, const Metrics& metrics, const Resampling& resampling) {
  const std::vector<std::int64_t>& groups = resampling.groups;
  std::vector<Metrics> results(resampling.resamples);
  for_each_resample(resampling, [&](std::int64_t draw, std::span<const double> counts) {
    results[draw] = scorer.metrics(counts);
  });
  const std::vector<MetricInfo> declared = scorer.declared();
  Json intervals = Json::object();
  for (const auto& [name, value] : metrics) {
    std::vector<double> resampled;
    resampled.reserve(results.size());
    for (const Metrics& result : results) {
      resampled.push_back(result[name]);
    }
    std::set<std::int64_t> counted;
    for (std::int64_t row = 0; row < std::ssize(groups); ++row) {
      if (scorer.counts_towards(name, row)) {
        counted.insert(groups[row]);
      }
    }
    const auto info = std::ranges::find(declared, name, &MetricInfo::name);
    intervals[name] = interval_of(info == declared.end() ? MetricInfo() : *info, value,
                                  std::move(resampled), counted.size());
  }
  return intervals;
}

}  // namespace fovea
