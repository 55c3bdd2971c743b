#include "fovea/report/pages/page.h"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "fovea/base/process.h"
#include "fovea/base/text/text.h"
#include "fovea/report/charts/markup.h"
#include "fovea/report/pages/page_assets.h"

namespace fovea {
namespace {

constexpr double kWideChartWidth = 1180;
constexpr double kWidePlotFileWidth = 720;
constexpr std::size_t kMostLabelledOutlines = 12;
constexpr std::size_t kMostNarrowColumns = 5;

// The policy makes the browser refuse any request, whatever a page might come to hold.
constexpr std::string_view kPageStart = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="generator" content="Fovea">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<link rel="icon" href="data:,">
)";

std::string css_colour(std::uint32_t colour) { return fmt::format("#{:06x}", colour & 0xFFFFFFU); }

std::string outlines_markup(const Panel& panel) {
  std::string shapes;
  const double type_size = static_cast<double>(panel.width) / 32;
  for (const auto& [corners, pen, label] : panel.outlines) {
    std::string points;
    std::size_t top = 0;
    for (std::size_t at = 0; at + 1 < corners.size(); at += 2) {
      points += fmt::format("{:.1f},{:.1f} ", corners[at], corners[at + 1]);
      top = corners[at + 1] < corners[top + 1] ? at : top;
    }
    shapes += fmt::format(R"(<polygon points="{}" stroke="{}"{}>{}</polygon>)", points,
                          css_colour(pen.colour), pen.dashed ? R"( stroke-dasharray="4 3")" : "",
                          text_element("title", label));
    if (!points.empty() && panel.outlines.size() <= kMostLabelledOutlines) {
      const std::string text = fitted_text(label, 120);
      const double room = static_cast<double>(panel.width) - (text_width(text) * type_size / 12);
      shapes += svg_text(std::max(std::min(corners[top], room), 0.0),
                         std::max(corners[top + 1] - (type_size / 3), type_size), text,
                         fmt::format(R"(font-size="{:.1f}" stroke-width="{:.1f}" fill="{}")",
                                     type_size, type_size / 5, css_colour(pen.colour)));
    }
  }
  return element("svg", shapes, fmt::format(R"(viewBox="0 0 {} {}")", panel.width, panel.height));
}

std::string colour_bar_markup(const ColourBar& bar) {
  std::vector<std::string> stops;
  for (const std::uint32_t colour : bar.colours) {
    stops.push_back(css_colour(colour));
  }
  return stops.empty()
             ? ""
             : fmt::format(
                   R"x(<div class="bar"><i style="background:linear-gradient(90deg,{})"></i>)x"
                   "<span>{}</span><span>{}</span></div>",
                   join(stops, ","), escape_markup(bar.low), escape_markup(bar.high));
}

std::string panel_markup(const Panel& panel) {
  // "Qk" is how the "BM" that starts a BMP file begins in base64.
  const std::string image = fmt::format(
      R"(<img src="data:image/{};base64,{}" width="{}" height="{}" alt="{}"{}>)",
      panel.image.starts_with("Qk") ? "bmp" : "png", escape_markup(panel.image), panel.width,
      panel.height, escape_markup(panel.caption), panel.shows_pixels ? R"( class="pixels")" : "");
  return element("figure", text_element("figcaption", panel.caption) +
                               element("div", image + outlines_markup(panel), R"(class="frame")") +
                               colour_bar_markup(panel.bar));
}

std::string cards_markup(const std::vector<Card>& cards) {
  std::string markup;
  std::size_t most_panels = 1;
  for (const Card& card : cards) {
    std::string panels;
    for (const Panel& panel : card.panels) {
      panels += panel_markup(panel);
    }
    most_panels = std::max(most_panels, card.panels.size());
    markup += element("article",
                      text_element("h3", card.title) + text_element("p", card.note) +
                          element("div", panels, R"(class="panels")"),
                      R"(class="card")");
  }
  // Rows of up to seven panels, all about as long.
  const std::size_t rows = (most_panels + 6) / 7;
  return element("div", markup,
                 fmt::format(R"(class="cards {}" style="--panels:{}")",
                             most_panels > 2 ? "strips" : (most_panels == 2 ? "pairs" : "singles"),
                             (most_panels + rows - 1) / rows));
}

std::string legend_markup(const std::vector<LegendEntry>& legend) {
  std::string entries;
  for (const auto& [pen, label] : legend) {
    entries +=
        fmt::format(R"(<span><i style="border:2px {} {}"></i>{}</span>)",
                    pen.dashed ? "dashed" : "solid", css_colour(pen.colour), escape_markup(label));
  }
  return element("p", entries, R"(class="legend")");
}

}  // namespace

