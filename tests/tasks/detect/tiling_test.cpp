#include "fovea/tasks/detect/geometry/tiling.h"

#include "fovea/tasks/detect/data/reader.h"
#include "fovea/tasks/detect/defaults.h"
#include "fovea/tasks/detect/predictions/result_files.h"
#include "support/helpers.h"
#include "tasks/detect/boxes.h"

namespace fovea::detect {
namespace {

TEST(DetectTiling, SettingsThatCannotWorkAreRefused) {
  EXPECT_TRUE(refuses([] { require_valid(Tiling{100, 100}); }, "overlap"));
  EXPECT_TRUE(refuses([] { require_valid(Tiling{600, 100, {1, 1}}); }, "scales"));
  EXPECT_TRUE(refuses([] { tiles_of({30000, 30000}, {600, 599}); }, "more than 1000000 tiles"));
}

TEST(DetectTiling, OnlyImagesLargerThanATileAreCut) {
  const Tiling published{600, 100, {0.5, 1}};
  EXPECT_EQ(views_of("P1", {600, 400}, published).size(), 1);
  EXPECT_EQ(views_of("P1", {1100, 400}, published).size(), 3);
  EXPECT_EQ(views_of("P1", {5000, 5000}, {}).size(), 1);
  EXPECT_EQ(views_of("P1", {600, 400}, {600, 100, {0.5}})[0].scale, 0.5);
  EXPECT_EQ(views_of("P1__0.5__0___0", {600, 600}, {600, 100, {0.5}})[0].scale, 1);
}

TEST(DetectTiling, AModelOfWholeImagesTilesScenesOfOverTwiceTheirSize) {
  EXPECT_EQ(tiling_for({.trained_side = 300}, {600, 20}).size, 0);
  EXPECT_EQ(tiling_for({.trained_side = 300}, {20, 601}), (Tiling{300, 100}));
  EXPECT_EQ(tiling_for({}, {3001, 3001}), (Tiling{1500, 500}));
  EXPECT_EQ(tiling_for({.trained_side = 300, .tiles_large_scenes = false}, {9000, 9000}).size, 0);
}

TEST(DetectTiling, NamesAreReadFromTheRight) {
  EXPECT_EQ(tile_name("P0000", {0.5, 0, 1000}), "P0000__0.5__0___1000");
  EXPECT_EQ(tile_name("P0000", {1, 500, 0}), "P0000__1__500___0");
  const TileName name = parse_tile_name("port__2___b___0.5__500___1000").value_or(TileName());
  EXPECT_EQ(name.scene, "port__2___b_");
  EXPECT_EQ(scale_of(name, "auto"), 0.5);
  EXPECT_EQ(name.left, 500);
  EXPECT_EQ(name.top, 1000);
  for (const char* other :
       {"P0000", "P__1__0__0", "__1__0___0", "P__x__0___0", "P__0__0___0", "1___2"}) {
    EXPECT_FALSE(parse_tile_name(other)) << other;
  }
}

TEST(DetectTiling, ATileSizeInPlaceOfTheScaleNeedsTelling) {
  const Results tiles = {{"P2805__1024__100___0", {{upright(1, 2, 30, 40), 0, 0.5}}}};
  EXPECT_TRUE(refuses([&] { merge_tile_results(tiles, "auto", 0.1); }, "--tile-names size"));
  expect_corners(merge_tile_results(tiles, "size", 0.1).at("P2805")[0].corners,
                 upright(101, 2, 30, 40));
}

TEST(DetectTiling, MergingSuppressesAcrossTilesAndScales) {
  const Results merged =
      merge_tile_results({{"a__b__1__0___0", {{upright(520, 40, 60, 20), 0, 0.7}}},
                          {"a__b__1__500___0", {{upright(21, 40, 60, 20), 0, 0.8}}},
                          {"a__b__0.5__0___10", {{upright(261, 10, 30, 10), 0, 0.9}}}},
                         "auto", 0.1);
  ASSERT_EQ(merged.at("a__b").size(), 1);
  expect_corners(merged.at("a__b")[0].corners, upright(522, 40, 60, 20));
}

Object cut_by_unit_tile(const Quad& corners, int flag = 0) {
  return cut_object({corners, 0, flag}, {.size = 100}).value_or(Object{.flag = -1});
}

TEST(DetectTiling, WholeObjectsAreShiftedWithTheirFractions) {
  const Objects cut =
      cut_objects({{upright(1020.5, 2040.25, 30, 10), 3, 1}}, {{0.5, 500, 1000, 600}})[0];
  ASSERT_EQ(cut.size(), 1);
  expect_corners(cut[0].corners, upright(10.25, 20.125, 15, 5));
  EXPECT_EQ(cut[0].label, 3);
  EXPECT_EQ(cut[0].flag, 1);
}

TEST(DetectTiling, ACutKeepsItsFlagAboveSevenTenths) {
  EXPECT_EQ(cut_by_unit_tile(upright(-2.9, 10, 10, 10)).flag, 0);
  EXPECT_EQ(cut_by_unit_tile(upright(-2.9, 10, 10, 10), 1).flag, 1);
  EXPECT_EQ(cut_by_unit_tile(upright(-3, 10, 10, 10)).flag, kFragmentFlag);
  EXPECT_EQ(cut_by_unit_tile(upright(-10, 10, 10, 10)).flag, -1);
  expect_corners(cut_by_unit_tile(upright(-3, 10, 10, 10)).corners, upright(0, 10, 7, 10));
}

TEST(DetectTiling, APentagonLosesItsShortestSide) {
  const Quad diamond = {{{18, 30}, {38, 50}, {18, 70}, {-2, 50}}};
  expect_corners(cut_by_unit_tile(diamond).corners, {{{18, 30}, {38, 50}, {18, 70}, {0, 50}}});
}

TEST(DetectTiling, TrianglesAndHexagonsGetAnEnclosingRectangle) {
  const Object tip = cut_by_unit_tile({{{-15, 30}, {5, 50}, {-15, 70}, {-35, 50}}});
  EXPECT_EQ(tip.flag, kFragmentFlag);
  EXPECT_NEAR(area(tip.corners), 50, 1e-9);
  const Quad in_corner = {{{18, -2}, {38, 18}, {18, 38}, {-2, 18}}};
  expect_corners(cut_by_unit_tile(in_corner).corners, in_corner);
}

TEST(DetectTiling, AnotherToolsTilingIsReadFromItsNames) {
  Study study(std::make_shared<SceneReader>(), 0);
  const auto add = [&](const std::string& id) {
    study.cases.push_back(
        {.images = {{kMainImage, {.path = id + ".png", .facts = {.height = 600, .width = 600}}}}});
  };
  for (const Tile& tile : tiles_of({2751, 1130}, {600, 100, {0.5, 1}})) {
    add(tile_name("P0000", tile));
  }
  EXPECT_EQ(tiling_in_names({study, study.all()}, "auto"), (Tiling{600, 100, {0.5, 1}}));
  add("P0001");
  EXPECT_FALSE(tiling_in_names({study, study.all()}, "auto"));
}

}  // namespace
}  // namespace fovea::detect
