#include "fovea/tasks/classify/scores/rules.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/audit/labels.h"
#include "fovea/tasks/classify/labels/classes.h"

namespace fovea::classify {
namespace {

/// 2 for a usual name of a negative class, 1 for a name with such a word in it, and else 0.
int negativity(const std::string& name, const std::string& other) {
  const std::set<std::string> negatives = {"normal",   "benign", "healthy", "control", "controls",
                                           "negative", "neg",    "no",      "non",     "not",
                                           "none",     "absent", "false"};
  const std::string text = lowercase(trim(name));
  if (negatives.contains(text) || parse_real(text) == 0.0 || text == "no" + lowercase(other) ||
      text == "non" + lowercase(other)) {
    return 2;
  }
  return std::ranges::any_of(words_of(name),
                             [&](const std::string& word) { return negatives.contains(word); })
             ? 1
             : 0;
}

at::Tensor reach_threshold(const at::Tensor& probabilities, const ScoreRules& rules,
                           const at::Tensor& thresholds) {
  return thresholds.defined() ? probabilities.ge(thresholds) : probabilities.ge(rules.threshold);
}

}  // namespace

void declare_options(OptionSet& options, ScoreOptions& score) {
  options.heading("Scores");
  options.add("positive", score.positive, "The class that sensitivity and specificity describe")
      .placeholder("CLASS")
      .default_is(
          "of two, the one not named normal, benign or the like; else the mean over classes");
  options
      .add("threshold", score.threshold,
           "The probability from which a label, or the positive of two classes, is called. "
           "Training a "
           "classifier can choose it: youden, sensitivity=0.9 or specificity=0.9")
      .placeholder("X");
  options
      .add("class-weight", score.class_weights,
           "A class's weight in the loss, and a label's in the multi-label log loss")
      .placeholder("CLASS=WEIGHT")
      .default_is("1, but 2 for 'any' among the six head-CT labels");
  options.add("top-k", score.top_k, "Also report top-k accuracy, for each k below the class count")
      .range(1, 1e6);
}

ScoreOptions with_model_defaults(const ScoreOptions& given, const OptionSet& options,
                                 const ScoreOptions& of_model) {
  if (!ThresholdRule(given.threshold).aim.empty() && given.threshold != of_model.threshold) {
    throw InputError(
        "--threshold {}: the model was trained with {}. Only `train` chooses a threshold, as one "
        "chosen on the scored data would flatter them; here it takes a probability",
        given.threshold, of_model.threshold);
  }
  return {
      .positive = options.given(given.positive) ? given.positive : of_model.positive,
      .threshold = options.given(given.threshold) ? given.threshold : of_model.threshold,
      .class_weights = given.class_weights.empty() ? of_model.class_weights : given.class_weights,
      .top_k = options.given(given.top_k) ? given.top_k : of_model.top_k};
}

std::vector<std::int64_t> ScoreRules::reported_top_k() const {
  std::vector<std::int64_t> reported = top_k;
  std::erase_if(reported,
                [&](std::int64_t k) { return multi_label || k < 2 || k >= std::ssize(classes); });
  return reported;
}

ScoreRules score_rules(const ScoreOptions& options, const std::vector<std::string>& classes,
                       bool multi_label) {
  const ThresholdRule threshold(options.threshold);
  ScoreRules rules{.classes = classes,
                   .multi_label = multi_label,
                   .weights = class_weights(classes, multi_label, options.class_weights),
                   .threshold = threshold.fixed(),
                   .top_k = options.top_k,
                   .takes_chosen_thresholds = !threshold.aim.empty()};
  if (!options.positive.empty()) {
    rules.positive = class_index(classes, options.positive, "--positive");
  } else if (rules.is_binary()) {
    rules.positive = usual_positive(classes);
  }
  return rules;
}

std::int64_t usual_positive(const std::vector<std::string>& classes) {
  return negativity(classes[1], classes[0]) > negativity(classes[0], classes[1]) ? 0 : 1;
}

void name_positive_class(ScoreOptions& options, const std::vector<std::string>& classes,
                         bool multi_label) {
  if (const std::optional<std::int64_t> positive =
          score_rules(options, classes, multi_label).positive) {
    options.positive = classes[*positive];
  }
}

at::Tensor chosen_thresholds(const Fields& predicted, const ScoreRules& rules) {
  return rules.takes_chosen_thresholds && predicted.has(kThresholds) ? predicted[kThresholds]
                                                                     : at::Tensor();
}

at::Tensor leading_classes(const at::Tensor& probabilities, const ScoreRules& rules,
                           const at::Tensor& thresholds) {
  if (!rules.is_binary()) {
    return probabilities.argmax(1);
  }
  const std::int64_t positive = rules.positive.value_or(1);
  return at::where(reach_threshold(probabilities, rules, thresholds).select(1, positive), positive,
                   1 - positive);
}

at::Tensor decide(const at::Tensor& probabilities, const ScoreRules& rules,
                  const at::Tensor& thresholds) {
  if (rules.multi_label) {
    return reach_threshold(probabilities, rules, thresholds);
  }
  return at::zeros(probabilities.sizes(), at::kBool)
      .scatter_(1, leading_classes(probabilities, rules, thresholds).unsqueeze(1), true);
}

std::vector<std::string> called_classes(const Fields& predicted, const ScoreRules& rules) {
  const at::Tensor calls =
      decide(predicted[kProbabilities].unsqueeze(0), rules, chosen_thresholds(predicted, rules));
  const auto called = calls.accessor<bool, 2>();
  std::vector<std::string> names;
  for (std::int64_t index = 0; index < called.size(1); ++index) {
    if (called[0][index]) {
      names.push_back(rules.classes[index]);
    }
  }
  return names;
}

}  // namespace fovea::classify
