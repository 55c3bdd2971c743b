#include "fovea/tasks/classify/scores/metrics.h"

#include <ATen/ATen.h>

#include <cmath>

#include "fovea/tasks/classify/labels/classes.h"
#include "support/helpers.h"

namespace fovea::classify {
namespace {

ScoreRules rules_of(std::int64_t classes, bool multi_label = false,
                    const ScoreOptions& options = {}) {
  std::vector<std::string> names;
  names.reserve(classes);
  for (std::int64_t index = 0; index < classes; ++index) {
    names.emplace_back(1, static_cast<char>('a' + index));
  }
  return score_rules(options, names, multi_label);
}

Scored binary_scores(const std::vector<double>& scores, const std::vector<std::int64_t>& labels) {
  const at::Tensor second = at::tensor(scores, at::kDouble);
  return {at::stack({1 - second, second}, 1), at::tensor(labels)};
}

TEST(ClassifyMetrics, TiedScoresShareTheirRank) {
  const Metrics metrics =
      classification_metrics(binary_scores({0.1, 0.4, 0.4, 0.8}, {0, 0, 1, 1}), rules_of(2));
  EXPECT_EQ(metrics["auc"], 0.875);
  EXPECT_EQ(metrics["sensitivity"], 0.5);
  EXPECT_EQ(metrics["specificity"], 1);
  EXPECT_FALSE(to_json(metrics).contains("top2_accuracy"));
}

TEST(ClassifyMetrics, AucIsUndefinedWithOneSideEmptyOrWithoutNumbers) {
  EXPECT_TRUE(
      std::isnan(classification_metrics(binary_scores({0.1, 0.9}, {1, 1}), rules_of(2))["auc"]));
  EXPECT_TRUE(
      std::isnan(classification_metrics(binary_scores({NAN, 0.9}, {0, 1}), rules_of(2))["auc"]));
}

TEST(ClassifyMetrics, TopKTiesGoToTheLowerClass) {
  const Metrics metrics = classification_metrics({at::full({4, 4}, 0.25), at::arange(4)},
                                                 rules_of(4, false, {.top_k = {2, 3, 4, 9}}));
  EXPECT_EQ(metrics["accuracy"], 25);
  EXPECT_EQ(metrics["top2_accuracy"], 50);
  EXPECT_EQ(metrics["top3_accuracy"], 75);
  EXPECT_FALSE(to_json(metrics).contains("top4_accuracy"));
}

TEST(ClassifyMetrics, TheLogLossDividesByTheWeightsAndClips) {
  const at::Tensor logits = at::arange(-2, 4).unsqueeze(0);
  const at::Tensor targets = at::tensor({0.F, 0.F, 0.F, 1.F, 0.F, 1.F}).unsqueeze(0);
  const ScoreRules rules = score_rules({}, head_ct_labels(), true);
  EXPECT_NEAR(classification_metrics({probabilities_of(logits, true), targets}, rules)["log_loss"],
              0.524386, 1e-6);
  EXPECT_NEAR(classification_metrics({1 - targets, targets}, rules)["log_loss"], -std::log(1e-7),
              1e-6);
}

TEST(ClassifyMetrics, CountsScoreLikeRepeatedRows) {
  Random random(Key(5));
  const at::Tensor logits = at::empty({40, 3});
  random.fill_normal({logits.mutable_data_ptr<float>(), 120});
  const Scored scored{probabilities_of(logits.round(), false), at::arange(40) % 3};
  std::vector<double> counts(40);
  std::ranges::generate(counts, [&] { return static_cast<double>(random.integer(0, 4)); });
  const at::Tensor repeats = at::tensor(counts).to(at::kLong);
  const Metrics repeated =
      classification_metrics({scored.probabilities.repeat_interleave(repeats, 0),
                              scored.targets.repeat_interleave(repeats)},
                             rules_of(3));
  for (const auto& [name, value] : RankedScores(scored, rules_of(3)).metrics(counts)) {
    EXPECT_NEAR(value, repeated[name], 1e-12) << name;
  }
}

TEST(ClassifyMetrics, EachLabelsAucIsTheShareOfOrderedPairsAmongItsKnownRows) {
  for (std::int64_t seed = 0; seed < 20; ++seed) {
    at::manual_seed(seed);
    const at::Tensor targets = at::randint(-1, 2, {40, 3}).to(at::kFloat);
    const at::Tensor probabilities =
        (at::randint(6, {40, 3}) + 2 * (targets + 1)).to(at::kDouble) / 10;
    const std::vector<ClassScore> scores =
        RankedScores({probabilities, targets}, rules_of(3, true)).class_scores();
    for (std::int64_t label = 0; label < 3; ++label) {
      const auto side = [&](int truth) {
        return probabilities.select(1, label).masked_select(targets.select(1, label) == truth);
      };
      const at::Tensor ordered = (1 + (side(1).unsqueeze(1) - side(0)).sign()) / 2;
      EXPECT_NEAR(scores[label].auc, ordered.mean().item<double>(), 1e-12);
      EXPECT_NEAR(scores[label].specificity, (side(0) < 0.5).to(at::kDouble).mean().item<double>(),
                  1e-12);
    }
  }
}

TEST(ClassifyRules, ThePositiveClassIsTheOneNotNamedAsANegative) {
  for (const auto& [positive, negative] :
       {std::pair("cancer", "normal"), std::pair("abnormal", "Normal"), std::pair("1", "0"),
        std::pair("covid", "non-covid"), std::pair("0_cancer", "1_normal"),
        std::pair("not normal", "normal"), std::pair("AD", "HealthyControl"),
        std::pair("glioma", "noglioma")}) {
    EXPECT_EQ(usual_positive({positive, negative}), 0) << positive;
    EXPECT_EQ(usual_positive({negative, positive}), 1) << positive;
  }
  EXPECT_EQ(usual_positive({"cat", "dog"}), 1);
  EXPECT_EQ(usual_positive({"benign", "normal"}), 1);
}

TEST(ClassifyRules, TheThresholdDecidesTwoClassesAndLabelsButNotThreeClasses) {
  const ScoreOptions low{.positive = "a", .threshold = "0.3"};
  const Scored scored = binary_scores({0.6, 0.8}, {0, 1});
  EXPECT_EQ(called_classes({{kProbabilities, scored.probabilities[0]}}, rules_of(2, false, low)),
            std::vector<std::string>{"a"});
  EXPECT_EQ(classification_metrics(scored, rules_of(2, false, low))["accuracy"], 100);
  EXPECT_EQ(confusion_counts(scored, rules_of(2, false, low)).at({0, 0}), 1);
  const at::Tensor three = at::tensor({0.35, 0.45, 0.2});
  EXPECT_EQ(called_classes({{kProbabilities, three}}, rules_of(3, false, low)),
            std::vector<std::string>{"b"});
  EXPECT_EQ(called_classes({{kProbabilities, three}}, rules_of(3, true, low)),
            (std::vector<std::string>{"a", "b"}));
}

}  // namespace
}  // namespace fovea::classify
