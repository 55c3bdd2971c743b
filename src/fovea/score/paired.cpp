#include "fovea/score/paired.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "fovea/score/intervals.h"

namespace fovea {
namespace {

struct PairedTest {
  std::string name;
  std::optional<std::pair<double, double>> interval;
  double p_value = kUndefined;
};

/// For each row, the share of the other class's rows that it is rightly ranked against.
std::vector<double> placements(const Ranking& ranking) {
  std::array<std::vector<double>, 2> sorted;
  for (std::size_t row = 0; row < ranking.scores.size(); ++row) {
    sorted.at(ranking.is_positive[row] ? 1 : 0).push_back(ranking.scores[row]);
  }
  std::ranges::for_each(sorted, std::ranges::sort);
  std::vector<double> shares(ranking.scores.size());
  for (std::size_t row = 0; row < shares.size(); ++row) {
    const std::vector<double>& others = sorted.at(ranking.is_positive[row] ? 0 : 1);
    const auto tied = std::ranges::equal_range(others, ranking.scores[row]);
    const double below = (static_cast<double>(tied.begin() - others.begin()) +
                          (static_cast<double>(tied.size()) / 2)) /
                         static_cast<double>(others.size());
    shares[row] = ranking.is_positive[row] ? below : 1 - below;
  }
  return shares;
}

/// DeLong, DeLong and Clarke-Pearson (1988). Empty where the cases show no variance.
std::optional<PairedTest> delong_test(const Ranking& a, const Ranking& b, double difference) {
  constexpr double kNormalBound = 1.959963984540054;
  const std::vector<double> of_a = placements(a);
  const std::vector<double> of_b = placements(b);
  double variance = 0;
  for (const bool side : {false, true}) {
    double squares = 0;
    double count = 0;
    for (std::size_t row = 0; row < of_a.size(); ++row) {
      if (a.is_positive[row] == side) {
        squares += std::pow(of_a[row] - of_b[row] - difference, 2);
        ++count;
      }
    }
    variance += count > 1 ? squares / (count * (count - 1)) : kUndefined;
  }
  const double error = std::sqrt(variance);
  if (!(error > 1e-12)) {
    return std::nullopt;
  }
  return PairedTest{
      "DeLong", std::pair(difference - (kNormalBound * error), difference + (kNormalBound * error)),
      std::erfc(std::abs(difference) / (error * std::numbers::sqrt2))};
}

/// The p-value is the level at which the interval would just reach 0.
PairedTest bootstrap_test(std::vector<double> differences) {
  std::erase_if(differences, [](double one) { return std::isnan(one); });
  PairedTest test{"paired bootstrap", central_range(differences)};
  if (test.interval) {
    const auto rarer =
        std::min(std::ranges::count_if(differences, [](double one) { return one <= 0; }),
                 std::ranges::count_if(differences, [](double one) { return one >= 0; }));
    test.p_value = std::min(
        1.0, 2 * static_cast<double>(rarer + 1) / static_cast<double>(differences.size() + 1));
  }
  return test;
}

/// Equal infinities, as of two perfect images' PSNR, do not differ.
double difference_of(double a, double b) { return a == b ? 0 : a - b; }

}  // namespace

Json paired_differences(const Scorer& a, const Scorer& b, const Resampling& resampling) {
  const std::vector<std::int64_t> groups = renumbered_groups(resampling.groups);
  const std::int64_t group_count = groups.empty() ? 0 : std::ranges::max(groups) + 1;
  std::vector<std::pair<Metrics, Metrics>> draws(group_count > 1 ? resampling.resamples : 0);
  if (!draws.empty()) {
    for_each_resample(resampling, [&](std::int64_t draw, std::span<const double> counts) {
      draws[draw] = {a.metrics(counts), b.metrics(counts)};
    });
  }
  const std::vector<double> once(groups.size(), 1);
  const Metrics of_b = b.metrics(once);
  const std::optional<Ranking> ranking_a = a.ranking();
  const std::optional<Ranking> ranking_b = b.ranking();
  const bool can_rank = group_count == std::ssize(groups) && ranking_a && ranking_b;

  Json differences = Json::object();
  for (const auto& [name, value] : a.metrics(once)) {
    if (std::ranges::count(of_b, name, &Metrics::Entry::first) == 0) {
      continue;
    }
    const double difference = difference_of(value, of_b[name]);
    std::optional<PairedTest> test;
    if (can_rank && name == ranking_a->metric && std::isfinite(difference)) {
      test = delong_test(*ranking_a, *ranking_b, difference);
    }
    if (!test) {
      std::vector<double> resampled(std::isfinite(difference) ? draws.size() : 0);
      for (std::size_t draw = 0; draw < resampled.size(); ++draw) {
        resampled[draw] = difference_of(draws[draw].first[name], draws[draw].second[name]);
      }
      test = bootstrap_test(std::move(resampled));
    }
    differences[name] = {
        {"a", json_number(value)},
        {"b", json_number(of_b[name])},
        {"difference", json_number(difference)},
        {"interval", test->interval ? Json::array({json_number(test->interval->first),
                                                   json_number(test->interval->second)})
                                    : Json()},
        {"p_value", json_number(test->p_value)},
        {"test", test->name}};
  }
  return differences;
}

}  // namespace fovea
