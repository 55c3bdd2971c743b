#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "fovea/base/random.h"
#include "fovea/report/charts/markup.h"
#include "fovea/report/charts/run_charts.h"
#include "fovea/report/scores/declared_metrics.h"
#include "support/helpers.h"

namespace fovea {
namespace {

bool chart_holds(const LineChart& chart, const std::string& part) {
  return chart_svg(chart).find(part) != std::string::npos;
}

FitRecord fit_of_losses(const std::vector<double>& losses) {
  FitRecord fit{.steps = {{"step", "loss"}, {{}, losses}}};
  for (std::size_t step = 1; step <= losses.size(); ++step) {
    fit.steps.columns[0].push_back(static_cast<double>(step));
  }
  return fit;
}

TEST(LineChart, PutsTheExtremesInTheCornersOfTheGrid) {
  const LineChart chart{.lines = {{.label = "x2", .x = {0, 4, 8}, .y = {30, 32, 38}}}};
  EXPECT_TRUE(chart_holds(chart, "M36 44V244H382"));
  EXPECT_TRUE(chart_holds(chart, "M36.0 244.0L209.0 194.0L382.0 44.0"));
  EXPECT_TRUE(chart_holds(chart, ">38</text>"));
  EXPECT_TRUE(chart_holds(chart, ">x2</text>"));
}

TEST(LineChart, LeavesGapsAndMarksLonePoints) {
  const double infinity = std::numeric_limits<double>::infinity();
  const LineChart chart{
      .lines = {{.x = {0, 1, 2, 4, 5}, .y = {0, 8, NAN, 4, infinity}, .style = LineStyle::dashed}}};
  EXPECT_TRUE(chart_holds(chart, "M36.0 244.0L122.5 44.0M382.0 144.0\""));
  EXPECT_TRUE(chart_holds(chart, "<circle cx=\"382.0\" cy=\"144.0\""));
}

TEST(LineChart, DrawsEmptyConstantAndHugeLines) {
  for (const std::vector<double>& values : std::vector<std::vector<double>>{
           {}, {0}, {0.25, 0.25}, {1e-320, 0}, {-1e308, 1e308}, {1e18, 1e18 + 256}}) {
    const LineChart chart{.lines = {{.x = values, .y = values}}};
    EXPECT_FALSE(chart_holds(chart, "nan"));
    EXPECT_FALSE(chart_holds(chart, "inf"));
  }
}

TEST(LineChart, ThinningKeepsTheAreaUnderAStaircase) {
  const auto area = [](const ChartLine& line) {
    double sum = 0;
    for (std::size_t at = 1; at < line.x.size(); ++at) {
      sum += (line.x[at] - line.x[at - 1]) * (line.y[at] + line.y[at - 1]) / 2;
    }
    return sum;
  };
  Random random(Key(1));
  ChartLine line{.x = {0}, .y = {0}};
  for (int point = 0; point < 20'000; ++point) {
    const double stride = point % 5000 == 99 ? 0.1 : 5e-5;
    const bool climbs = random.chance(0.5);
    line.x.push_back(line.x.back() + (climbs ? 0 : stride));
    line.y.push_back(line.y.back() + (climbs ? stride : 0));
  }
  EXPECT_LT(thinned(line).x.size(), 1000U);
  EXPECT_NEAR(area(thinned(line)), area(line), 1e-4);
}

TEST(Markup, KeepsTextAsText) {
  const std::string text = "<script>";
  EXPECT_FALSE(chart_holds({text, text, text, text, {{.label = text}}, {{0.5, text}}, text}, text));
  EXPECT_EQ(chart_svg(confusion_chart({text}, Confusions())).find(text), std::string::npos);
  EXPECT_EQ(escape_markup("a&\"é\x01\xff\xEF\xBF\xBF"), "a&#38;&#34;é\uFFFD\\xff\uFFFD");
}

TEST(Markup, ShortensBetweenCharacters) {
  const std::string text = "щитовидная железа, 甲状腺, thyroid";
  for (int width = 20; width < 300; width += 7) {
    const std::string fitted = fitted_text(text, width);
    EXPECT_LE(text_width(fitted), width + 1e-9);
    EXPECT_EQ(escape_markup(fitted), fitted);
  }
}

TEST(Markup, NamesAndNumbersReadWell) {
  EXPECT_EQ(plain_title("per_class"), "Per class");
  EXPECT_EQ(plain_title("f1"), "F1");
  EXPECT_EQ(number_text(0.91237), "0.9124");
  EXPECT_EQ(number_text(33.678), "33.68");
  EXPECT_EQ(number_text(NAN), "undefined");
  // RFC 4648's examples.
  EXPECT_EQ(base64("foob") + base64("fooba") + base64("foobar"), "Zm9vYg==Zm9vYmE=Zm9vYmFy");
}

TEST(CountChart, OfManyClassesKeepsTheConfusedOnesAndEverySample) {
  std::vector<std::string> classes;
  Confusions counts;
  for (std::size_t index = 0; index < 50; ++index) {
    classes.push_back(std::to_string(index));
    counts[{44, index}] = 1;
    counts[{index, index}] = 10;
  }
  const CountChart chart = confusion_chart(classes, counts);
  ASSERT_EQ(chart.rows.size(), 20U);
  EXPECT_EQ(chart.rows.back(), "44");
  EXPECT_EQ(chart.counts.back()[19], 10);
  EXPECT_EQ(chart.counts.back()[20], 30);
}

TEST(StepLoss, ClampsAnOutlierAndFollowsASlopeWithoutLag) {
  std::vector<double> losses(5000);
  for (std::size_t step = 0; step < losses.size(); ++step) {
    losses[step] = 2 - (static_cast<double>(step) / 5000) + (step % 2 == 0 ? 0.1 : -0.1);
  }
  losses[4000] = 1e9;
  const FitRecord fit = fit_of_losses(losses);
  const LineChart chart = step_loss_chart({{&fit}}).value();
  EXPECT_EQ(chart.note, "1 outlier clamped.");
  EXPECT_LT(std::ranges::max(chart.lines[0].y), 5);
  EXPECT_GT(std::ranges::max(chart.lines[0].y), 2.2);
  const ChartLine& smooth = chart.lines[1];
  for (std::size_t at = 10; at < smooth.x.size(); ++at) {
    EXPECT_NEAR(smooth.y[at], 2 - (smooth.x[at] / 5000), 0.025);
  }
}

TEST(StepLoss, MarksRoundEpochs) {
  FitRecord fit = fit_of_losses(std::vector<double>(300, 1));
  fit.history = {{"epoch", "step"}, {{}, {}}};
  for (int epoch = 1; epoch <= 100; ++epoch) {
    fit.history.columns[0].push_back(epoch);
    fit.history.columns[1].push_back(3 * epoch);
  }
  const std::vector<ChartMark> marks = step_loss_chart({{&fit}}).value().marks;
  ASSERT_EQ(marks.size(), 20U);
  EXPECT_EQ(marks[0].label, "epoch 5");
  EXPECT_EQ(marks[1].x, 30);
}

TEST(NumberTable, LeavesOutALineThatIsStillBeingWritten) {
  const ScratchFolder folder;
  write_file(folder / "steps.csv", "step,epoch,loss\n1,1,0.5\nnonsense\n2,1,\n3,1,0.2");
  const NumberTable table = read_number_table(folder / "steps.csv");
  EXPECT_EQ(table.column("step"), (std::vector<double>{1, 2}));
  EXPECT_TRUE(std::isnan(table.column("loss")[1]));
  EXPECT_EQ(read_number_table(folder / "absent.csv").rows(), 0U);
}

}  // namespace
}  // namespace fovea
