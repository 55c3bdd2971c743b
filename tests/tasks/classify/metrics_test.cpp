#include <ATen/ATen.h>

#include <cmath>

#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/tasks/classify/scores/score_report.h"
#include "support/helpers.h"

namespace fovea::classify {
namespace {

Scored binary_scores(const std::vector<double>& scores, const std::vector<std::int64_t>& labels) {
  const at::Tensor second = at::tensor(scores, at::kDouble);
  return {at::stack({1 - second, second}, 1), at::tensor(labels)};
}

TEST(ClassifyMetrics, TiedScoresShareTheirRank) {
  const Metrics metrics =
      classification_metrics(binary_scores({0.1, 0.4, 0.4, 0.8}, {0, 0, 1, 1}), {});
  EXPECT_EQ(metrics["auc"], 0.875);
  EXPECT_EQ(metrics["sensitivity"], 0.5);
  EXPECT_EQ(metrics["specificity"], 1);
  EXPECT_FALSE(to_json(metrics).contains("top2_accuracy"));
}

TEST(ClassifyMetrics, AucIsUndefinedWithOneSideEmptyOrWithoutNumbers) {
  EXPECT_TRUE(std::isnan(classification_metrics(binary_scores({0.1, 0.9}, {1, 1}), {})["auc"]));
  EXPECT_TRUE(std::isnan(classification_metrics(binary_scores({NAN, 0.9}, {0, 1}), {})["auc"]));
}

TEST(ClassifyMetrics, TopKTiesGoToTheLowerClass) {
  const Metrics metrics =
      classification_metrics({at::full({4, 4}, 0.25), at::arange(4)}, {.top_k = {2, 3, 4, 9}});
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
                             {});
  for (const auto& [name, value] : Scorer(scored, {}).metrics(counts)) {
    EXPECT_NEAR(value, repeated[name], 1e-12) << name;
  }
}

TEST(ClassifyMetrics, CopiesWithinAGroupDoNotNarrowTheInterval) {
  const Scored once = binary_scores({0.1, 0.6, 0.3, 0.4, 0.8, 0.7}, {0, 0, 0, 1, 1, 1});
  const Scored thrice{once.probabilities.repeat({3, 1}), once.targets.repeat({3})};
  Grouping grouping;
  for (std::int64_t row = 0; row < 18; ++row) {
    grouping.groups.push_back(50 - row % 6);
  }
  const ScoreRules rules{.classes = {"a", "b"}};
  const Json plain = score_report(once, rules, {}, 200, 1)["intervals"];
  EXPECT_EQ(score_report(thrice, rules, grouping, 200, 1)["intervals"]["auc"], plain["auc"]);
  EXPECT_GT(score_report(thrice, rules, {}, 200, 1)["intervals"]["auc"][0], plain["auc"][0]);
  EXPECT_NE(score_report(once, rules, {}, 200, 2)["intervals"], plain);
}

}  // namespace
}  // namespace fovea::classify
