#include "fovea/data/study/subgroups.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

/// Grades and stages have no more values than this, and each is a subgroup.
constexpr std::size_t kMostUncutNumbers = 10;

std::vector<double> cut_points(const std::string& entry, const std::string& text) {
  std::vector<double> cuts;
  for (const std::string& part : split(text, ',')) {
    const double cut = parse_real(trim(part)).value_or(NAN);
    if (!std::isfinite(cut) || (!cuts.empty() && cut <= cuts.back())) {
      throw InputError("--by {}: expected rising numbers after '=', with commas between",
                       shell_quoted(entry));
    }
    cuts.push_back(cut);
  }
  return cuts;
}

std::string range_name(const std::vector<double>& cuts, std::size_t range) {
  if (range == 0) {
    return fmt::format("<{}", cuts.front());
  }
  return range == cuts.size() ? fmt::format(">={}", cuts.back())
                              : fmt::format("{} to <{}", cuts[range - 1], cuts[range]);
}

void require_subgroup_column(const Study& study, const std::string& column) {
  const std::vector<const Table*> tables = tables_of(study.cases);
  if (std::ranges::any_of(tables,
                          [&](const Table* one) { return one->find_column(column).has_value(); })) {
    return;
  }
  if (tables.empty()) {
    throw InputError("--by: these data have no table, and so no column '{}'; --case-table adds one",
                     column);
  }
  const std::vector<std::string>& columns = tables.front()->columns;
  throw InputError("--by: {} has no column '{}'{} There are: {}", tables.front()->path.string(),
                   column, suggestion(column, columns).empty() ? "." : suggestion(column, columns),
                   join_first(columns, 40));
}

void add_ranges(Subgroups& subgroups, const std::map<std::int64_t, double>& numbers,
                const std::vector<double>& cuts) {
  for (std::size_t range = 0; range <= cuts.size(); ++range) {
    subgroups.parts.push_back({range_name(cuts, range)});
  }
  for (const auto& [row, number] : numbers) {
    subgroups.parts[std::ranges::upper_bound(cuts, number) - cuts.begin()].rows.push_back(row);
  }
}

/// Spellings that differ only in case or spaces are one, under the first of them.
void add_texts(Subgroups& subgroups, const std::map<std::int64_t, std::string>& texts) {
  std::map<std::pair<double, std::string>, Subgroup> sorted;
  for (const auto& [row, text] : texts) {
    // By the number that it starts with, so that 4a comes before 10.
    const double number =
        parse_real(text.substr(0, text.find_first_not_of("-.0123456789"))).value_or(INFINITY);
    sorted.try_emplace({number, folded_text(text)}, Subgroup{text})
        .first->second.rows.push_back(row);
  }
  for (auto& [key, part] : sorted) {
    subgroups.parts.push_back(std::move(part));
  }
}

/// The upper of two middle values; empty where there are few enough values to take each.
std::vector<double> median_cut(const std::map<std::int64_t, double>& numbers) {
  std::multiset<double> sorted;
  for (const auto& [row, number] : numbers) {
    sorted.insert(number);
  }
  if (std::set(sorted.begin(), sorted.end()).size() <= kMostUncutNumbers) {
    return {};
  }
  // Where most have the lowest value, that is one side.
  return {std::max(*std::next(sorted.begin(), std::ssize(sorted) / 2),
                   *sorted.upper_bound(*sorted.begin()))};
}

}  // namespace

std::string subgroup_column(const Study& study, const std::string& entry) {
  const bool is_header = std::ranges::any_of(tables_of(study.cases), [&](const Table* table) {
    return table->find_column(entry).has_value();
  });
  return trim(is_header ? entry : entry.substr(0, entry.rfind('=')));
}

Subgroups subgroups_of(const Study& study, const Indices& indices, const std::string& entry) {
  Subgroups subgroups{subgroup_column(study, entry)};
  std::vector<double> cuts;
  if (subgroups.column != trim(entry)) {
    cuts = cut_points(entry, entry.substr(entry.rfind('=') + 1));
  }
  require_subgroup_column(study, subgroups.column);

  ColumnCells cells(subgroups.column);
  std::map<std::int64_t, double> numbers;
  std::map<std::int64_t, std::string> texts;
  Subgroup missing{"missing"};
  for (std::int64_t row = 0; row < std::ssize(indices); ++row) {
    const std::string cell = cells(study[indices[row]]).value_or("");
    if (is_missing(cell) || folded_text(cell) == missing.name) {
      missing.rows.push_back(row);
      continue;
    }
    texts[row] = label_text(cell);
    if (!cuts.empty() || cells.is_numeric()) {
      numbers[row] = cells.number().value_or(NAN);
    }
  }
  if (cuts.empty() && numbers.size() == texts.size()) {
    cuts = median_cut(numbers);
  }
  if (cuts.empty()) {
    add_texts(subgroups, texts);
  } else {
    add_ranges(subgroups, numbers, cuts);
  }
  if (subgroups.parts.size() > kMostSubgroups) {
    throw InputError("--by: the column '{}' gives {} subgroups, and the limit is {}",
                     subgroups.column, subgroups.parts.size(), kMostSubgroups);
  }
  if (!missing.rows.empty()) {
    subgroups.parts.push_back(std::move(missing));
  }
  return subgroups;
}

}  // namespace fovea
