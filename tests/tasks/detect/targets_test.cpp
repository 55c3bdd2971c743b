#include "fovea/tasks/detect/model/targets.h"

#include <ATen/ATen.h>

#include "fovea/tasks/detect/augmentation.h"
#include "fovea/tasks/detect/model/loss.h"
#include "fovea/tasks/detect/model/model_spec.h"
#include "support/helpers.h"
#include "tasks/detect/boxes.h"

namespace fovea::detect {
namespace {

std::span<const float> first_row(const at::Tensor& rows) {
  return {rows.const_data_ptr<float>(), static_cast<std::size_t>(rows.size(1))};
}

TEST(DetectTargets, RadiusCheckValues) {
  EXPECT_EQ(peak_radius(3, 3), 0);
  EXPECT_EQ(peak_radius(4, 4), 1);
  EXPECT_EQ(peak_radius(3.1, 3.1), 1);
  EXPECT_EQ(peak_radius(10, 10), 2);
  EXPECT_EQ(peak_radius(10, 40), 4);
  EXPECT_EQ(peak_radius(45, 152), 19);
}

TEST(DetectTargets, VectorCheckValues) {
  const Rectangle turned{{0, 0}, 40, 10, -30 * kDegree};
  const std::array expected = {-2.5,  -4.330,  17.321, -10.,   2.5,
                               4.330, -17.321, 10.,    39.641, 28.660};
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_NEAR(box_values(turned)[i], expected[i], 1e-3) << i;
  }
  EXPECT_TRUE(is_rotated(turned));
  const std::array<float, 10> level = {0, -5, 20, 0, 0, 5, -20, 0, 40, 10};
  EXPECT_EQ(box_values({{0, 0}, 40, 10, 0}), level);
}

TEST(DetectTargets, OrientationClassUsesExactAreas) {
  // A square fills 1 / (1 + sin 2a) of its enclosing box, which is 0.95 at 1.508 degrees.
  EXPECT_FALSE(is_rotated({{5.5, 5.5}, 2, 2, -1.50 * kDegree}));
  EXPECT_TRUE(is_rotated({{5.5, 5.5}, 2, 2, -1.52 * kDegree}));
}

TEST(DetectTargets, DecodingReturnsTheBoxAtEveryAngle) {
  for (int step = -720; step <= 720; ++step) {
    const Quad box = corners_of(Rectangle{{61.3, 70.9}, 90, 22, step * kDegree / 4});
    DroppedBoxes dropped;
    const Fields targets = encode_targets(
        place_objects({{box, 1}}, {128, 128}, {}, {128, 128}, {}, dropped), 2, {32, 32});
    const std::vector<Peak> peaks = find_peaks(targets["hm"], 0.1);
    ASSERT_EQ(peaks.size(), 1);
    ASSERT_EQ(peaks[0].label, 1);
    ASSERT_EQ(peaks[0].cell, targets["ind"].item<std::int64_t>());
    const auto rotated = targets["cls_theta"].item<float>();
    const auto decoded = [&](float orientation) {
      return decode_box(peaks[0], 32, first_row(targets["wh"]), first_row(targets["reg"]),
                        orientation);
    };
    ASSERT_GT(iou(decoded(1), box), 0.99999) << step;
    ASSERT_GE(iou(decoded(rotated), box), 0.95) << step;
    ASSERT_GT(iou(decoded(0), corners_of(bounds_of(box))), 0.99999) << step;
  }
}

TEST(DetectTargets, DecodingKeepsAParallelogram) {
  const std::array<float, 10> values = {1, -2, 5, 0, 0, 3, -4, 1, 8, 6};
  const std::array<float, 2> offset = {0.5, 0.25};
  const Peak peak{.cell = 2 * 10 + 1};
  expect_corners(decode_box(peak, 10, values, offset, 0.81F),
                 {{{30, 1}, {26, 21}, {-10, 25}, {-6, 5}}});
  expect_corners(decode_box(peak, 10, values, offset, 0.8F),
                 {{{22, -3}, {22, 21}, {-10, 21}, {-10, -3}}});
}

TEST(DetectTargets, PeaksAreCappedAndStrictlyAboveTheThreshold) {
  const at::Tensor heat =
      at::tensor({0.5F, 0.F, 0.7F, 0.F, 0.F, 0.6F, 0.25F, 0.F, 0.F}).view({1, 3, 3});
  EXPECT_EQ(find_peaks(heat, 0.1).size(), 3);
  EXPECT_EQ(find_peaks(heat, 0.25).size(), 2);
  EXPECT_EQ(find_peaks(heat, 0.1)[0].cell, 2);
}

TEST(DetectTargets, SlotsGrowPast500) {
  std::vector<CellBox> boxes;
  boxes.reserve(700);
  for (int i = 0; i < 700; ++i) {
    boxes.push_back({{{i % 30 + 0.5, std::floor(i / 30.0) + 0.5}, 1, 1, 0}});
  }
  const Fields batch =
      collate_targets({encode_targets({}, 1, {30, 30}), encode_targets(boxes, 1, {30, 30})});
  EXPECT_TRUE(object_cells(batch).equal(at::arange(900, 1600)));
  EXPECT_EQ(batch["wh"][0].abs().sum().item<float>(), 0);
  EXPECT_EQ(loss_denominator("hm", batch), 700);
  EXPECT_EQ(loss_denominator("wh", batch), 7000);
}

TEST(DetectLoss, SaturatedLogitsStayFinite) {
  const Fields targets = collate_targets({encode_targets({{{{1, 1}, 1, 1, 0}}}, 1, {2, 2})});
  const at::Tensor logits =
      at::tensor({200.F, -200.F, 200.F, -200.F}).view({1, 1, 2, 2}).requires_grad_();
  const auto terms = loss_terms({{"hm", logits},
                                 {"wh", at::zeros({1, 10})},
                                 {"reg", at::zeros({1, 2})},
                                 {"cls_theta", at::full({1, 1}, 200.F)}},
                                targets);
  EXPECT_FLOAT_EQ(terms[0].sum.item<float>(), 600);
  EXPECT_FLOAT_EQ(terms[3].sum.item<float>(), 200);
  terms[0].sum.backward();
  EXPECT_TRUE(logits.grad().flatten().allclose(at::tensor({1.F, 0.F, 1.F, -1.F})));
}

TEST(DetectLoss, ABatchWithoutObjectsTrainsTheHeatMap) {
  Network network({}, 1);
  const Fields targets =
      collate_targets({encode_targets({}, 1, {8, 8}), encode_targets({}, 1, {8, 8})});
  const at::Tensor features = network.features(at::rand({2, 3, 32, 32}));
  Fields outputs = network.boxes_at(features, object_cells(targets));
  outputs.set("hm", network.heat(features));
  at::Tensor total = at::zeros({});
  for (const LossTerm& term : loss_terms(outputs, targets)) {
    EXPECT_EQ(term.sum.item<float>() > 0, term.name == "hm");
    total = total + term.sum;
  }
  total.backward();
  EXPECT_GT(network.named_parameters()["hm.2.bias"].grad().item<float>(), 0);
  EXPECT_EQ(network.named_parameters()["wh.2.weight"].grad().abs().sum().item<float>(), 0);
}

std::int64_t detector_parameters(const std::string& backbone, std::int64_t classes) {
  std::int64_t count = 0;
  for (const at::Tensor& parameter : Network({backbone}, classes).parameters()) {
    count += parameter.numel();
  }
  return count;
}

TEST(DetectNetwork, ParameterCounts) {
  EXPECT_EQ(detector_parameters("resnet101", 15), 72'424'028);
  EXPECT_EQ(detector_parameters("resnet101", 1), 72'420'430);
  EXPECT_EQ(detector_parameters("resnet18", 1), 13'053'262);
}

TEST(DetectNetwork, HeatBiasStartsLowAndHeadNormMovesTheLastLayer) {
  const auto parameters = Network({.head_norm = true}, 2).named_parameters();
  EXPECT_TRUE(parameters["hm.3.bias"].allclose(at::full({2}, -2.19F)));
  EXPECT_EQ(parameters["hm.1.weight"].numel(), 64);
  EXPECT_FALSE(parameters.contains("hm.2.bias"));
}

TEST(DetectModel, SettingsSurviveAndOtherStridesAreRefused) {
  const ModelSpec settings{
      {"resnet34", true},
      {"a", "b"},
      {320, 1.5, "imagenet", "stretch", {{3, 2, 1}, {-5, 9}}, {512, 64, {0.5, 1}}, 512}};
  ModelInfo info = to_model_info(settings);
  EXPECT_EQ(to_model_info(to_model_spec(info, "m")), info);
  info.architecture["stride"] = 8;
  EXPECT_TRUE(refuses([&] { to_model_spec(info, "m"); }, "the stride is 8"));
  EXPECT_TRUE(
      refuses([] { require_valid(Preprocessing{.image_size = 610}); }, "multiple of the stride"));
}

}  // namespace
}  // namespace fovea::detect
