#include "fovea/tasks/classify/scores/class_scorer.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "fovea/base/text/text.h"
#include "fovea/tasks/classify/class_loss.h"
#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::classify {
namespace {

/// A patient has a label if any of their images has. Among three or more exclusive classes that
/// gives no answer where the images disagree.
std::optional<at::Tensor> patient_target(const at::Tensor& targets, const ScoreRules& rules) {
  if (rules.multi_label) {
    return targets.amax(0);
  }
  if (rules.is_binary()) {
    return rules.positive.value_or(1) == 1 ? targets.max() : targets.min();
  }
  return targets.max().equal(targets.min()) ? std::optional(targets[0]) : std::nullopt;
}

/// A case without a patient goes by its whole, and else stands alone.
std::vector<Indices> rows_of_patients(const Study& study, const Indices& indices) {
  std::vector<Indices> members;
  std::unordered_map<std::string, std::size_t> numbers;
  for (std::int64_t row = 0; row < std::ssize(indices); ++row) {
    const std::string& owner = study[indices[row]].owner();
    const std::size_t number =
        owner.empty() ? members.size() : numbers.emplace(owner, members.size()).first->second;
    members.resize(std::max(members.size(), number + 1));
    members[number].push_back(row);
  }
  return members;
}

/// ImageNet's.
constexpr std::size_t kMostClassesInMatrix = 1000;

std::vector<std::vector<std::int64_t>> confusion_matrix(const Confusions& counts,
                                                        std::size_t classes) {
  std::vector matrix(classes, std::vector<std::int64_t>(classes));
  for (const auto& [pair, count] : counts) {
    matrix[pair.first][pair.second] = count;
  }
  return matrix;
}

/// The mistakes that were made, the commonest first.
Json confused_pairs(const Confusions& counts, const std::vector<std::string>& classes) {
  std::multimap<std::int64_t, Confusions::key_type, std::greater<>> by_count;
  for (const auto& [pair, count] : counts) {
    if (pair.first != pair.second) {
      by_count.emplace(count, pair);
    }
  }
  Json pairs = Json::array();
  for (const auto& [count, pair] : by_count) {
    pairs.push_back(
        {{"true", classes[pair.first]}, {"called", classes[pair.second]}, {"count", count}});
  }
  return pairs;
}

}  // namespace

std::vector<MetricInfo> ClassScorer::declared() const {
  const std::string of_class = rules_.positive ? rules_.classes[*rules_.positive] : "mean";
  const bool is_weighted =
      rules_.multi_label &&
      std::ranges::any_of(rules_.weights, [](double weight) { return weight != 1; });
  const MetricInfo log_loss{
      .name = "log_loss", .title = is_weighted ? "Weighted log loss" : "Log loss", .direction = -1};
  std::vector<MetricInfo> all = {
      {.name = "auc", .title = rules_.is_binary() ? "AUC" : "AUC (mean)", .share_of = 1},
      {.name = "accuracy", .title = "Accuracy", .unit = "%", .share_of = 100}};
  for (const std::int64_t k : rules_.reported_top_k()) {
    all.push_back({.name = fmt::format("top{}_accuracy", k),
                   .title = fmt::format("Top-{} accuracy", k),
                   .unit = "%",
                   .share_of = 100});
  }
  all.push_back({.name = "sensitivity", .title = "Sensitivity (" + of_class + ")", .share_of = 1});
  all.push_back({.name = "specificity", .title = "Specificity (" + of_class + ")", .share_of = 1});
  std::ranges::move(ClinicalScores::declared(rules_, of_class), std::back_inserter(all));
  all.insert(rules_.multi_label ? all.begin() : all.end(), log_loss);
  all.push_back({.name = "loss", .title = "Loss", .direction = -1, .shown = false});
  return all;
}

