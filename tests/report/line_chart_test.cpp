#include "fovea/report/line_chart.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

namespace fovea {
namespace {

bool chart_holds(const LineChart& chart, const std::string& part) {
  return chart_svg(chart).find(part) != std::string::npos;
}

TEST(LineChart, PutsTheExtremesInTheCornersOfTheGrid) {
  const LineChart chart{.lines = {{.label = "x2", .x = {0, 4, 8}, .y = {30, 32, 38}}}};
  EXPECT_TRUE(chart_holds(chart, "M76.0 340.0L318.0 265.0L560.0 40.0"));
  EXPECT_TRUE(chart_holds(chart, ">38</text>"));
  EXPECT_TRUE(chart_holds(chart, ">x2</text>"));
}

TEST(LineChart, LeavesGapsAndMarksLonePoints) {
  const double infinity = std::numeric_limits<double>::infinity();
  const LineChart chart{.lines = {{.x = {0, 1, 2, 3, 4}, .y = {0, 8, NAN, 4, infinity}}}};
  EXPECT_TRUE(chart_holds(chart, "M76.0 340.0L237.3 40.0M560.0 190.0\""));
  EXPECT_TRUE(chart_holds(chart, "<circle cx=\"560.0\" cy=\"190.0\""));
}

TEST(LineChart, DrawsEmptyConstantAndHugeLines) {
  for (const std::vector<double>& values : std::vector<std::vector<double>>{
           {}, {0}, {0.25, 0.25}, {1e-320, 0}, {-1e308, 1e308}, {1e18, 1e18 + 256}}) {
    const LineChart chart{.lines = {{.x = values, .y = values}}};
    EXPECT_FALSE(chart_holds(chart, "nan"));
    EXPECT_FALSE(chart_holds(chart, "inf"));
  }
}

TEST(LineChart, KeepsTextAsText) {
  const std::string text = "<script>";
  EXPECT_FALSE(chart_holds(
      {.title = text, .x_label = text, .y_label = text, .lines = {{.label = text}}}, text));
  EXPECT_EQ(escape_markup("a&\"é\x01\xff"), "a&#38;&#34;é\uFFFD\uFFFD");
}

}  // namespace
}  // namespace fovea
