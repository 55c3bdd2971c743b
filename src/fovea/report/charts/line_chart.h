#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fovea {

enum class LineStyle : std::uint8_t {
  solid,
  dashed,
  /// Thin and pale, as a background to another line.
  faint,
  /// Points alone.
  dots,
  /// Grey and dashed, for what chance or perfection would give.
  guide,
  /// A pale area, around which the points run.
  band,
  /// Large points, for the few that matter.
  rings,
};

struct ChartLine {
  /// For the legend, which leaves out a line without one.
  std::string label;
  /// Equally long. A point that is not finite leaves a gap.
  std::vector<double> x;
  std::vector<double> y;
  LineStyle style = LineStyle::solid;
  /// A position in the palette, for lines that belong together. Unset: the line's own position.
  std::optional<std::size_t> colour;
};

/// A vertical rule, with its label above the plot.
struct ChartMark {
  double x = 0;
  std::string label;
};

struct LineChart {
  /// The stem of its file in plots/.
  std::string name;
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<ChartLine> lines;
  std::vector<ChartMark> marks;
  /// A line of small print below the legend.
  std::string note;
  /// Both axes run from 0 to 1.
  bool is_unit_square = false;
};

inline constexpr std::size_t kChartColours = 7;
inline constexpr double kChartWidth = 400;

/// One `<svg>` element with grid and legend: a whole file, or a part of an HTML page.
std::string chart_svg(const LineChart& chart, double width = kChartWidth);

/// The same course through fewer points, for a line within the unit square.
ChartLine thinned(const ChartLine& line);

/// `empty` as often as it takes to give each of `lines` a colour of its own.
std::vector<LineChart> spread_over_charts(const LineChart& empty,
                                          const std::vector<ChartLine>& lines);

}  // namespace fovea
