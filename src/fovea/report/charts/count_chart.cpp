#include "fovea/report/charts/count_chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "fovea/base/error.h"
#include "fovea/report/charts/line_chart.h"
#include "fovea/report/charts/markup.h"

namespace fovea {
namespace {

constexpr double kCellsTop = 40;
constexpr double kWidestName = 116;
constexpr std::size_t kMostConfusedClasses = 20;

void require_shape(const std::vector<std::vector<std::int64_t>>& counts, std::size_t rows,
                   std::size_t columns) {
  if (counts.size() != rows ||
      std::ranges::any_of(counts, [&](const auto& row) { return row.size() != columns; })) {
    throw Error("a table of counts does not have {} rows and {} columns", rows, columns);
  }
}

double widest_name(const std::vector<std::string>& names) {
  double widest = 0;
  for (const std::string& name : names) {
    widest = std::max(widest, text_width(name));
  }
  return std::min(widest, kWidestName);
}

double share_of_cell(const CountChart& chart, std::size_t row, std::size_t column) {
  const std::vector<std::int64_t>& counts = chart.counts[row];
  const std::size_t run = chart.columns_per_share > 0 ? chart.columns_per_share : counts.size();
  double total = 0;
  for (std::size_t other = 0; other < counts.size(); ++other) {
    total += other / run == column / run ? static_cast<double>(counts[other]) : 0;
  }
  return total > 0 ? std::clamp(static_cast<double>(counts[column]) / total, 0.0, 1.0) : 0;
}

struct CellBox {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;
};

std::string svg_cell(const CellBox& box, std::int64_t count, double share) {
  const auto tone = [&](double pale, double deep) {
    return std::lround(std::lerp(pale, deep, share));
  };
  const bool has_room = box.height >= 48;
  const double x = box.left + (box.width / 2);
  const double y = box.top + (box.height / 2);
  const char* ink = share > 0.6 ? "#fff" : (count == 0 ? "#8b95a3" : "#16202c");
  const auto text = [&](double down, const std::string& words, double size) {
    return svg_text(x, y + down, words,
                    fmt::format(R"(text-anchor="middle" font-size="{:.1f}" fill="{}")",
                                std::min(size, 12 * (box.width - 4) / text_width(words)), ink));
  };
  return fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="3" )"
                     R"(fill="#{:02x}{:02x}{:02x}"/>)",
                     box.left + 1, box.top + 1, box.width - 2, box.height - 2, tone(241, 0),
                     tone(245, 92), tone(250, 158)) +
         (has_room ? text(0, std::to_string(count), 17) +
                         text(16, fmt::format("{:.0f} %", 100 * share), 11)
                   : text(4, std::to_string(count), 12));
}

}  // namespace

std::string chart_svg(const CountChart& chart) {
  require_shape(chart.counts, chart.rows.size(), chart.columns.size());
  const auto rows = static_cast<double>(std::max<std::size_t>(chart.rows.size(), 1));
  const auto columns = static_cast<double>(std::max<std::size_t>(chart.columns.size(), 1));
  const double left = widest_name(chart.rows) + (chart.y_label.empty() ? 16 : 36);
  const double width = std::max(22.0, (kChartWidth - 14 - left) / columns);
  const double height = std::clamp(284 / rows, 22.0, std::max(width, 50.0));
  const double bottom = kCellsTop + (rows * height);
  const bool is_upright = widest_name(chart.columns) > width - 2;

  std::string body;
  for (std::size_t row = 0; row < chart.rows.size(); ++row) {
    const double top = kCellsTop + (static_cast<double>(row) * height);
    body += svg_text(left - 6, top + (height / 2) + 4, fitted_text(chart.rows[row], kWidestName),
                     R"(text-anchor="end")");
    for (std::size_t column = 0; column < chart.columns.size(); ++column) {
      body += svg_cell({left + (static_cast<double>(column) * width), top, width, height},
                       chart.counts[row][column], share_of_cell(chart, row, column));
    }
  }
  for (std::size_t column = 0; column < chart.columns.size(); ++column) {
    const double x = left + ((static_cast<double>(column) + 0.5) * width);
    const std::string name = fitted_text(chart.columns[column], kWidestName);
    body += is_upright ? svg_text(-bottom - 6, x + 4, name,
                                  R"svg(text-anchor="end" transform="rotate(-90)")svg")
                       : svg_text(x, bottom + 18, name, R"(text-anchor="middle")");
  }
  const double end = bottom + 24 + (is_upright ? widest_name(chart.columns) : 12);
  body += svg_text(left + (columns * width / 2), end, chart.x_label, R"(text-anchor="middle")");
  body += svg_text(-(kCellsTop + bottom) / 2, 18, chart.y_label,
                   R"svg(text-anchor="middle" transform="rotate(-90)")svg");
  return svg_figure(left + (columns * width) + 14, end + 12, chart.title, body);
}

CountChart confusion_chart(const std::vector<std::string>& classes, const Confusions& counts) {
  std::vector<std::int64_t> confusions(classes.size());
  std::vector<std::int64_t> members(classes.size());
  for (const auto& [pair, count] : counts) {
    members.at(pair.first) += count;
    if (pair.first != pair.second) {
      confusions.at(pair.first) += count;
      confusions.at(pair.second) += count;
    }
  }
  std::vector<std::size_t> kept(classes.size());
  std::iota(kept.begin(), kept.end(), 0);
  std::ranges::stable_sort(kept, std::greater<>(),
                           [&](std::size_t index) { return confusions[index]; });
  kept.resize(std::min(kept.size(), kMostConfusedClasses));
  std::ranges::sort(kept);

  CountChart chart{.name = "confusion",
                   .title = "Confusion matrix",
                   .x_label = "predicted class",
                   .y_label = "true class"};
  for (const std::size_t truth : kept) {
    chart.rows.push_back(classes[truth]);
    std::vector<std::int64_t>& row = chart.counts.emplace_back();
    for (const std::size_t called : kept) {
      const auto found = counts.find({truth, called});
      row.push_back(found == counts.end() ? 0 : found->second);
    }
  }
  chart.columns = chart.rows;
  if (kept.size() < classes.size()) {
    chart.title += fmt::format(": the {} most confused of {} classes", kept.size(), classes.size());
    chart.columns.emplace_back("all others");
    for (std::size_t row = 0; row < kept.size(); ++row) {
      std::vector<std::int64_t>& shown = chart.counts[row];
      shown.push_back(members[kept[row]] - std::reduce(shown.begin(), shown.end()));
    }
  }
  return chart;
}

}  // namespace fovea
