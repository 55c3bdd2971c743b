#include "fovea/tasks/classify/scores/metrics.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace fovea::classify {
namespace {

constexpr double kProbabilityFloor = 1e-7;

double clipped_log_loss(double probability) {
  return -std::log(std::clamp(probability, kProbabilityFloor, 1 - kProbabilityFloor));
}

double ratio_or_undefined(double sum, double count) { return count > 0 ? sum / count : kUndefined; }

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

}  // namespace

at::Tensor probabilities_of(const at::Tensor& logits, bool multi_label) {
  const at::Tensor wide = logits.to(at::kCPU, at::kDouble);
  return multi_label ? wide.sigmoid() : wide.softmax(-1);
}

Scorer::Scorer(const Scored& scored, ScoreRules rules)
    : rules_(std::move(rules)), multi_label_(scored.multi_label()) {
  const at::Tensor probabilities = scored.probabilities.to(at::kDouble).contiguous();
  const at::Tensor targets = scored.targets.to(at::kDouble).contiguous();
  const auto count = static_cast<std::size_t>(probabilities.size(0));
  const auto classes = static_cast<std::size_t>(probabilities.size(1));
  rules_.weights.resize(classes, 1);
  ranked_.resize(classes);
  rows_.reserve(count);
  // A network that has diverged gives NaN, which can be neither sorted nor scored.
  if (probabilities.isnan().any().item<bool>()) {
    return;
  }

  const double* target = targets.const_data_ptr<double>();
  for (std::size_t row = 0; row < count; ++row) {
    const std::span values(probabilities.const_data_ptr<double>() + row * classes, classes);
    if (multi_label_) {
      add_multi_label_row(values, {target + row * classes, classes});
    } else {
      add_single_label_row(values, static_cast<std::int64_t>(target[row]));
    }
  }
  for (std::vector<Ranked>& ranked : ranked_) {
    std::ranges::sort(ranked, {}, &Ranked::probability);
  }
}

void Scorer::add_single_label_row(std::span<const double> probabilities, std::int64_t target) {
  const double own = probabilities[target];
  std::int64_t rank = 0;
  for (std::int64_t other = 0; other < std::ssize(probabilities); ++other) {
    const double probability = probabilities[other];
    rank += probability > own || (probability == own && other < target) ? 1 : 0;
    ranked_[other].push_back(
        {probability, static_cast<std::int32_t>(rows_.size()), other == target});
  }
  rows_.push_back({.labels = 1,
                   .correct = rank == 0 ? 1.0 : 0.0,
                   .loss = clipped_log_loss(own),
                   .loss_weight = 1,
                   .rank = rank});
}

void Scorer::add_multi_label_row(std::span<const double> probabilities,
                                 std::span<const double> targets) {
  RowSums sums;
  for (std::size_t label = 0; label < probabilities.size(); ++label) {
    if (targets[label] < 0) {
      continue;
    }
    const double probability = probabilities[label];
    const bool positive = targets[label] > 0.5;
    sums.labels += 1;
    sums.correct += (probability >= rules_.threshold) == positive ? 1 : 0;
    sums.loss += rules_.weights[label] * clipped_log_loss(positive ? probability : 1 - probability);
    sums.loss_weight += rules_.weights[label];
    ranked_[label].push_back({probability, static_cast<std::int32_t>(rows_.size()), positive});
  }
  rows_.push_back(sums);
}

ClassScore Scorer::class_score(std::size_t index, std::span<const double> counts) const {
  const std::vector<Ranked>& ranked = ranked_[index];
  double positives = 0;
  double negatives = 0;
  double ordered_pairs = 0;
  double true_positives = 0;
  double true_negatives = 0;
  for (std::size_t next = 0; next < ranked.size();) {
    const double probability = ranked[next].probability;
    double tied_positives = 0;
    double tied_negatives = 0;
    for (; next < ranked.size() && ranked[next].probability == probability; ++next) {
      (ranked[next].positive ? tied_positives : tied_negatives) += counts[ranked[next].row];
    }
    ordered_pairs += tied_positives * (negatives + tied_negatives / 2);
    positives += tied_positives;
    negatives += tied_negatives;
    if (probability >= rules_.threshold) {
      true_positives += tied_positives;
    } else {
      true_negatives += tied_negatives;
    }
  }
  return {.positives = positives,
          .auc = ratio_or_undefined(ordered_pairs, positives * negatives),
          .sensitivity = ratio_or_undefined(true_positives, positives),
          .specificity = ratio_or_undefined(true_negatives, negatives)};
}

void Scorer::add_class_metrics(Metrics& metrics, std::span<const double> counts) const {
  std::vector<ClassScore> scores;
  if (!multi_label_ && ranked_.size() == 2) {
    scores.push_back(class_score(rules_.positive.value_or(1), counts));
  } else {
    scores.reserve(ranked_.size());
    for (std::size_t index = 0; index < ranked_.size(); ++index) {
      scores.push_back(class_score(index, counts));
    }
  }
  metrics.set("auc", mean_of_defined(scores, &ClassScore::auc));
  if (rules_.positive && scores.size() > 1) {
    scores = {scores[*rules_.positive]};
  }
  metrics.set("sensitivity", mean_of_defined(scores, &ClassScore::sensitivity));
  metrics.set("specificity", mean_of_defined(scores, &ClassScore::specificity));
}

Metrics Scorer::metrics(std::span<const double> counts) const {
  RowSums total;
  std::vector<double> at_rank(ranked_.size());
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    total.labels += counts[row] * rows_[row].labels;
    total.correct += counts[row] * rows_[row].correct;
    total.loss += counts[row] * rows_[row].loss;
    total.loss_weight += counts[row] * rows_[row].loss_weight;
    at_rank[rows_[row].rank] += counts[row];
  }

  Metrics metrics;
  metrics.set("accuracy", ratio_or_undefined(100 * total.correct, total.labels));
  for (const std::int64_t k : rules_.top_k) {
    if (!multi_label_ && k > 1 && k < std::ssize(at_rank)) {
      const double within = std::accumulate(at_rank.begin(), at_rank.begin() + k, 0.0);
      metrics.set(fmt::format("top{}_accuracy", k), ratio_or_undefined(100 * within, total.labels));
    }
  }
  add_class_metrics(metrics, counts);
  metrics.set("log_loss", ratio_or_undefined(total.loss, total.loss_weight));
  return metrics;
}

Metrics classification_metrics(const Scored& scored, const ScoreRules& rules) {
  return Scorer(scored, rules).metrics(std::vector<double>(scored.targets.size(0), 1));
}

}  // namespace fovea::classify
