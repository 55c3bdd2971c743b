#include "fovea/tasks/classify/scores/metrics.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace fovea::classify {
namespace {

double clipped_log_loss(double probability) {
  return -std::log(std::clamp(probability, kProbabilityFloor, 1 - kProbabilityFloor));
}

double mean_of_defined(const std::vector<ClassScore>& scores, double ClassScore::* field) {
  double sum = 0;
  double count = 0;
  for (const ClassScore& score : scores) {
    if (!std::isnan(score.*field)) {
      sum += score.*field;
      ++count;
    }
  }
  return ratio_or_undefined(sum, count);
}

double count_of_rows(const std::vector<std::int32_t>& rows, std::span<const double> counts) {
  double sum = 0;
  for (const std::int32_t row : rows) {
    sum += counts[row];
  }
  return sum;
}

}  // namespace

at::Tensor Scored::truth_of(std::int64_t index) const {
  return (multi_label() ? targets.select(1, index) : targets.eq(index)).to(at::kDouble);
}

at::Tensor Scored::truth_by_class() const {
  return multi_label() ? targets : at::one_hot(targets, probabilities.size(1));
}

RankedScores::RankedScores(const Scored& scored, ScoreRules rules)
    : rules_(std::move(rules)), rows_(scored.targets.size(0)) {
  const Scored wide{scored.probabilities.to(at::kDouble), scored.targets, scored.thresholds};
  rules_.weights.resize(rules_.classes.size(), 1);
  // A network that has diverged gives NaN, which can be neither sorted nor scored.
  if (wide.probabilities.isnan().any().item<bool>()) {
    return;
  }
  const at::Tensor calls = wide.calls(rules_);
  for (std::int64_t index = 0; index < std::ssize(rules_.classes); ++index) {
    add_class(index, wide, calls);
  }
  if (!rules_.multi_label) {
    add_ranks(wide);
  }
}

void RankedScores::add_class(std::int64_t index, const Scored& scored, const at::Tensor& calls) {
  const at::Tensor truths = scored.truth_of(index);
  const auto truth = truths.accessor<double, 1>();
  const auto probabilities = scored.probabilities.accessor<double, 2>();
  const auto called = calls.accessor<bool, 2>();
  const double weight = rules_.multi_label ? rules_.weights[index] : 1;
  ClassRows& own = classes_.emplace_back();
  double lowest_positive = INFINITY;
  for (std::int32_t row = 0; row < truth.size(0); ++row) {
    if (truth[row] < 0) {
      own.unknown.push_back(row);
      continue;
    }
    const double probability = probabilities[row][index];
    const bool positive = truth[row] > 0.5;
    const bool is_right = called[row][index] == positive;
    if (!is_right) {
      (positive ? own.missed : own.false_calls).push_back(row);
    }
    lowest_positive = positive ? std::min(lowest_positive, probability) : lowest_positive;
    if (positive || rules_.multi_label) {
      RowSums& sums = rows_[row];
      sums.labels += 1;
      sums.correct += is_right ? 1 : 0;
      sums.loss += weight * clipped_log_loss(positive ? probability : 1 - probability);
      sums.loss_weight += weight;
    }
  }

  std::vector<std::pair<double, std::int32_t>> contested;
  for (std::int32_t row = 0; row < truth.size(0); ++row) {
    if (truth[row] >= 0 && probabilities[row][index] >= lowest_positive) {
      contested.emplace_back(probabilities[row][index], row);
    }
  }
  std::ranges::sort(contested, std::greater<>());
  own.ranked.reserve(contested.size());
  for (std::size_t at = 0; at < contested.size(); ++at) {
    const auto [probability, row] = contested[at];
    own.ranked.push_back({row, truth[row] > 0.5,
                          at + 1 == contested.size() || contested[at + 1].first != probability});
  }
}

void RankedScores::add_ranks(const Scored& scored) {
  const auto probabilities = scored.probabilities.accessor<double, 2>();
  const auto targets = scored.targets.accessor<std::int64_t, 1>();
  for (std::int64_t row = 0; row < targets.size(0); ++row) {
    const double own = probabilities[row][targets[row]];
    for (std::int64_t other = 0; other < probabilities.size(1); ++other) {
      const double probability = probabilities[row][other];
      rows_[row].rank += probability > own || (probability == own && other < targets[row]) ? 1 : 0;
    }
  }
}

