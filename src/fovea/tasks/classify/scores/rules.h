#pragma once

#include <ATen/core/Tensor.h>
#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/json/json_fields.h"
#include "fovea/base/options/options.h"
#include "fovea/data/sample.h"
#include "fovea/tasks/classify/linear/link.h"
#include "fovea/tasks/classify/scores/thresholds.h"

namespace fovea::classify {

/// Each field is explained by its option's help.
struct ScoreOptions {
  std::string positive;
  std::string threshold = "0.5";
  std::vector<std::string> class_weights;
  std::vector<std::int64_t> top_k = {2, 5};
};

/// What a model keeps of them.
void visit(ScoreOptions& score, const auto& field) {
  field("positive", score.positive);
  const ThresholdRule given(score.threshold);
  double fixed = given.fixed();
  std::string rule = given.aim.empty() ? "" : score.threshold;
  field("threshold", fixed);
  field("threshold_rule", rule, kMayBeAbsent);
  score.threshold = rule.empty() ? fmt::format("{}", fixed) : rule;
  field("class_weights", score.class_weights);
  field("top_k", score.top_k, kMayBeAbsent);
}

void declare_options(OptionSet& options, ScoreOptions& score);
/// `given`, which `options` has filled, with a model's own where the user gave nothing.
ScoreOptions with_model_defaults(const ScoreOptions& given, const OptionSet& options,
                                 const ScoreOptions& of_model);

/// How probabilities become calls and scores.
struct ScoreRules {
  std::vector<std::string> classes;
  bool multi_label = false;
  /// Of the loss, and of a multi-label log loss; empty for all 1.
  std::vector<double> weights;
  /// The class that sensitivity and specificity describe. Unset, they are means over classes.
  /// One of two exclusive classes is always positive.
  std::optional<std::int64_t> positive;
  double threshold = 0.5;
  std::vector<std::int64_t> top_k = {2, 5};
  /// Whether thresholds that come with a prediction take the place of `threshold`.
  bool takes_chosen_thresholds = false;

  bool is_binary() const { return !multi_label && classes.size() == 2; }
  /// Those of `top_k` that say more than the accuracy, and are below the class count.
  std::vector<std::int64_t> reported_top_k() const;
};

ScoreRules score_rules(const ScoreOptions& options, const std::vector<std::string>& classes,
                       bool multi_label);

/// Of two classes, the one that is not named as a negative usually is, and else the second.
std::int64_t usual_positive(const std::vector<std::string>& classes);

/// Spells out the positive class of score_rules(), if there is one, for a model to keep.
void name_positive_class(ScoreOptions& options, const std::vector<std::string>& classes,
                         bool multi_label);

/// Softmax, or a sigmoid per label.
inline at::Tensor probabilities_of(const at::Tensor& logits, bool multi_label) {
  return values_of_logits(logits, multi_label ? Link::sigmoid : Link::softmax);
}

// The fields of a prediction, each float64 [classes].
inline constexpr const char* kProbabilities = "probabilities";
/// The model's own, which differ between folds where they were chosen on data.
inline constexpr const char* kThresholds = "thresholds";

/// Those of the prediction, if the rules take them; else undefined.
at::Tensor chosen_thresholds(const Fields& predicted, const ScoreRules& rules);

/// The one decision behind scores, reports, files and the library: bool [N, C] for probabilities
/// [N, C]. A label, or the positive of two classes, is called from the threshold up. Of more
/// classes it is the most probable, or the first of those. `thresholds` are [N, C] or [C].
at::Tensor decide(const at::Tensor& probabilities, const ScoreRules& rules,
                  const at::Tensor& thresholds = {});
/// The names that decide() calls for one prediction.
std::vector<std::string> called_classes(const Fields& predicted, const ScoreRules& rules);
/// int64 [N]: the class that decide() calls, or the most probable of several labels.
at::Tensor leading_classes(const at::Tensor& probabilities, const ScoreRules& rules,
                           const at::Tensor& thresholds = {});

}  // namespace fovea::classify