std::string Page::keep_plot(const std::string& name, const std::string& svg) {
  plots_.push_back({plot_names_.claim(name) + ".svg", svg});
  return element("div", svg, R"(class="chart")");
}

std::string Page::wide_chart(const LineChart& chart) {
  keep_plot(chart.name, chart_svg(chart, kWidePlotFileWidth));
  // Scaled down to a phone, the wide one's type would be too small to read.
  return element("div", chart_svg(chart, kWideChartWidth), R"(class="chart on-wide")") +
         element("div", chart_svg(chart), R"(class="chart on-narrow")");
}

void Page::add(const Section& section, std::string_view lead) {
  std::string charts;
  for (const LineChart& chart : section.charts) {
    charts += keep_plot(chart.name, chart_svg(chart));
  }
  for (const CountChart& chart : section.count_charts) {
    charts += keep_plot(chart.name, chart_svg(chart));
  }
  std::string tables;
  for (const TextTable& table : section.tables) {
    tables += table_markup(table);
    tables_.push_back(table);
  }
  const std::string content = text_element("p", section.note, R"(class="note")") +
                              std::string(lead) + element("div", charts, R"(class="charts")") +
                              element("div", tables, R"(class="tables")") +
                              legend_markup(section.legend) + cards_markup(section.cards);
  if (content.empty()) {
    return;
  }
  const std::string id = escape_markup(join(split(lowercase(section.title), ' '), "-"));
  links_ += text_element("a", section.title, fmt::format(R"(href="#{}")", id));
  body_ += element("section", text_element("h2", section.title) + content,
                   fmt::format(R"(id="{}")", id));
}

std::string Page::html(std::string_view title, std::string_view header_markup, bool is_live) const {
  return fmt::format(
      "{}{}<style>{}</style>\n</head>\n<body{}>\n<header>\n{}</header>\n{}<main>\n{}</main>\n"
      "<footer>Made by Fovea {}</footer>\n<script>{}</script>\n</body>\n</html>\n",
      kPageStart, text_element("title", title), kPageStyle,
      is_live ? fmt::format(R"( data-written="{}")", std::time(nullptr)) : "", header_markup,
      element("nav", links_), body_, fovea_version(), kPageScript);
}

std::string table_of_markup(const TextTable& table) {
  std::string head;
  for (const std::string& column : table.columns) {
    head += fmt::format("<th>{}</th>", column);
  }
  std::string body;
  for (const std::vector<std::string>& row : table.rows) {
    std::string cells;
    for (const std::string& cell : row) {
      cells += fmt::format("<{0}{1}>{2}</{0}>", cells.empty() ? "th" : "td",
                           is_figure(cell) ? R"( class="figure")" : "", cell);
    }
    body += element("tr", cells);
  }
  const std::string grid =
      element("table", element("thead", element("tr", head)) + element("tbody", body));
  return element("div", element("h3", table.title) + element("div", grid, R"(class="scroll")"),
                 table.columns.size() > kMostNarrowColumns ? R"(class="card table wide")"
                                                           : R"(class="card table")");
}

std::string table_markup(const TextTable& table) {
  TextTable escaped = table;
  escaped.title = escape_markup(table.title);
  std::ranges::transform(escaped.columns, escaped.columns.begin(), escape_markup);
  for (std::vector<std::string>& row : escaped.rows) {
    std::ranges::transform(row, row.begin(), escape_markup);
  }
  return table_of_markup(escaped);
}

std::string command_markup(std::string_view command) {
  return fmt::format(
      "<div class=\"command\"><code>{}</code><button type=\"button\">Copy</button></div>\n",
      escape_markup(command));
}

std::string notice_markup(std::string_view kind, std::string_view text) {
  return text_element("p", text, fmt::format(R"(class="notice {}")", kind));
}

bool starts_like_page(std::string_view start) {
  return start.starts_with(kPageStart.substr(0, kPageStart.find("<meta name=\"viewport\"")));
}

}  // namespace fovea
