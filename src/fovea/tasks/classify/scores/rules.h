#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/json_fields.h"
#include "fovea/base/options/options.h"

namespace fovea::classify {

/// Each field is explained by its option's help.
struct ScoreOptions {
  std::string positive;
  double threshold = 0.5;
  std::vector<std::string> class_weights;
  std::vector<std::int64_t> top_k = {2, 5};
};

/// What a model keeps of them.
void visit(ScoreOptions& score, const auto& field) {
  field("positive", score.positive);
  field("threshold", score.threshold);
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

/// Softmax, or a sigmoid per label, in float64 so that confident scores do not tie.
at::Tensor probabilities_of(const at::Tensor& logits, bool multi_label);

/// The one decision behind scores, reports, files and the library: bool [N, C] for probabilities
/// [N, C]. A label, or the positive of two classes, is called from the threshold up. Of more
/// classes it is the most probable, or the first of those.
at::Tensor decide(const at::Tensor& probabilities, const ScoreRules& rules);
/// The names that decide() calls for probabilities [C].
std::vector<std::string> called_classes(const at::Tensor& probabilities, const ScoreRules& rules);
/// int64 [N]: the class that decide() calls, or the most probable of several labels.
at::Tensor leading_classes(const at::Tensor& probabilities, const ScoreRules& rules);

}  // namespace fovea::classify
