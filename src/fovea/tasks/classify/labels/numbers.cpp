#include "fovea/tasks/classify/labels/numbers.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "fovea/base/files/checksum.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/audit/labels.h"
#include "fovea/tasks/classify/labels/catalog_sources.h"

namespace fovea::classify {
namespace {

bool header_has_word(const std::string& header, const std::set<std::string>& words) {
  return std::ranges::any_of(words_of(header),
                             [&](const std::string& word) { return words.contains(word); });
}

}  // namespace

bool holds_quantity(const Table& table, std::size_t column) {
  std::set<double> values;
  for (const TableRow& row : table.rows) {
    std::string cell = row.cells[column];
    std::ranges::replace(cell, ',', '.');
    if (const double value = parse_real(cell).value_or(NAN); std::isfinite(value)) {
      values.insert(value);
    }
  }
  const std::string& header = table.columns[column];
  if (values.size() <= 5 || !(table.is_numeric(column) || holds_measurements(table, column)) ||
      header_has_word(header, {"class", "category", "code", "id", "group", "grade", "stage"})) {
    return false;
  }
  if (header_has_word(header, {"age", "boneage", "size", "diameter", "length", "width", "thickness",
                               "area", "volume", "weight", "bmi", "mm", "cm", "ml", "kg", "days",
                               "weeks", "months", "years"})) {
    return true;
  }
  if (std::ranges::any_of(values, [](double value) { return value != std::floor(value); })) {
    return values.size() > 10;
  }
  // Classes are numbered from 0 or 1, and few are absent.
  const bool are_indices = (*values.begin() == 0 || *values.begin() == 1) &&
                           static_cast<double>(values.size()) >= 0.9 * *values.rbegin();
  return values.size() > 20 && !are_indices && !header_has_word(header, {"label", "labels"});
}

void read_numbers(Study& study, const LabelScheme& scheme) {
  const std::vector<std::string>& columns = scheme.columns.label_columns;
  study.classes = !scheme.columns.classes.empty() ? scheme.columns.classes
                  : columns.empty()               ? std::vector<std::string>{"number"}
                                                  : columns;
  for (Case& listed : study.cases) {
    auto& record = listed.as<Record>();
    if (listed.fault) {
      continue;
    }
    record.number = parse_real(record.labels.front()).value_or(NAN);
    if (!(std::abs(record.number) < 1e100)) {
      listed.fault = Finding{FindingKind::bad_label,
                             Severity::error,
                             fmt::format("{}: found the label '{}'; expected a number",
                                         origin_of(listed), record.labels.front()),
                             {listed.name}};
    }
    listed.label = record.labels.front();
    listed.classes = {0};
    listed.label_checksum =
        checksum(fmt::format("{} {}", join(record.features, "\t"), record.weight));
  }
}

}  // namespace fovea::classify
