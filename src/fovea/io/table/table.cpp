#include "fovea/io/table/table.h"

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/table/table_numbers.h"

namespace fovea {
namespace {

template <typename Matches>
std::vector<std::size_t> columns_where(const Table& table, const Matches& matches) {
  std::vector<std::size_t> found;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    if (!table.columns[column].empty() && matches(table.columns[column])) {
      found.push_back(column);
    }
  }
  return found;
}

}  // namespace

std::optional<std::size_t> Table::find_column(std::string_view name) const {
  auto found = columns_where(*this, [&](const std::string& header) { return header == name; });
  if (found.empty()) {
    const std::string key = column_key(name);
    found =
        columns_where(*this, [&](const std::string& header) { return column_key(header) == key; });
  }
  if (found.size() > 1) {
    throw InputError("{}:{}: columns {} and {} are both called '{}'; rename one", path.string(),
                     header_line, found[0] + 1, found[1] + 1, name);
  }
  return found.empty() ? std::nullopt : std::optional(found.front());
}

std::optional<std::size_t> Table::find_first_column(const std::vector<std::string>& names) const {
  for (const std::string& name : names) {
    if (const auto found = find_column(name)) {
      return found;
    }
  }
  return std::nullopt;
}

std::size_t Table::column(std::string_view name) const {
  if (const auto found = find_column(name)) {
    return *found;
  }
  std::vector<std::string> named = columns;
  std::erase(named, "");
  throw InputError("{}:{}: there is no column '{}' among {}{}", path.string(), header_line, name,
                   join_first(named, 30), suggestion(name, named));
}

std::string Table::where(const TableRow& row) const {
  return fmt::format("{}:{}", path.string(), row.line);
}

const std::string& Table::as_written(const TableRow& row, std::size_t column) const {
  const auto found = uncomposed.find({row.line, row.cells[column]});
  return found == uncomposed.end() ? row.cells[column] : found->second;
}

std::optional<double> Table::number(const TableRow& row, std::size_t column) const {
  const std::string& cell = row.cells[column];
  if (is_missing(cell)) {
    return std::nullopt;
  }
  const WrittenNumber written = parse_written_number(cell).value_or(WrittenNumber{});
  if (written.is_ambiguous() && decimal_marks[column] == DecimalMark::unknown) {
    throw InputError(
        "{}: '{}' in column '{}' may mean {} or {}; write it without a thousands mark, or with a "
        "fourth decimal",
        where(row), cell, columns[column], written.with_point.value_or(0),
        written.with_comma.value_or(0));
  }
  const bool by_comma =
      !written.with_point || (written.with_comma && decimal_marks[column] == DecimalMark::comma);
  const std::optional<double> value = by_comma ? written.with_comma : written.with_point;
  if (!value || !std::isfinite(*value)) {
    throw InputError("{}: '{}' in column '{}' is not a {}number", where(row), cell.substr(0, 200),
                     columns[column], value ? "finite " : "");
  }
  return value;
}

std::optional<bool> Table::boolean(const TableRow& row, std::size_t column) const {
  const std::string& cell = row.cells[column];
  const std::optional<bool> value = parse_boolean(cell);
  if (!value && !is_missing(cell)) {
    throw InputError("{}: '{}' in column '{}' is not 1 or 0, yes or no, true or false", where(row),
                     cell.substr(0, 200), columns[column]);
  }
  return value;
}

bool Table::is_numeric(std::size_t column) const {
  bool has_number = false;
  for (const TableRow& row : rows) {
    if (parse_written_number(row.cells[column])) {
      has_number = true;
    } else if (!is_missing(row.cells[column])) {
      return false;
    }
  }
  return has_number;
}

}  // namespace fovea
