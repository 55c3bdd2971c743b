#include "fovea/tasks/classify/scores/cohort.h"

#include <algorithm>
#include <map>
#include <set>

#include "fovea/data/study/counts.h"
#include "fovea/data/study/subgroups.h"
#include "fovea/report/charts/markup.h"
#include "fovea/score/intervals.h"
#include "fovea/tasks/classify/data/reader.h"

namespace fovea::classify {
namespace {

/// A column of the table: some of the cases.
using CohortParts = std::vector<Indices>;

std::string quartiles_text(const std::vector<double>& values) {
  const auto at = [&](double share) { return fmt::format("{:.4g}", quantile_of(values, share)); };
  return values.empty() ? "" : fmt::format("{} ({} to {})", at(0.5), at(0.25), at(0.75));
}

void add_cohort_row(TextTable& table, const std::string& name, const CohortParts& parts,
                    const std::function<std::string(const Indices&)>& cell_of) {
  std::vector<std::string>& row = table.rows.emplace_back(1, name);
  std::ranges::transform(parts, std::back_inserter(row), cell_of);
}

void add_number_row(TextTable& table, const std::string& name, const CohortParts& parts,
                    const std::map<std::int64_t, double>& numbers) {
  add_cohort_row(table, name + ", median (quartiles)", parts, [&](const Indices& part) {
    std::vector<double> values;
    for (const std::int64_t index : part) {
      if (numbers.contains(index)) {
        values.push_back(numbers.at(index));
      }
    }
    return quartiles_text(values);
  });
}

void add_count_row(TextTable& table, const std::string& name, const CohortParts& parts,
                   const Indices& members) {
  if (members.empty()) {
    return;
  }
  const std::set<std::int64_t> among(members.begin(), members.end());
  add_cohort_row(table, name, parts, [&](const Indices& part) {
    const auto count =
        std::ranges::count_if(part, [&](std::int64_t index) { return among.contains(index); });
    return part.empty()
               ? ""
               : fmt::format("{} ({:.0f} %)", count,
                             100.0 * static_cast<double>(count) / static_cast<double>(part.size()));
  });
}

/// A text that few have could tell of somebody, so it counts as "other".
void add_text_rows(TextTable& table, const std::string& column, const CohortParts& parts,
                   const Study& study, const std::map<std::string, Subgroup>& texts) {
  constexpr std::size_t kMostTexts = 10;
  constexpr std::size_t kFewestSharers = 5;
  std::multimap<std::size_t, const Subgroup*, std::greater<>> commonest;
  for (const auto& [key, text] : texts) {
    commonest.emplace(text.rows.size(), &text);
  }
  Indices others;
  std::size_t shown = 0;
  for (const auto& [count, text] : commonest) {
    if (++shown <= kMostTexts && group_count(study, text->rows) >= kFewestSharers) {
      add_count_row(table, column + ": " + text->name, parts, text->rows);
    } else {
      others.insert(others.end(), text->rows.begin(), text->rows.end());
    }
  }
  add_count_row(table, column + ": other", parts, others);
}

void add_column_rows(TextTable& table, const std::string& column, const CohortParts& parts,
                     const Study& study) {
  constexpr std::size_t kMostCodes = 5;
  ColumnCells cells(column);
  std::map<std::int64_t, double> numbers;
  std::map<std::string, Subgroup> texts;
  Indices missing;
  for (const std::int64_t index : parts.front()) {
    const std::string cell = cells(study[index]).value_or("");
    if (is_missing(cell)) {
      missing.push_back(index);
      continue;
    }
    texts.try_emplace(folded_text(label_text(cell)), Subgroup{label_text(cell)})
        .first->second.rows.push_back(index);
    if (cells.is_numeric()) {
      numbers[index] = cells.number().value_or(0);
    }
  }
  if (texts.size() > kMostCodes && numbers.size() + missing.size() == parts.front().size()) {
    add_number_row(table, column, parts, numbers);
  } else {
    add_text_rows(table, column, parts, study, texts);
  }
  add_count_row(table, column + ": missing", parts, missing);
}

}  // namespace

Section cohort_section(const Job& job, const Study& study, const Indices& indices) {
  constexpr std::size_t kMostClasses = 6;
  const LabelScheme& scheme = scheme_of(study);
  TextTable table{.title = "Cohort", .columns = {"", "All"}};
  CohortParts parts = {indices};
  const bool is_by_class = !scheme.has_numbers() && study.classes.size() <= kMostClasses;
  for (std::int64_t label = 0; is_by_class && label < std::ssize(study.classes); ++label) {
    table.columns.push_back(study.classes[label]);
    std::ranges::copy_if(
        indices, std::back_inserter(parts.emplace_back()),
        [&](std::int64_t index) { return std::ranges::count(study[index].classes, label) > 0; });
  }
  add_cohort_row(table, "Cases", parts,
                 [](const Indices& part) { return std::to_string(part.size()); });
  add_cohort_row(table, "Independent groups", parts,
                 [&](const Indices& part) { return std::to_string(group_count(study, part)); });
  if (scheme.has_numbers()) {
    std::map<std::int64_t, double> numbers;
    for (const std::int64_t index : indices) {
      numbers[index] = record_of(study[index]).number;
    }
    add_number_row(table, study.classes.front(), parts, numbers);
  }
  std::vector<std::string> columns = scheme.columns.feature_columns;
  for (const std::string& entry : job.scoring.by) {
    if (const std::string column = subgroup_column(study, entry);
        !is_among_columns(columns, column)) {
      columns.push_back(column);
    }
  }
  for (const std::string& column : columns) {
    add_column_rows(table, column, parts, study);
  }
  return {.title = "Cohort", .tables = {table}};
}

}  // namespace fovea::classify
