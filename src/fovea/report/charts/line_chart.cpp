#include "fovea/report/charts/line_chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "fovea/base/error.h"
#include "fovea/report/charts/markup.h"

namespace fovea {
namespace {

// Okabe and Ito's colours, which stay distinct under colour blindness.
constexpr std::array<const char*, kChartColours> kChartPalette = {
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222"};
constexpr double kPlotTop = 44;
constexpr double kLegendRowHeight = 18;
constexpr std::size_t kMostDottedPoints = 24;

/// Runs from `low` to `high`, with ticks at the multiples of `step`.
struct ChartAxis {
  double low = 0;
  double high = 1;
  double step = 0.2;

  double share(double value) const { return (value - low) / (high - low); }
  std::vector<double> ticks() const {
    std::vector<double> values;
    const double first = std::ceil((low / step) - 1e-6);
    for (int index = 0; first + index <= (high / step) + 1e-6; ++index) {
      values.push_back((first + index) * step);
    }
    return values;
  }
};

struct PlotArea {
  ChartAxis across;
  ChartAxis up;
  double left = 0;
  double right = 0;
  double bottom = 0;

  double x(double value) const { return std::lerp(left, right, across.share(value)); }
  double y(double value) const { return std::lerp(bottom, kPlotTop, up.share(value)); }
};

bool is_drawn(const ChartLine& line, std::size_t index) {
  // Beyond this, an axis's span would overflow.
  constexpr double kLargest = 1e300;
  return index < line.x.size() && std::abs(line.x[index]) < kLargest &&
         std::abs(line.y[index]) < kLargest;
}

double round_tick_step(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double digit : {1.0, 2.0, 5.0}) {
    if (digit * power >= least) {
      return digit * power;
    }
  }
  return 10 * power;
}

ChartAxis fit_axis(const LineChart& chart, std::vector<double> ChartLine::* values,
                   double intervals) {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  bool whole_numbers = true;
  for (const ChartLine& line : chart.lines) {
    for (std::size_t index = 0; index < line.x.size(); ++index) {
      if (is_drawn(line, index)) {
        const double value = (line.*values)[index];
        low = std::min(low, value);
        high = std::max(high, value);
        whole_numbers = whole_numbers && value == std::floor(value);
      }
    }
  }
  if (low > high || chart.is_unit_square) {
    return {};
  }
  if (high - low <= 1e-6 * std::abs(high) + 1e-100) {
    const double margin = std::max(0.01 * std::abs(high), whole_numbers ? 1 : 1e-100);
    low -= margin;
    high += margin;
  }
  const double step = round_tick_step((high - low) / intervals);
  return {low, high, whole_numbers ? std::max(step, 1.0) : step};
}

std::string tick_text(double value) { return fmt::format("{:.7g}", value); }

PlotArea lay_out_plot(const LineChart& chart, double width) {
  PlotArea area{.across = fit_axis(chart, &ChartLine::x, width / 60),
                .up = fit_axis(chart, &ChartLine::y, 7),
                .right = width - 18};
  area.up.low = std::floor((area.up.low / area.up.step) + 1e-6) * area.up.step;
  area.up.high = std::ceil((area.up.high / area.up.step) - 1e-6) * area.up.step;
  double widest = 20;
  for (const double tick : area.up.ticks()) {
    widest = std::max(widest, text_width(tick_text(tick)));
  }
  area.left = std::ceil(widest) + (chart.y_label.empty() ? 16 : 34);
  area.bottom = kPlotTop + (chart.is_unit_square ? 280 : 200);
  return area;
}

std::string svg_axes(const LineChart& chart, const PlotArea& area) {
  std::string grid;
  std::string frame = fmt::format("M{} {}V{}H{}", area.left, kPlotTop, area.bottom, area.right);
  std::string labels;
  for (const double tick : area.across.ticks()) {
    frame += fmt::format("M{:.1f} {}v4", area.x(tick), area.bottom);
    labels += svg_text(area.x(tick), area.bottom + 18, tick_text(tick), R"(text-anchor="middle")");
  }
  for (const double tick : area.up.ticks()) {
    grid += fmt::format("M{} {:.1f}H{}", area.left, area.y(tick), area.right);
    labels += svg_text(area.left - 7, area.y(tick) + 4, tick_text(tick), R"(text-anchor="end")");
  }
  return fmt::format(
             R"(<path d="{}" stroke="#e6e9ee"/><path d="{}" fill="none" stroke="#8b95a3"/>)", grid,
             frame) +
         labels +
         svg_text((area.left + area.right) / 2, area.bottom + 36, chart.x_label,
                  R"(text-anchor="middle")") +
         svg_text(-(kPlotTop + area.bottom) / 2, 18, chart.y_label,
                  R"svg(text-anchor="middle" transform="rotate(-90)")svg");
}

std::string svg_marks(const LineChart& chart, const PlotArea& area) {
  std::string markup;
  double free_from = 0;
  for (const ChartMark& mark : chart.marks) {
    if (mark.x >= area.across.low && mark.x <= area.across.high) {
      const double x = area.x(mark.x);
      const double half = text_width(mark.label) / 2;
      const double centre = std::min(x, area.right + 16 - half);
      markup += fmt::format(R"(<path d="M{:.1f} {}V{}" stroke="#b3bcc8" stroke-dasharray="2 3"/>)",
                            x, kPlotTop - 3, area.bottom);
      if (centre - half >= free_from) {
        markup += svg_text(centre, kPlotTop - 7, mark.label,
                           R"(text-anchor="middle" font-size="11" fill="#667181")");
        free_from = centre + half + 6;
      }
    }
  }
  return markup;
}

std::string svg_stroke(const std::string& path, const char* colour, LineStyle style) {
  if (style == LineStyle::band) {
    return fmt::format("<path d=\"{}Z\" fill=\"{}\" fill-opacity=\"0.16\"/>\n", path, colour);
  }
  const char* pen = R"(stroke-width="2")";
  if (style == LineStyle::dashed) {
    pen = R"(stroke-width="1.6" stroke-dasharray="6 4")";
  } else if (style == LineStyle::faint) {
    pen = R"(stroke-opacity="0.28")";
  } else if (style == LineStyle::guide) {
    pen = R"(stroke-dasharray="4 4")";
  }
  return fmt::format("<path d=\"{}\" fill=\"none\" stroke=\"{}\" stroke-linejoin=\"round\" {}/>\n",
                     path, colour, pen);
}

bool is_points(LineStyle style) { return style == LineStyle::dots || style == LineStyle::rings; }

std::string svg_dot(double x, double y, const char* colour, LineStyle style,
                    std::string_view tooltip) {
  const std::string pen =
      style == LineStyle::rings
          ? fmt::format(R"(r="4.5" fill="#fff" stroke-width="2" stroke="{}")", colour)
          : fmt::format(R"(r="2.7" fill="{}")", colour);
  return fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" {}>{}</circle>\n", x, y, pen,
                     text_element("title", tooltip));
}

const char* colour_of(const LineChart& chart, std::size_t index) {
  const ChartLine& line = chart.lines[index];
  return line.style == LineStyle::guide
             ? "#8b95a3"
             : kChartPalette.at(line.colour.value_or(index) % kChartColours);
}

std::string svg_curve(const LineChart& chart, std::size_t which, const PlotArea& area) {
  const ChartLine& line = chart.lines[which];
  const char* colour = colour_of(chart, which);
  const bool is_dotted =
      is_points(line.style) || (line.style == LineStyle::solid && !chart.is_unit_square &&
                                line.x.size() <= kMostDottedPoints);
  std::string path;
  std::string dots;
  for (std::size_t index = 0; index < line.x.size(); ++index) {
    if (!is_drawn(line, index)) {
      continue;
    }
    const double x = area.x(line.x[index]);
    const double y = area.y(line.y[index]);
    const bool continues = index > 0 && is_drawn(line, index - 1);
    path += fmt::format("{}{:.1f} {:.1f}", continues ? 'L' : 'M', x, y);
    if (is_dotted || (!continues && !is_drawn(line, index + 1))) {
      dots += svg_dot(x, y, colour, line.style,
                      fmt::format("{} {}: {}", chart.x_label, number_text(line.x[index]),
                                  number_text(line.y[index])));
    }
  }
  return (is_points(line.style) ? "" : svg_stroke(path, colour, line.style)) + dots;
}

/// In rows from `y` on, which moves to the end of the last.
std::string svg_legend(const LineChart& chart, const PlotArea& area, double& y) {
  constexpr double kKeyWidth = 24;
  std::string markup;
  double x = std::numeric_limits<double>::infinity();
  for (std::size_t index = 0; index < chart.lines.size(); ++index) {
    const ChartLine& line = chart.lines[index];
    if (line.label.empty()) {
      continue;
    }
    const std::string label = fitted_text(line.label, area.right - area.left - kKeyWidth);
    const double width = kKeyWidth + text_width(label);
    if (x + width > area.right + 12) {
      x = area.left;
      y += kLegendRowHeight;
    }
    const char* colour = colour_of(chart, index);
    const char* key = line.style == LineStyle::band ? "m0 -5h18v10h-18" : "h18";
    markup += is_points(line.style)
                  ? svg_dot(x + 12, y - 4, colour, line.style, "")
                  : svg_stroke(fmt::format("M{:.1f} {}{}", x, y - 4, key), colour, line.style);
    markup += svg_text(x + kKeyWidth, y, label);
    x += width + 14;
  }
  return markup;
}

}  // namespace

std::string chart_svg(const LineChart& chart, double width) {
  for (const ChartLine& line : chart.lines) {
    if (line.x.size() != line.y.size()) {
      throw Error("the chart line '{}' has {} x values and {} y values", line.label, line.x.size(),
                  line.y.size());
    }
  }
  const PlotArea area = lay_out_plot(chart, width);
  std::string body = svg_axes(chart, area) + svg_marks(chart, area);
  for (std::size_t index = 0; index < chart.lines.size(); ++index) {
    body += svg_curve(chart, index, area);
  }
  double end = area.bottom + 39;
  body += svg_legend(chart, area, end);
  if (!chart.note.empty()) {
    end += kLegendRowHeight;
    body += svg_text(area.left, end, chart.note, R"(font-size="11" fill="#667181")");
  }
  return svg_figure(width, end + 10, chart.title, body);
}

ChartLine thinned(const ChartLine& line) {
  constexpr double kLeastDistance = 0.002;
  ChartLine kept{.label = line.label, .style = line.style, .colour = line.colour};
  const auto is_apart = [&](std::size_t index) {
    return std::hypot(line.x[index] - kept.x.back(), line.y[index] - kept.y.back()) >=
           kLeastDistance;
  };
  for (std::size_t index = 0; index < line.x.size(); ++index) {
    // The point before a jump stays, or the jump would be drawn aslant.
    if (index == 0 || index + 1 == line.x.size() || is_apart(index + 1)) {
      kept.x.push_back(line.x[index]);
      kept.y.push_back(line.y[index]);
    }
  }
  return kept;
}

std::vector<LineChart> spread_over_charts(const LineChart& empty,
                                          const std::vector<ChartLine>& lines) {
  const std::size_t count = (lines.size() + kChartColours - 1) / kChartColours;
  std::vector<LineChart> charts(count, empty);
  for (std::size_t index = 0; index < lines.size(); ++index) {
    LineChart& chart = charts[index * count / lines.size()];
    chart.lines.push_back(lines[index]);
    chart.lines.back().colour = chart.lines.size() - empty.lines.size() - 1;
  }
  for (std::size_t index = 0; count > 1 && index < count; ++index) {
    charts[index].name += fmt::format("_{}", index + 1);
    charts[index].title += fmt::format(", {} of {}", index + 1, count);
  }
  return charts;
}

}  // namespace fovea