void ClassScorer::add(std::int64_t index, const Fields& predicted) {
  indices_.push_back(index);
  std::ranges::copy(values_of(predicted[kProbabilities]), std::back_inserter(added_));
  if (const at::Tensor thresholds = chosen_thresholds(predicted, rules_); thresholds.defined()) {
    std::ranges::copy(values_of(thresholds), std::back_inserter(added_thresholds_));
  }
}

void ClassScorer::finish() {
  std::vector<double> weights(indices_.size());
  std::ranges::transform(indices_, weights.begin(),
                         [&](std::int64_t index) { return record_of(study_[index]).weight; });
  const auto by_row = [&](std::vector<double>& values) {
    return at::tensor(std::exchange(values, {}), at::kDouble)
        .reshape({std::ssize(indices_), std::ssize(rules_.classes)});
  };
  const bool has_thresholds = !added_.empty() && added_thresholds_.size() == added_.size();
  set_rows({by_row(added_), targets_of(study_, indices_, rules_.multi_label),
            has_thresholds ? by_row(added_thresholds_) : at::Tensor()},
           at::tensor(weights, at::kDouble));
}

void ClassScorer::set_rows(const Scored& scored, const at::Tensor& weights) {
  scored_ = scored;
  weights_ = weights;
  ranked_.emplace(scored, rules_);
  clinical_.emplace(scored, rules_);
  const at::Tensor& targets = scored.targets;
  const ClassLoss loss{at::tensor(rules_.weights, at::kDouble), focus_};
  losses_ = values_of(
      loss.of_probabilities(scored.probabilities, {{"target", targets}, {kWeightField, weights}}));
  loss_counts_ = values_of(rules_.multi_label ? targets.ge(0).sum(1) : at::ones_like(targets));
  if (const std::optional<std::int64_t> positive = rules_.positive) {
    positive_truths_ = values_of(scored.truth_of(*positive));
  }
}

ClassScorer ClassScorer::of_rows(const Scored& scored, const at::Tensor& weights) const {
  ClassScorer other(study_, rules_, focus_);
  other.set_rows(scored, weights);
  return other;
}

Metrics ClassScorer::metrics(std::span<const double> counts) const {
  const auto total = [&](const std::vector<double>& values) {
    return std::inner_product(counts.begin(), counts.end(), values.begin(), 0.0);
  };
  const Metrics ranked = ranked_.value().metrics(counts);
  const std::string headline = rules_.multi_label ? "log_loss" : "auc";
  Metrics metrics = {{headline, ranked[headline]}};
  for (const auto& [name, value] : ranked) {
    if (name == "log_loss") {
      clinical_.value().add_metrics(metrics, counts);
    }
    metrics.set(name, value);
  }
  metrics.set("loss", total(losses_) / total(loss_counts_));
  return metrics;
}

bool ClassScorer::counts_towards(const std::string& metric, std::int64_t row) const {
  if (rules_.positive && (metric == "ppv" || metric == "npv")) {
    return positive_truths_[row] >= 0 && clinical_.value().is_called(row) == (metric == "ppv");
  }
  if (!rules_.positive || (metric != "sensitivity" && metric != "specificity")) {
    return loss_counts_[row] > 0;
  }
  return positive_truths_[row] == (metric == "sensitivity" ? 1 : 0);
}

std::optional<Ranking> ClassScorer::ranking() const {
  if (!rules_.is_binary()) {
    return std::nullopt;
  }
  return Ranking{"auc",
                 values_of(scored_.probabilities.select(1, rules_.positive.value_or(1))),
                 {positive_truths_.begin(), positive_truths_.end()}};
}

Baseline ClassScorer::baseline() const {
  const at::Tensor& targets = scored_.targets;
  const std::int64_t rows = targets.size(0);
  const at::Tensor frequencies =
      rules_.multi_label
          ? targets.gt(0.5).sum(0).to(at::kDouble) / targets.ge(0).sum(0).clamp_min(1)
          : targets.bincount({}, std::ssize(rules_.classes)).to(at::kDouble) / rows;
  return {"class frequencies",
          of_rows({frequencies.expand({rows, -1}), targets, scored_.thresholds}, weights_)
              .metrics(std::vector<double>(rows, 1))};
}

