#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fovea {

struct ChartLine {
  /// For the legend, which leaves out a line without one.
  std::string label;
  /// Equally long. A point that is not finite leaves a gap.
  std::vector<double> x;
  std::vector<double> y;
  bool dashed = false;
  /// A position in the palette, for lines that belong together. Unset: the line's own position.
  std::optional<std::size_t> colour;
};

struct LineChart {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<ChartLine> lines;
};

/// One `<svg>` element with grid and legend: a whole file, or a part of an HTML page.
std::string chart_svg(const LineChart& chart);

/// Any bytes as text for XML or HTML, in an element or a quoted attribute. What XML cannot hold
/// (control characters, broken UTF-8) becomes U+FFFD.
std::string escape_markup(std::string_view text);

}  // namespace fovea
