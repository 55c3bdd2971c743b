#include "fovea/tasks/detect/geometry/geometry.h"

#include <algorithm>
#include <cmath>

#include "fovea/base/random.h"
#include "fovea/tasks/detect/geometry/spatial_index.h"
#include "fovea/tasks/detect/geometry/suppression.h"
#include "fovea/tasks/detect/scores/average_precision.h"
#include "tasks/detect/boxes.h"

namespace fovea::detect {
namespace {

TEST(DetectGeometry, CornersStartAtTheBottomLeft) {
  expect_corners(corners_of(Rectangle{{10, 20}, 8, 4, 0}),
                 {{{6, 22}, {6, 18}, {14, 18}, {14, 22}}});
}

TEST(DetectGeometry, EveryAngleHasOneCanonicalForm) {
  for (int degrees = -400; degrees <= 400; ++degrees) {
    const Rectangle original{{50, 60}, 40, 10, degrees * kDegree};
    const int quarter_turns = static_cast<int>(std::ceil(degrees / 90.0));
    for (const Rectangle& form : {canonical(original), enclosing_rectangle(corners_of(original))}) {
      EXPECT_NEAR(form.angle, (degrees - 90 * quarter_turns) * kDegree, 1e-9) << degrees;
      EXPECT_NEAR(form.width, quarter_turns % 2 == 0 ? 40 : 10, 1e-9) << degrees;
      EXPECT_NEAR(iou(corners_of(form), corners_of(original)), 1, 1e-9) << degrees;
    }
  }
}

TEST(DetectGeometry, EmptyUnionGivesZero) {
  EXPECT_EQ(iou(upright(3, 3, 0, 0), upright(3, 3, 0, 0)), 0);
  EXPECT_EQ(iou(upright(0, 0, 9, 9), upright(3, 3, 0, 0)), 0);
  EXPECT_EQ(iou(upright(0, 0, 9, 0), upright(0, 0, 9, 0)), 0);
}

TEST(DetectGeometry, CornersInAnyOrderMakeTheSameBox) {
  const Quad box = corners_of(Rectangle{{5, 5}, 9, 4, 0.3});
  std::array<int, 4> order = {0, 1, 2, 3};
  do {
    EXPECT_NEAR(iou({box[order[0]], box[order[1]], box[order[2]], box[order[3]]}, box), 1, 1e-12);
  } while (std::ranges::next_permutation(order).found);
}

Detections scattered_detections(std::size_t count, Random& random) {
  const double field = 25 * std::sqrt(static_cast<double>(count));
  Detections all(count);
  for (Detection& detection : all) {
    detection = {corners_of(random_rectangle(random, field, 40)),
                 static_cast<int>(random.integer(0, 2)), std::round(random.uniform() * 20) / 20};
  }
  return all;
}

TEST(DetectIndex, FindsWhatAFullSearchFinds) {
  Random random(Key(1));
  Detections all = scattered_detections(400, random);
  all.push_back({upright(-1e6, 100, 2e6, 5)});
  const SpatialIndex index = index_of(all);
  for (const Detection& query : all) {
    std::vector<std::size_t> expected;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (bounds_of(all[i].corners).meets(bounds_of(query.corners))) {
        expected.push_back(i);
      }
    }
    ASSERT_EQ(index.meeting(bounds_of(query.corners)), expected);
  }
  EXPECT_TRUE(SpatialIndex(std::vector<Bounds>()).meeting({0, 0, 1, 1}).empty());
}

TEST(DetectIndex, WorkGrowsInStepWithTheBoxes) {
  const auto work = [](std::size_t count) {
    Random random(Key(2));
    const Detections all = scattered_detections(count, random);
    const SpatialIndex index = index_of(all);
    std::size_t comparisons = 0;
    for (const Detection& query : all) {
      index.meeting(bounds_of(query.corners), &comparisons);
    }
    return comparisons;
  };
  EXPECT_LT(work(30'000), 14 * work(3'000));
}

TEST(DetectSuppression, EqualsThePlainAlgorithmWithTiesInInputOrder) {
  Random random(Key(3));
  const Detections all = scattered_detections(600, random);
  Detections sorted = all;
  std::ranges::stable_sort(sorted, std::greater<>(), &Detection::score);
  Detections expected;
  for (const Detection& box : sorted) {
    if (std::ranges::none_of(expected, [&](const Detection& kept) {
          return kept.label == box.label && iou(kept.corners, box.corners) > 0.1;
        })) {
      expected.push_back(box);
    }
  }
  EXPECT_LT(expected.size(), 550);
  EXPECT_TRUE(std::ranges::equal(suppress_overlaps(all), expected, {}, &Detection::corners,
                                 &Detection::corners));
}

TEST(DetectSuppression, KeepsAnOverlapOfExactlyTheLimit) {
  const Detection big{upright(0, 0, 16, 10), 0, 0.9};
  EXPECT_EQ(suppress_overlaps({big, {upright(0, 0, 16, 1), 0, 0.8}}).size(), 2);
  EXPECT_EQ(suppress_overlaps({big, {upright(0, 0, 16, 1.01), 0, 0.8}}).size(), 1);
}

TEST(DetectSuppression, PiecesAtATileEdgeYieldToTheWholeObject) {
  const Detection whole{upright(0, 0, 100, 20), 0, 0.6};
  const Detection piece{upright(0, 0, 8, 20), 0, 0.9};
  const Detections kept = without_fragments({piece, whole}, {true, false});
  ASSERT_EQ(kept.size(), 1);
  EXPECT_EQ(kept[0].corners, whole.corners);
  EXPECT_EQ(without_fragments({piece, whole}, {false, false}).size(), 2);
  EXPECT_EQ(without_fragments({piece, whole}, {true, true}).size(), 2);
  EXPECT_EQ(without_fragments({piece, {whole.corners, 1, 0.6}}, {true, false}).size(), 2);
  EXPECT_EQ(without_fragments({piece, {whole.corners, 0, 0.2}}, {true, false}).size(), 2);
}

Quad slot(int number) { return upright(100 * number, 0, 20, 10); }

std::vector<ClassVerdicts> judged_images(const std::vector<Detections>& found,
                                         const std::vector<Objects>& truth, std::size_t classes,
                                         const ScoringSettings& settings = {}) {
  std::vector<ClassVerdicts> judged(classes);
  for (std::uint32_t image = 0; image < found.size(); ++image) {
    judge_image(judged, image, found[image], truth[image], settings);
  }
  sort_verdicts(judged);
  return judged;
}

double ap_of(const Detections& found, const Objects& truth, const ScoringSettings& settings = {}) {
  return mean_ap(judged_images({found}, {truth}, 1, settings), std::array{1.0}, settings);
}

TEST(DetectAp, CheckValues) {
  const Objects truth = {{slot(0)}, {slot(1)}, {slot(2)}, {slot(3), 0, 1}};
  const Detections found = {
      {slot(0), 0, 0.9}, {slot(9), 0, 0.8}, {slot(3), 0, 0.7}, {slot(1), 0, 0.6}};
  EXPECT_NEAR(ap_of(found, truth), 54.545, 1e-3);
  EXPECT_NEAR(ap_of(found, truth, {.ap = "area"}), 55.556, 1e-3);
  EXPECT_NEAR(ap_of(found, truth, {.ap = "area", .count_difficult = true}), 62.5, 1e-9);
}

TEST(DetectAp, RecallThresholdsLieOneRoundingStepHigh) {
  Objects truth;
  Detections found;
  for (int i = 0; i < 10; ++i) {
    truth.push_back({slot(i)});
  }
  for (int hits = 1; hits <= 10; ++hits) {
    found.push_back({slot(hits - 1), 0, 0.5});
    const int points = hits == 3 || hits == 6 || hits == 7 ? hits : hits + 1;
    EXPECT_NEAR(ap_of(found, truth), 100.0 * points / 11, 1e-9) << hits;
  }
}

TEST(DetectAp, AMatchNeedsMoreThanHalf) {
  EXPECT_EQ(ap_of({{upright(0, 0, 10, 10), 0, 1}}, {{slot(0)}}), 0);
  EXPECT_NEAR(ap_of({{upright(0, 0, 10.1, 10), 0, 1}}, {{slot(0)}}), 100, 1e-9);
}

TEST(DetectAp, ARepeatIsFalseEvenIfItsSecondChoiceIsFree) {
  const Objects truth = {{upright(0, 0, 20, 10)}, {upright(3, 0, 20, 10)}};
  const Detections found = {{upright(0, 0, 20, 10), 0, 0.9}, {upright(1, 0, 20, 10), 0, 0.8}};
  EXPECT_NEAR(ap_of(found, truth, {.ap = "area"}), 50, 1e-9);
}

TEST(DetectAp, AClassWithoutObjectsIsUndefinedAndLeftOutOfTheMean) {
  const auto judged =
      judged_images({{{slot(0), 0, 1}, {slot(1), 1, 1}}}, {{{slot(0), 0}, {slot(2), 2}}}, 3);
  const std::array once = {1.0};
  EXPECT_TRUE(std::isnan(average_precision(judged[1], once, {})));
  EXPECT_EQ(average_precision(judged[2], once, {}), 0);
  EXPECT_NEAR(mean_ap(judged, once, {}), 50, 1e-9);
  EXPECT_TRUE(std::isnan(mean_ap({judged[1]}, once, {})));
}

TEST(DetectAp, CountsStandForRepeatedImages) {
  Random random(Key(5));
  const auto any_slot = [&] { return slot(static_cast<int>(random.integer(0, 3))); };
  for (int trial = 0; trial < 40; ++trial) {
    const ScoringSettings settings{.ap = trial % 2 == 0 ? "voc07" : "area"};
    std::vector<Detections> found;
    std::vector<Objects> truth;
    std::vector<double> counts;
    std::vector<Detections> found_again;
    std::vector<Objects> truth_again;
    for (int image = 0; image < 12; ++image) {
      found.push_back(
          {{any_slot(), 0, random.uniform(0, 1)}, {any_slot(), image % 2, random.uniform(0, 1)}});
      truth.push_back({{any_slot(), 0}, {any_slot(), 1}});
      const std::int64_t count = random.integer(0, 3);
      counts.push_back(static_cast<double>(count));
      found_again.insert(found_again.end(), count, found.back());
      truth_again.insert(truth_again.end(), count, truth.back());
    }
    EXPECT_NEAR(mean_ap(judged_images(found, truth, 2), counts, settings),
                mean_ap(judged_images(found_again, truth_again, 2),
                        std::vector<double>(found_again.size(), 1), settings),
                1e-9);
  }
}

}  // namespace
}  // namespace fovea::detect
