#include "fovea/report/scores/breakdowns.h"

#include <fmt/format.h>

#include <cmath>

#include "fovea/report/charts/markup.h"
#include "fovea/report/scores/score_sets.h"

namespace fovea {
namespace {

constexpr std::size_t kMostSubgroupMetrics = 4;

/// The difference, its interval and its p-value.
std::vector<std::string> difference_cells(const Json& paired) {
  const double p_value = number_from_json(paired.at("p_value"));
  return {number_text(number_from_json(paired.at("difference"))),
          interval_text(paired.at("interval")),
          std::isnan(p_value) ? ""
          : p_value < 0.001   ? "<0.001"
                              : fmt::format("{:.3f}", p_value)};
}

}  // namespace

TextTable subgroup_table(const std::string& column, const Json& subgroups,
                         const DeclaredMetrics& declared) {
  TextTable table{.title = "By " + column, .columns = {"", "Samples"}};
  for (const auto& item : subgroups.items()) {
    std::vector<std::string> row = {item.key(), item.value().at("samples").dump()};
    std::vector<ShownScore> scores = shown_scores(item.value(), declared);
    scores.resize(std::min(scores.size(), kMostSubgroupMetrics));
    for (const ShownScore& score : scores) {
      row.insert(row.end(), {number_text(score.value), score.interval});
      if (row.size() > table.columns.size()) {
        table.columns.insert(table.columns.end(),
                             {score.metric.title_with_unit(), "95 % interval"});
      }
    }
    table.rows.push_back(std::move(row));
  }
  table.columns.resize(std::max<std::size_t>(table.columns.size(), 3));
  for (std::vector<std::string>& row : table.rows) {
    if (row.size() == 2) {
      row.emplace_back("too few to score");
    }
    row.resize(table.columns.size());
  }
  return table;
}

TextTable input_table(const Json& fusion, const DeclaredMetrics& declared) {
  TextTable table{.title = "What each input gives",
                  .columns = {"", "", "95 % interval", "Both minus this", "95 % interval", "p"}};
  for (const auto& item : fusion.items()) {
    const ShownScore headline = shown_scores(item.value(), declared).at(0);
    table.columns[1] = headline.metric.title_with_unit();
    std::vector<std::string> row = {plain_title(item.key()), number_text(headline.value),
                                    headline.interval};
    if (item.value().contains("gain")) {
      std::ranges::move(difference_cells(item.value()["gain"].at(headline.metric.name)),
                        std::back_inserter(row));
    }
    row.resize(table.columns.size());
    table.rows.push_back(std::move(row));
  }
  return table;
}

bool is_comparison(const Json& result) {
  return holds_metrics(result) && result.contains("a") && result.contains("b");
}

TextTable difference_table(const Json& result) {
  const DeclaredMetrics declared = declared_metrics(result.at("metric_info"));
  TextTable table{.title = fmt::format("{}: {} in {}", title_of_scored(result.at("scored")),
                                       counted(result.at("samples"), "sample"),
                                       counted(result.at("groups"), "group")),
                  .columns = {"", "A", "B", "A - B", "95 % interval", "p", "Test"}};
  for (const auto& item : result["metrics"].items()) {
    const DeclaredMetric metric = declaration_of(declared, item.key());
    const Json& paired = item.value();
    if (metric.is_shown) {
      std::vector<std::string>& row = table.rows.emplace_back(
          std::vector{metric.title_with_unit(), number_text(number_from_json(paired.at("a"))),
                      number_text(number_from_json(paired.at("b")))});
      std::ranges::move(difference_cells(paired), std::back_inserter(row));
      row.push_back(paired.at("test"));
    }
  }
  return table;
}

}  // namespace fovea
