#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "fovea/score/scorer.h"

namespace fovea {
namespace {

class PlainScorer : public MeanScorer {
 public:
  explicit PlainScorer(const std::vector<double>& values) : MeanScorer("nothing") {
    for (const double value : values) {
      add_row({{"share", value > 0 ? 1 : 0}, {"mean", value}}, {{"share", 0}, {"mean", 0}});
    }
  }
  std::vector<MetricInfo> declared() const override {
    return {{.name = "share", .share_of = 1}, {.name = "mean"}};
  }
  void add(std::int64_t /*index*/, const Fields& /*predicted*/) override {}
};

Json intervals_of(const std::vector<double>& values, std::int64_t group_size, int resamples = 200) {
  Resampling resampling{.resamples = resamples};
  for (std::int64_t row = 0; row < std::ssize(values); ++row) {
    resampling.groups.push_back(row / group_size);
  }
  return scores_with_intervals(PlainScorer(values), resampling)["intervals"];
}

TEST(Intervals, NeverCollapse) {
  // Clopper and Pearson's bounds, for 5 of 5 and for 0 of 10.
  const Json five = intervals_of(std::vector<double>(5, 2), 1);
  EXPECT_NEAR(five["share"][0].get<double>(), 0.4782, 1e-4);
  EXPECT_EQ(five["share"][1], 1);
  EXPECT_LT(five["mean"][0], 2);
  EXPECT_GT(five["mean"][1], 2);
  EXPECT_NEAR(intervals_of(std::vector<double>(10, 0), 1)["share"][1].get<double>(), 0.3085, 1e-4);
  // Five patients stay five, however many images they have.
  EXPECT_EQ(intervals_of(std::vector<double>(50, 2), 10)["share"], five["share"]);
  EXPECT_TRUE(intervals_of({1, 2, 3}, 3)["mean"].is_null());
  EXPECT_TRUE(intervals_of({1, 2, 3}, 1, 0)["share"].is_null());
}

TEST(Intervals, CoverTheTruthWhenGroupsAreAlike) {
  constexpr int kStudies = 150;
  int by_group = 0;
  int by_row = 0;
  for (int study = 0; study < kStudies; ++study) {
    Random random{Key(study)};
    std::vector<double> values;
    for (int patient = 0; patient < 30; ++patient) {
      values.insert(values.end(), 5, random.normal());
    }
    const auto covers = [](const Json& ends) { return ends[0] < 0 && ends[1] > 0 ? 1 : 0; };
    by_group += covers(intervals_of(values, 5, 100)["mean"]);
    by_row += covers(intervals_of(values, 1, 100)["mean"]);
  }
  EXPECT_GT(by_group, 0.86 * kStudies);
  EXPECT_LT(by_row, 0.75 * kStudies);
}

}  // namespace
}  // namespace fovea