ClassScore RankedScores::class_score(std::size_t index, std::span<const double> counts,
                                     double total) const {
  if (classes_.empty()) {
    return {};
  }
  const ClassRows& own = classes_[index];
  double positives = 0;
  double negatives_above = 0;
  double wrong_pairs = 0;
  std::array<double, 2> tied{};
  for (const Ranked& entry : own.ranked) {
    tied[entry.positive ? 1 : 0] += counts[entry.row];
    if (entry.ends_tie) {
      wrong_pairs += tied[1] * (negatives_above + tied[0] / 2);
      positives += tied[1];
      negatives_above += tied[0];
      tied = {};
    }
  }
  const double negatives = total - positives - count_of_rows(own.unknown, counts);
  return {
      .positives = positives,
      .auc = ratio_or_undefined(positives * negatives - wrong_pairs, positives * negatives),
      .sensitivity = ratio_or_undefined(positives - count_of_rows(own.missed, counts), positives),
      .specificity =
          ratio_or_undefined(negatives - count_of_rows(own.false_calls, counts), negatives)};
}

std::vector<ClassScore> RankedScores::class_scores() const {
  const std::vector<double> once(rows_.size(), 1);
  std::vector<ClassScore> scores(rules_.classes.size());
  for (std::size_t index = 0; index < scores.size(); ++index) {
    scores[index] = class_score(index, once, static_cast<double>(once.size()));
  }
  return scores;
}

void RankedScores::add_class_metrics(Metrics& metrics, std::span<const double> counts) const {
  const double total = std::reduce(counts.begin(), counts.end());
  std::vector<ClassScore> scores(rules_.is_binary() ? 1 : rules_.classes.size());
  for (std::size_t index = 0; index < scores.size(); ++index) {
    scores[index] =
        class_score(rules_.is_binary() ? rules_.positive.value_or(1) : index, counts, total);
  }
  metrics.set("auc", mean_of_defined(scores, &ClassScore::auc));
  if (rules_.positive && scores.size() > 1) {
    scores = {scores[*rules_.positive]};
  }
  metrics.set("sensitivity", mean_of_defined(scores, &ClassScore::sensitivity));
  metrics.set("specificity", mean_of_defined(scores, &ClassScore::specificity));
}

Metrics RankedScores::metrics(std::span<const double> counts) const {
  RowSums total;
  std::vector<double> at_rank(rules_.classes.size());
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    total.labels += counts[row] * rows_[row].labels;
    total.correct += counts[row] * rows_[row].correct;
    total.loss += counts[row] * rows_[row].loss;
    total.loss_weight += counts[row] * rows_[row].loss_weight;
    at_rank[rows_[row].rank] += counts[row];
  }
  Metrics metrics;
  metrics.set("accuracy", ratio_or_undefined(100 * total.correct, total.labels));
  for (const std::int64_t k : rules_.reported_top_k()) {
    const double within = std::accumulate(at_rank.begin(), at_rank.begin() + k, 0.0);
    metrics.set(fmt::format("top{}_accuracy", k), ratio_or_undefined(100 * within, total.labels));
  }
  add_class_metrics(metrics, counts);
  metrics.set("log_loss", ratio_or_undefined(total.loss, total.loss_weight));
  return metrics;
}

Metrics classification_metrics(const Scored& scored, const ScoreRules& rules) {
  return RankedScores(scored, rules).metrics(std::vector<double>(scored.targets.size(0), 1));
}

Confusions confusion_counts(const Scored& scored, const ScoreRules& rules) {
  Confusions counts;
  const at::Tensor pairs = at::stack(
      {scored.targets, leading_classes(scored.probabilities, rules, scored.thresholds)}, 1);
  const auto pair = pairs.accessor<std::int64_t, 2>();
  for (std::int64_t row = 0; row < pair.size(0); ++row) {
    ++counts[{pair[row][0], pair[row][1]}];
  }
  return counts;
}

}  // namespace fovea::classify
