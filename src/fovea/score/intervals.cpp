#include "fovea/score/bootstrap.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace fovea {

std::vector<std::int64_t> renumbered_groups(const std::vector<std::int64_t>& groups,
                                            std::int64_t rows) {
  std::unordered_map<std::int64_t, std::int64_t> numbers;
  std::vector<std::int64_t> result(rows);
  for (std::int64_t row = 0; row < rows; ++row) {
    result[row] = numbers.emplace(groups.empty() ? row : groups[row], numbers.size()).first->second;
  }
  return result;
}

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

std::vector<double> percentile_interval(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) {
    return {};
  }
  std::ranges::sort(values);
  const auto quantile = [&](double share) {
    const double position = share * static_cast<double>(values.size() - 1);
    const auto below = static_cast<std::size_t>(position);
    return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)],
                     position - static_cast<double>(below));
  };
  return {quantile(0.025), quantile(0.975)};
}

std::vector<double> bootstrap_interval(const std::vector<std::int64_t>& groups, int resamples,
                                       std::int64_t seed, const Statistic& statistic) {
  const std::vector<std::int64_t> numbers = renumbered_groups(groups, std::ssize(groups));
  const std::int64_t group_count = numbers.empty() ? 0 : std::ranges::max(numbers) + 1;
  std::vector<double> values(group_count > 1 ? resamples : 0);
  for (std::int64_t draw = 0; draw < std::ssize(values); ++draw) {
    values[draw] =
        statistic(resampled_counts(numbers, group_count, Key(seed).with("bootstrap").with(draw)));
  }
  return percentile_interval(values);
}

std::vector<double> interval_of_mean(const std::vector<double>& values,
                                     const std::vector<std::int64_t>& groups, std::int64_t seed) {
  const auto mean = [&](const std::vector<double>& counts) {
    double sum = 0;
    double count = 0;
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (counts[row] > 0 && !std::isnan(values[row])) {
        sum += counts[row] * values[row];
        count += counts[row];
      }
    }
    return sum / count;
  };
  return bootstrap_interval(renumbered_groups(groups, std::ssize(values)), 1000, seed, mean);
}

}  // namespace fovea
