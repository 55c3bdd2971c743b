#include "fovea/tasks/detect/augmentation.h"

#include <ATen/ATen.h>

#include <set>

#include "fovea/tasks/detect/data/picture.h"
#include "support/helpers.h"
#include "tasks/detect/boxes.h"

namespace fovea::detect {
namespace {

Point moved_point(Point point, const Warp& map) { return moved({point}, map)[0]; }

TEST(DetectAugmentation, TheWindowMapFollowsTheFormula) {
  const Augmentation choice{.window = 0.9, .center = Point{200, 90}, .mirror_x = true, .turn = 0.5};
  const double k = 160 / std::ceil(0.9 * 501 / 2);
  const Point p = Point{500 - 40, 70} - Point{500 - 200, 90};
  const Point actual = moved_point({40, 70}, window_map(choice, {501, 330}, {320, 320}));
  EXPECT_NEAR(actual.x, 160 + k * (std::cos(0.5) * p.x + std::sin(0.5) * p.y), 1e-9);
  EXPECT_NEAR(actual.y, 160 + k * (-std::sin(0.5) * p.x + std::cos(0.5) * p.y), 1e-9);
  EXPECT_EQ(moved_point({0, 0}, window_map({}, {640, 320}, {320, 320})), (Point{0, 80}));
  EXPECT_EQ(moved_point({0, 0}, window_map({}, {640, 320}, {320, 160})), (Point{0, 0}));
  EXPECT_EQ(moved_point({0, 0}, window_map({.mirror_y = true}, {64, 64}, {64, 64})),
            (Point{0, 63}));
  EXPECT_EQ(moved_point({640, 160}, stretch_map({640, 160}, 320)), (Point{320, 320}));
}

TEST(DetectAugmentation, PixelsAndPointsMoveTogether) {
  const at::Tensor rows = at::arange(90.F).view({90, 1}).expand({90, 120});
  const at::Tensor columns = at::arange(120.F).expand({90, 120});
  const at::Tensor coordinates = at::stack({columns, rows, at::ones_like(rows)}, 2);
  for (int seed = 0; seed < 40; ++seed) {
    const Warp map =
        window_map(draw_augmentation("reference", {120, 90}, Key(seed)), {120, 90}, {64, 64});
    const at::Tensor seen = warp_to_input(coordinates, map, {64, 64})[29][36];
    const Point back = moved_point({seen[0].item<double>(), seen[1].item<double>()}, map);
    EXPECT_NEAR(back.x, 36, 1e-2);
    EXPECT_NEAR(back.y, 29, 1e-2);
  }
}

TEST(DetectAugmentation, ChoicesHaveTheirChancesAndRanges) {
  constexpr int draws = 4000;
  std::array<double, 7> counts{};
  std::set<double> windows;
  for (int seed = 0; seed < draws; ++seed) {
    const Augmentation a = draw_augmentation("reference", {200, 40}, Key(seed));
    const std::array happened = {a.center.has_value(),
                                 a.mirror_x,
                                 a.mirror_y,
                                 a.turn != 0,
                                 a.brightness != 0,
                                 a.contrast != 1,
                                 a.channels != Augmentation().channels};
    for (std::size_t i = 0; i < counts.size(); ++i) {
      counts[i] += happened[i] ? 1.0 / draws : 0;
    }
    windows.insert(a.window);
    const Point center = a.center.value_or(Point{100, 20});
    ASSERT_TRUE(center.x >= 32 && center.x < 168 && center.y >= 16 && center.y < 24);
    ASSERT_TRUE(a.turn >= 0 && a.turn < 90 * kDegree);
    ASSERT_TRUE(std::abs(a.brightness) <= 32 && std::abs(a.contrast - 1) <= 0.5);
    const Augmentation light = draw_augmentation("light", {1, 1}, Key(seed));
    ASSERT_TRUE(light.mirror_x == a.mirror_x && light.turn == 0 && !light.center &&
                light.contrast == 1);
  }
  const std::array expected = {0.3, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5 * 5 / 6};
  for (std::size_t i = 0; i < counts.size(); ++i) {
    EXPECT_NEAR(counts[i], expected[i], 0.03) << i;
  }
  EXPECT_EQ(windows, (std::set{0.9, 1.0, 1.1}));
}

TEST(DetectAugmentation, TheInputIsBgrAroundZero) {
  const at::Tensor pixel = at::tensor({255, 102, 0}, at::kByte).view({1, 1, 3});
  EXPECT_TRUE(
      network_input(pixel, "reference").flatten().allclose(at::tensor({-0.5F, -0.1F, 0.5F})));
  const at::Tensor changed = network_input(
      pixel, "reference", {.brightness = -17, .contrast = 1.5, .channels = {2, 1, 0}});
  EXPECT_TRUE(changed.flatten().allclose(at::tensor({0.5F, 0.F, -0.5F}), 1e-5, 1e-6));
}

/// What becomes of one object in an image of 100 pixels that fills the input.
std::string fate_of(const Quad& corners, const BoxRules& rules, int flag = 0) {
  DroppedBoxes dropped;
  const auto kept = place_objects({{corners, 0, flag}}, {100, 100}, {}, {100, 100}, rules, dropped);
  EXPECT_EQ(std::ssize(kept) + dropped.total(), 1);
  return dropped.small       ? "small"
         : dropped.outside   ? "outside"
         : dropped.difficult ? "difficult"
                             : "kept";
}

TEST(DetectAugmentation, EveryDroppedBoxHasItsReason) {
  const BoxRules published{.min_cells = 3};
  EXPECT_EQ(fate_of(upright(20, 20, 1, 1), {}), "kept");
  EXPECT_EQ(fate_of(upright(20, 20, 11, 11), published), "small");
  EXPECT_EQ(fate_of(upright(20, 20, 12, 2), published), "kept");
  EXPECT_EQ(fate_of(upright(-2, 20, 40, 12), published), "small");
  EXPECT_EQ(fate_of(upright(-15.9, 20, 40, 13), published), "kept");
  EXPECT_EQ(fate_of(upright(-16.1, 20, 40, 13), published), "outside");
  EXPECT_EQ(fate_of(upright(-16.1, 20, 40, 13), {.clamp_to_image = true}), "kept");
  EXPECT_EQ(fate_of(upright(20, 20, 40, 10), {.min_extent = 10}), "small");
  EXPECT_EQ(fate_of(upright(20, 20, 40, 11), {.min_extent = 10}), "kept");
  EXPECT_EQ(fate_of(upright(20, 20, 40, 20), published, kFragmentFlag), "kept");
  EXPECT_EQ(fate_of(upright(20, 20, 40, 20), {.skip_difficult = true}, kFragmentFlag), "difficult");
}

at::Tensor as_shown(const Picture& picture) {
  return to_eight_bit_scale(picture.pixels, picture.range);
}

TEST(DetectPicture, DeepValuesAndBandsAreMappedOrRefused) {
  const Image four{.pixels = at::tensor({-30.F, -10.F, 10.F, 99.F}).view({1, 1, 1, 4})};
  EXPECT_TRUE(refuses([&] { picture_of(four, {}); }, "--bands"));
  EXPECT_TRUE(refuses([&] { picture_of(four, {.bands = {5}}); }, "number 5"));
  EXPECT_TRUE(refuses([&] { picture_of(four, {.bands = {1}}); }, "--range"));
  const at::Tensor shown = as_shown(picture_of(four, {{4, 2, 1}, {-30, 10}}));
  EXPECT_TRUE(shown.flatten().allclose(at::tensor({255.F, 127.5F, 0.F})));

  const Image grey{at::tensor({1000, 1001}).to(at::kUInt16).view({1, 1, 2, 1}), 4095};
  EXPECT_TRUE(
      as_shown(picture_of(grey, {})).flatten().allclose(at::tensor({1000.F, 1001.F}) * 255 / 4095));
  const Image clear{at::tensor({7, 0}, at::kByte).view({1, 1, 1, 2}), 255, true};
  EXPECT_EQ(as_shown(picture_of(clear, {.range = {4095}})).item<int>(), 7);
}

}  // namespace
}  // namespace fovea::detect
