#include "fovea/report/scores/result_details.h"

#include <algorithm>
#include <map>
#include <set>

#include "fovea/base/text/text.h"
#include "fovea/report/charts/markup.h"
#include "fovea/report/scores/breakdowns.h"
#include "fovea/report/scores/score_sets.h"

namespace fovea {
namespace {

constexpr std::size_t kMostListedValues = 12;
constexpr std::size_t kMostNumbersInLine = 6;
constexpr std::size_t kMostRecordKeys = 64;

/// Whether score_sets() has dealt with this key of an object that holds metrics.
bool belongs_to_scores(const std::string& key) {
  static const std::set<std::string> keys = {"samples",  "groups", "metrics",    "intervals",
                                             "baseline", "scored", "optimistic", "leaks_kept"};
  return keys.contains(key);
}

std::string label_of_key(const std::string& key) {
  static const std::map<std::string, std::string> labels = {
      {"chosen", "Model chosen"},
      {"confusion", "Confusion, with a row for each true class"},
      {"dicom", "DICOM"},
      {"oof", "Out-of-fold predictions"},
      {"out", "Written to"},
      {"peak_gflops", "Peak rate, GFLOP/s"},
      {"peak_mb", "Peak memory, MB"},
      {"product_gflop", "Products, GFLOP"},
      {"resumed_from", "Resumed from step"},
      {"step_ms", "Step, ms"}};
  return labels.contains(key) ? labels.at(key) : plain_title(key);
}

std::string value_text(const Json& value) {
  if (value.is_boolean()) {
    return value.get<bool>() ? "yes" : "no";
  }
  if (value.is_number_integer()) {
    return value.dump();
  }
  if (value.is_primitive()) {
    return value.is_string() ? value.get<std::string>() : number_text(number_from_json(value));
  }
  std::vector<std::string> parts;
  for (const auto& item : value.items()) {
    const std::string text = value_text(item.value());
    parts.push_back((value.is_object() ? item.key() + " " : "") +
                    (item.value().is_structured() ? "(" + text + ")" : text));
  }
  return join_first(parts, kMostListedValues);
}

/// "3 leaks, 1 trained on".
std::string counts_text(const Json& counts) {
  std::vector<std::string> parts;
  for (const auto& item : counts.items()) {
    if (item.value() != 0) {
      parts.push_back(value_text(item.value()) + " " + join(split(item.key(), '_'), " "));
    }
  }
  return join(parts, ", ");
}

/// A declared title may speak of all samples, as "Mean sensitivity" does, so only its spelling and
/// its unit carry over to a table's column, unless it is declared for tables alone.
std::string column_title(const std::string& key, const DeclaredMetrics& declared) {
  DeclaredMetric metric = declaration_of(declared, key);
  const std::size_t start = lowercase(metric.title).find(lowercase(plain_title(key)));
  if (start != std::string::npos) {
    metric.title = metric.title.substr(start, key.size());
  } else if (metric.is_shown) {
    metric.title = plain_title(key);
  }
  if (metric.title == lowercase(metric.title)) {
    metric.title = plain_title(key);
  }
  return metric.title_with_unit();
}

/// The cells of one row, by their columns' titles. Of one with metrics, only figures are kept.
Json cells_of_record(const Json& record, const DeclaredMetrics& declared) {
  Json cells = Json::object();
  const bool is_scored = holds_metrics(record);
  for (const auto& item : record.items()) {
    if (!is_scored || (item.value().is_primitive() && item.key() != "model")) {
      cells[column_title(item.key(), declared)] = value_text(item.value());
    }
  }
  for (const ShownScore& score :
       is_scored ? shown_scores(record, declared) : std::vector<ShownScore>()) {
    cells[score.metric.title_with_unit()] = number_text(score.value);
  }
  return cells;
}

/// `records` is an object or a list of objects, which become the rows.
TextTable table_of_records(const Json& records, const DeclaredMetrics& declared) {
  std::vector<Json> rows;
  TextTable table;
  for (const auto& record : records.items()) {
    Json cells = Json::object();
    if (records.is_object()) {
      cells[""] = record.key();
    } else if (!record.value().empty() && record.value().begin().key() == "samples") {
      cells[""] = std::to_string(rows.size() + 1);
    }
    cells.update(cells_of_record(record.value(), declared));
    for (const auto& cell : cells.items()) {
      if (std::ranges::count(table.columns, cell.key()) == 0) {
        table.columns.push_back(cell.key());
      }
    }
    rows.push_back(std::move(cells));
  }
  for (const Json& cells : rows) {
    std::vector<std::string>& row = table.rows.emplace_back();
    for (const std::string& column : table.columns) {
      row.push_back(cells.value(column, ""));
    }
  }
  return table;
}

TextTable table_of_matrix(const Json& matrix, const std::vector<std::string>& names) {
  TextTable table{.columns = {""}};
  table.columns.insert(table.columns.end(), names.begin(), names.end());
  for (std::size_t index = 0; index < names.size(); ++index) {
    std::vector<std::string>& row = table.rows.emplace_back(1, names[index]);
    for (const Json& cell : matrix[index]) {
      row.push_back(value_text(cell));
    }
  }
  return table;
}

TextTable table_of_values(const Json& values) {
  TextTable table;
  for (const auto& item : values.items()) {
    if (!item.value().empty()) {
      table.rows.push_back({item.key(), value_text(item.value())});
    }
  }
  return table;
}

bool holds_only(const Json& value, Json::value_t type) {
  return value.is_structured() && std::all_of(value.begin(), value.end(),
                                              [&](const Json& one) { return one.type() == type; });
}

/// With a column for every key, the cells of other objects would grow as the square of their size.
bool are_records(const Json& value) {
  if (!holds_only(value, Json::value_t::object)) {
    return false;
  }
  std::set<std::string> keys;
  for (const Json& record : value) {
    for (const auto& item : record.items()) {
      keys.insert(item.key());
    }
  }
  return keys.size() <= kMostRecordKeys;
}

bool is_square_matrix(const Json& value) {
  return value.is_array() && std::all_of(value.begin(), value.end(), [&](const Json& row) {
           return row.is_array() && row.size() == value.size();
         });
}

bool fits_in_line(const Json& value) {
  return !value.is_object() ||
         (value.size() <= kMostNumbersInLine &&
          std::all_of(value.begin(), value.end(), [](const Json& one) { return one.is_number(); }));
}

}  // namespace

ResultDetails result_details(const Json& result, const DeclaredMetrics& declared) {
  ResultDetails details;
  for (const auto& item : result.items()) {
    const std::string& key = item.key();
    const Json& value = item.value();
    if (value.empty() || key == "findings" || key == "metric_info" ||
        ((key == "resumed_from" || key == "steps") && value == 0) ||
        (holds_metrics(result) && (belongs_to_scores(key) || holds_metrics(value)))) {
      continue;
    }
    const auto add_table = [&](TextTable table) {
      table.title = label_of_key(key);
      details.tables.push_back({key, std::move(table)});
    };
    if (key == "by" && holds_metrics(result)) {
      for (const auto& column : value.items()) {
        details.tables.push_back({key, subgroup_table(column.key(), column.value(), declared)});
      }
    } else if (key == "fusion" && holds_metrics(result)) {
      details.tables.push_back({key, input_table(value, declared)});
    } else if (are_records(value)) {
      add_table(table_of_records(value, declared));
    } else if (is_square_matrix(value)) {
      add_table(table_of_matrix(value, names_in_result(result, value.size())));
    } else if (fits_in_line(value)) {
      const bool is_counts = value.is_object() && (key == "split" || key == "left_out");
      details.facts.push_back(
          {key, label_of_key(key), is_counts ? counts_text(value) : value_text(value)});
    } else {
      add_table(table_of_values(value));
    }
  }
  return details;
}

std::vector<std::string> names_in_result(const Json& result, std::size_t count) {
  std::vector<std::string> names;
  for (const auto& item : result.items()) {
    const Json& value = item.value();
    if (value.size() != count || item.key() == "metric_info") {
      continue;
    }
    if (value.is_array() && holds_only(value, Json::value_t::string)) {
      return value.get<std::vector<std::string>>();
    }
    if (value.is_object() && holds_only(value, Json::value_t::object)) {
      for (const auto& record : value.items()) {
        names.push_back(record.key());
      }
      return names;
    }
  }
  for (std::size_t number = 1; number <= count; ++number) {
    names.push_back(std::to_string(number));
  }
  return names;
}

}  // namespace fovea
