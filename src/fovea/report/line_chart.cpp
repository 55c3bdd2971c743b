#include "fovea/report/line_chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "fovea/base/error.h"
#include "fovea/base/json.h"

namespace fovea {
namespace {

// Okabe and Ito's colours, which stay distinct under colour blindness.
constexpr std::array kChartPalette = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#000000"};
constexpr double kPlotLeft = 76;
constexpr double kPlotRight = 560;
constexpr double kPlotTop = 40;
constexpr double kPlotBottom = 340;
constexpr double kLegendRowHeight = 20;

/// Runs from tick `first` to tick `last`; tick i lies at the value i * step.
struct ChartAxis {
  double step = 1;
  double first = 0;
  double last = 1;

  double share(double value) const { return (value / step - first) / (last - first); }
  int intervals() const { return static_cast<int>(last - first); }
  double tick(int index) const { return (first + index) * step; }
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

ChartAxis fit_axis(const LineChart& chart, std::vector<double> ChartLine::* values) {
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
  if (low > high) {
    return {};
  }
  if (high - low <= 1e-6 * std::abs(high) + 1e-100) {
    const double margin = std::max(0.01 * std::abs(high), whole_numbers ? 1 : 1e-100);
    low -= margin;
    high += margin;
  }
  const double step = std::max(round_tick_step((high - low) / 8), whole_numbers ? 1.0 : 0.0);
  return {.step = step, .first = std::floor(low / step), .last = std::ceil(high / step)};
}

double plot_x(const ChartAxis& axis, double value) {
  return std::lerp(kPlotLeft, kPlotRight, axis.share(value));
}

double plot_y(const ChartAxis& axis, double value) {
  return std::lerp(kPlotBottom, kPlotTop, axis.share(value));
}

std::string svg_text(double x, double y, std::string_view text, std::string_view attributes) {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, attributes,
                     escape_markup(text));
}

std::string svg_grid(const ChartAxis& across, const ChartAxis& up) {
  std::string path;
  std::string labels;
  for (int index = 0; index <= across.intervals(); ++index) {
    const double x = plot_x(across, across.tick(index));
    path += fmt::format("M{:.1f} {}V{}", x, kPlotTop, kPlotBottom);
    labels += svg_text(x, kPlotBottom + 18, fmt::format("{:.8g}", across.tick(index)),
                       R"(text-anchor="middle")");
  }
  for (int index = 0; index <= up.intervals(); ++index) {
    const double y = plot_y(up, up.tick(index));
    path += fmt::format("M{} {:.1f}H{}", kPlotLeft, y, kPlotRight);
    labels += svg_text(kPlotLeft - 8, y + 4, fmt::format("{:.8g}", up.tick(index)),
                       R"(text-anchor="end")");
  }
  return fmt::format("<path d=\"{}\" stroke=\"#ddd\"/>\n{}", path, labels);
}

std::string svg_titles(const LineChart& chart) {
  const double centre = (kPlotLeft + kPlotRight) / 2;
  return svg_text(centre, 24, chart.title, R"(text-anchor="middle" font-size="15")") +
         svg_text(centre, kPlotBottom + 40, chart.x_label, R"(text-anchor="middle")") +
         svg_text(-(kPlotTop + kPlotBottom) / 2, 16, chart.y_label,
                  R"svg(text-anchor="middle" transform="rotate(-90)")svg");
}

std::string svg_stroke(const std::string& path, const char* colour, bool dashed) {
  return fmt::format("<path d=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"1.8\"{}/>\n", path,
                     colour, dashed ? R"( stroke-dasharray="6 4")" : "");
}

std::string svg_curve(const ChartLine& line, const char* colour, const ChartAxis& across,
                      const ChartAxis& up) {
  std::string path;
  std::string lone_points;
  for (std::size_t index = 0; index < line.x.size(); ++index) {
    if (!is_drawn(line, index)) {
      continue;
    }
    const double x = plot_x(across, line.x[index]);
    const double y = plot_y(up, line.y[index]);
    const bool continues = index > 0 && is_drawn(line, index - 1);
    path += fmt::format("{}{:.1f} {:.1f}", continues ? 'L' : 'M', x, y);
    if (!continues && !is_drawn(line, index + 1)) {
      lone_points +=
          fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"3\" fill=\"{}\"/>\n", x, y, colour);
    }
  }
  return svg_stroke(path, colour, line.dashed) + lone_points;
}

}  // namespace

std::string escape_markup(std::string_view text) {
  // The JSON writer replaces broken UTF-8.
  const auto valid = Json::parse(json_text(std::string(text))).get<std::string>();
  std::string escaped;
  for (const char letter : valid) {
    if (std::string_view("&<>\"'").find(letter) != std::string_view::npos) {
      escaped += fmt::format("&#{};", static_cast<int>(letter));
    } else if (static_cast<unsigned char>(letter) < ' ' && letter != '\n' && letter != '\t') {
      escaped += "\uFFFD";
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

std::string chart_svg(const LineChart& chart) {
  for (const ChartLine& line : chart.lines) {
    if (line.x.size() != line.y.size()) {
      throw Error("the chart line '{}' has {} x values and {} y values", line.label, line.x.size(),
                  line.y.size());
    }
  }
  const ChartAxis across = fit_axis(chart, &ChartLine::x);
  const ChartAxis up = fit_axis(chart, &ChartLine::y);
  std::string body = svg_titles(chart) + svg_grid(across, up);
  double legend_y = kPlotTop + 8;
  for (std::size_t index = 0; index < chart.lines.size(); ++index) {
    const ChartLine& line = chart.lines[index];
    const char* colour = kChartPalette.at(line.colour.value_or(index) % kChartPalette.size());
    body += svg_curve(line, colour, across, up);
    if (!line.label.empty()) {
      body += svg_stroke(fmt::format("M{} {}h26", kPlotRight + 16, legend_y), colour, line.dashed);
      body += svg_text(kPlotRight + 48, legend_y + 4, line.label, R"(text-anchor="start")");
      legend_y += kLegendRowHeight;
    }
  }
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" "
      "viewBox=\"0 0 {0} {1}\" font-family=\"sans-serif\" font-size=\"12\" role=\"img\">\n"
      "<title>{2}</title>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{3}</svg>\n",
      kPlotRight + 200, std::max(kPlotBottom + 52, legend_y), escape_markup(chart.title), body);
}

}  // namespace fovea