Json ClassScorer::per_class_scores(Findings& findings) const {
  // Appended, as looking each name up would take a pass over the earlier ones.
  Json::object_t result;
  result.reserve(rules_.classes.size());
  std::vector<std::string> undefined;
  const std::vector<ClassScore> scores = ranked_.value().class_scores();
  for (std::size_t index = 0; index < scores.size(); ++index) {
    const ClassScore& score = scores[index];
    result.emplace_back(rules_.classes[index],
                        Json{{"samples", std::llround(score.positives)},
                             {"auc", json_number(score.auc)},
                             {"sensitivity", json_number(score.sensitivity)},
                             {"specificity", json_number(score.specificity)}});
    if (std::isnan(score.auc)) {
      undefined.push_back(rules_.classes[index]);
    }
  }
  if (!undefined.empty()) {
    findings.push_back(
        {FindingKind::rare_class,
         Severity::warning,
         fmt::format(
             "the AUC is undefined for {}: the scored samples need some with and some without a "
             "class. Means over classes leave such a class out",
             join_first(undefined, 10)),
         {}});
  }
  return result;
}

Json ClassScorer::patient_scores(const Resampling& resampling) const {
  const std::vector<Indices> members = rows_of_patients(study_, indices_);
  if (members.size() == indices_.size()) {
    return nullptr;
  }
  std::vector<at::Tensor> probabilities;
  std::vector<at::Tensor> targets;
  std::vector<std::int64_t> first_rows;
  Resampling by_patient{.resamples = resampling.resamples, .seed = resampling.seed};
  for (const Indices& rows : members) {
    const at::Tensor index = at::tensor(rows);
    if (const auto target = patient_target(scored_.targets.index_select(0, index), rules_)) {
      probabilities.push_back(scored_.probabilities.index_select(0, index).mean(0));
      targets.push_back(*target);
      first_rows.push_back(rows.front());
      by_patient.groups.push_back(resampling.groups[rows.front()]);
    }
  }
  if (targets.empty()) {
    return nullptr;
  }
  // A patient's images are all in one fold.
  const at::Tensor thresholds = scored_.thresholds.defined()
                                    ? scored_.thresholds.index_select(0, at::tensor(first_rows))
                                    : at::Tensor();
  Json result =
      scores_with_intervals(of_rows({at::stack(probabilities), at::stack(targets), thresholds},
                                    at::ones({std::ssize(targets)}, at::kDouble)),
                            by_patient);
  result["left_out"] = members.size() - targets.size();
  return result;
}

void ClassScorer::describe(Json& result, const Resampling& resampling, Findings& findings) const {
  result["classes"] = rules_.classes;
  if (rules_.positive) {
    result["positive"] = rules_.classes[*rules_.positive];
  }
  result["per_class"] = per_class_scores(findings);
  if (!rules_.multi_label) {
    const Confusions counts = confusion_counts(scored_, rules_);
    if (rules_.classes.size() <= kMostClassesInMatrix) {
      result["confusion"] = confusion_matrix(counts, rules_.classes.size());
    } else {
      result["confused"] = confused_pairs(counts, rules_.classes);
    }
  }
  if (Json patients = patient_scores(resampling); !patients.is_null()) {
    result["patients"] = std::move(patients);
  }
  if (!rules_.multi_label && !rules_.is_binary() && rules_.threshold != ScoreRules().threshold) {
    findings.push_back(
        {FindingKind::unsuited,
         Severity::warning,
         fmt::format("--threshold {} has no effect: of {} classes, the most probable is called",
                     rules_.threshold, rules_.classes.size()),
         {}});
  }
}

}  // namespace fovea::classify
