#include "fovea/tasks/classify/scores/score_report.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "fovea/base/log.h"
#include "fovea/base/progress.h"
#include "fovea/base/random.h"
#include "fovea/base/text.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/score/bootstrap.h"
#include "fovea/tasks/classify/labels/classes.h"

namespace fovea::classify {
namespace {

Json interval_of_metric(const std::vector<Metrics>& resamples, const std::string& name) {
  std::vector<double> values(resamples.size());
  std::ranges::transform(resamples, values.begin(),
                         [&](const Metrics& metrics) { return metrics[name]; });
  const std::vector<double> ends = percentile_interval(values);
  return ends.empty() ? Json() : Json(ends);
}

Json bootstrap_intervals(const Scorer& scorer, const Metrics& metrics,
                         const std::vector<std::int64_t>& groups, int resamples, Key key) {
  const std::int64_t group_count = groups.empty() ? 0 : std::ranges::max(groups) + 1;
  // One group resamples to itself, which would look like certainty.
  std::vector<Metrics> results(group_count > 1 ? resamples : 0);
  Progress progress("bootstrap", std::ssize(results));
  for_each_index(std::ssize(results), [&](std::int64_t index) {
    results[index] = scorer.metrics(resampled_counts(groups, group_count, key.with(index)));
    progress.advance();
  });
  Json intervals = Json::object();
  for (const auto& [name, value] : metrics) {
    intervals[name] = interval_of_metric(results, name);
  }
  return intervals;
}

Json metrics_with_intervals(const Scorer& scorer, const std::vector<std::int64_t>& groups,
                            int resamples, Key key, Metrics all) {
  const Metrics metrics = scorer.metrics(std::vector<double>(groups.size(), 1));
  for (const auto& [name, value] : metrics) {
    all.set(name, value);
  }
  return {{"samples", groups.size()},
          {"metrics", to_json(all)},
          {"intervals", bootstrap_intervals(scorer, metrics, groups, resamples, key)}};
}

Json per_class_scores(const Scorer& scorer, const ScoreRules& rules, std::int64_t rows) {
  const std::vector<double> once(rows, 1);
  Json result = Json::object();
  std::vector<std::string> undefined;
  for (std::size_t index = 0; index < rules.classes.size(); ++index) {
    const ClassScore score = scorer.class_score(index, once);
    result[rules.classes[index]] = {{"samples", std::llround(score.positives)},
                                    {"auc", json_number(score.auc)},
                                    {"sensitivity", json_number(score.sensitivity)},
                                    {"specificity", json_number(score.specificity)}};
    if (std::isnan(score.auc)) {
      undefined.push_back(rules.classes[index]);
    }
  }
  if (!undefined.empty()) {
    log_warning(fmt::format(
        "the AUC is undefined for {}: the scored samples need some with and some without a "
        "class. Means over classes leave such a class out",
        join_first(undefined, 10)));
  }
  return result;
}

/// A patient has a label if any of their images has. Among three or more exclusive classes that
/// gives no answer where the images disagree.
std::optional<at::Tensor> patient_target(const at::Tensor& targets, const ScoreRules& rules) {
  if (targets.dim() == 2) {
    return targets.amax(0);
  }
  if (rules.classes.size() == 2) {
    return rules.positive.value_or(1) == 1 ? targets.max() : targets.min();
  }
  return targets.max().equal(targets.min()) ? std::optional(targets[0]) : std::nullopt;
}

/// Null when no patient has two images.
Json patient_scores(const Scored& scored, const ScoreRules& rules,
                    const std::vector<std::string>& patients,
                    const std::vector<std::int64_t>& groups, int resamples, Key key) {
  std::vector<std::vector<std::int64_t>> members;
  std::unordered_map<std::string, std::size_t> numbers;
  for (std::int64_t row = 0; row < std::ssize(patients); ++row) {
    const std::size_t number = patients[row].empty()
                                   ? members.size()
                                   : numbers.emplace(patients[row], members.size()).first->second;
    members.resize(std::max(members.size(), number + 1));
    members[number].push_back(row);
  }
  if (members.size() == patients.size()) {
    return nullptr;
  }

  std::vector<at::Tensor> probabilities;
  std::vector<at::Tensor> targets;
  std::vector<std::int64_t> patient_groups;
  for (const std::vector<std::int64_t>& rows : members) {
    const at::Tensor index = at::tensor(rows);
    if (const auto target = patient_target(scored.targets.index_select(0, index), rules)) {
      probabilities.push_back(scored.probabilities.index_select(0, index).mean(0));
      targets.push_back(*target);
      patient_groups.push_back(groups[rows.front()]);
    }
  }
  if (targets.empty()) {
    return nullptr;
  }
  Json result = metrics_with_intervals(
      Scorer({at::stack(probabilities), at::stack(targets)}, rules),
      renumbered_groups(patient_groups, std::ssize(targets)), resamples, key, {});
  result["left_out"] = members.size() - targets.size();
  return result;
}

}  // namespace

void declare_options(OptionSet& options, ScoreOptions& score) {
  options.heading("Scores");
  options.add("positive", score.positive, "The class that sensitivity and specificity describe")
      .placeholder("CLASS")
      .default_is("the second of two classes, else the mean over classes");
  options.add("threshold", score.threshold, "The probability from which a call is positive")
      .range(0, 1);
  options
      .add("class-weight", score.class_weights,
           "A class's weight in the loss, and a label's in the multi-label log loss")
      .placeholder("CLASS=WEIGHT")
      .default_is("1, but 2 for the label 'any'");
  options.add("top-k", score.top_k, "Also report top-k accuracy, for each k below the class count")
      .range(1, 1e6);
  options.add("resamples", score.resamples, "Bootstrap draws behind each interval").range(0, 1e6);
}

ScoreRules score_rules(const ScoreOptions& options, const std::vector<std::string>& classes,
                       bool multi_label) {
  ScoreRules rules{.classes = classes,
                   .weights = class_weights(classes, multi_label, options.class_weights),
                   .threshold = options.threshold,
                   .top_k = options.top_k};
  if (!options.positive.empty()) {
    rules.positive = class_index(classes, options.positive, "--positive");
  }
  return rules;
}

std::vector<std::vector<std::int64_t>> confusion_counts(const Scored& scored) {
  const std::int64_t classes = scored.probabilities.size(1);
  std::vector<std::vector<std::int64_t>> counts(classes, std::vector<std::int64_t>(classes));
  const at::Tensor pairs = at::stack({scored.targets, scored.probabilities.argmax(1)}, 1);
  const auto pair = pairs.accessor<std::int64_t, 2>();
  for (std::int64_t row = 0; row < pair.size(0); ++row) {
    ++counts[pair[row][0]][pair[row][1]];
  }
  return counts;
}

Json score_report(const Scored& scored, const ScoreRules& rules, const Grouping& grouping,
                  int resamples, std::int64_t seed, const Metrics& leading) {
  const std::int64_t rows = scored.targets.size(0);
  const std::vector<std::int64_t> groups = renumbered_groups(grouping.groups, rows);
  const Key key = Key(seed).with("bootstrap");
  const Scorer scorer(scored, rules);

  Json report = metrics_with_intervals(scorer, groups, resamples, key, leading);
  if (rules.positive || (!scored.multi_label() && rules.classes.size() == 2)) {
    report["positive"] = rules.classes[rules.positive.value_or(1)];
  }
  report["per_class"] = per_class_scores(scorer, rules, rows);
  if (!scored.multi_label()) {
    report["confusion"] = confusion_counts(scored);
  }
  const Json patients = patient_scores(scored, rules, grouping.patients, groups, resamples, key);
  if (!patients.is_null()) {
    report["patients"] = patients;
  }
  return report;
}

}  // namespace fovea::classify
