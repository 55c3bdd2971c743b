#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include "fovea/base/error.h"
#include "fovea/base/random.h"
#include "fovea/tasks/classify/linear/calibration.h"
#include "fovea/tasks/classify/scores/thresholds.h"

namespace fovea::classify {
namespace {

struct SeededCalls {
  explicit SeededCalls(std::int64_t seed) {
    Random random{Key(seed)};
    for (std::int64_t row = random.integer(2, 40); row > 0; --row) {
      truths.push_back(static_cast<double>(row % 2));
      probabilities.push_back(static_cast<double>(random.integer(1, 12) + (4 * (row % 2))) / 20);
    }
  }

  /// Sensitivity and specificity.
  std::pair<double, double> at(double threshold) const {
    const at::Tensor called = at::tensor(probabilities).ge(threshold).to(at::kDouble);
    const at::Tensor positive = at::tensor(truths).eq(1);
    return {called.masked_select(positive).mean().item<double>(),
            1 - called.masked_select(~positive).mean().item<double>()};
  }

  double chosen_by(const std::string& rule) const {
    return ThresholdRule(rule).choose(probabilities, truths).value_or(NAN);
  }

  std::vector<double> probabilities;
  std::vector<double> truths;
};

TEST(ThresholdRule, NoOtherThresholdDoesBetter) {
  for (std::int64_t seed = 0; seed < 50; ++seed) {
    const SeededCalls calls(seed);
    const auto youden = calls.at(calls.chosen_by("youden"));
    const auto sensitive = calls.at(calls.chosen_by("sensitivity=0.8"));
    const auto specific = calls.at(calls.chosen_by("specificity=0.8"));
    EXPECT_GE(sensitive.first, 0.8 - 1e-9);
    EXPECT_GE(specific.second, 0.8 - 1e-9);
    for (int step = 0; step <= 20; ++step) {
      const auto [sensitivity, specificity] = calls.at((step + 0.5) / 20);
      EXPECT_LE(sensitivity + specificity, youden.first + youden.second + 1e-9);
      EXPECT_TRUE(sensitivity < 0.8 || specificity <= sensitive.second) << seed;
      EXPECT_TRUE(specificity < 0.8 || sensitivity <= specific.first) << seed;
    }
  }
}

TEST(ThresholdRule, RefusesWhatItDoesNotKnow) {
  for (const char* text : {"", "1.5", "nan", "best", "sensitivity", "sensitivity=90",
                           "sensitivity=0", "ppv=0.9", "youden=1", "a=b=0.5"}) {
    EXPECT_THROW(ThresholdRule{text}, InputError) << text;
  }
  EXPECT_FALSE(ThresholdRule("youden").choose({0.2, 0.7}, {1, 1}).has_value());
}

TEST(Calibration, UndoesOverconfidenceAndBias) {
  at::manual_seed(0);
  const at::Tensor of_image = at::randn({20000, 1}, at::kDouble);
  const at::Tensor of_table = at::randn({20000, 1}, at::kDouble);
  const at::Tensor truths = (of_image + of_table).sigmoid().bernoulli();
  const Calibration fitted =
      fit_calibration({Link::sigmoid, truths, at::ones_like(truths)}, (4 * of_image) + 2, of_table);
  EXPECT_NEAR(fitted.image_weight, 0.25, 0.015);
  EXPECT_NEAR(fitted.table_weight, 1, 0.05);
  EXPECT_NEAR(fitted.intercepts.front(), -0.5, 0.06);
}

}  // namespace
}  // namespace fovea::classify
