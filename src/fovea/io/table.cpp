#include "fovea/io/table.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/io/table_numbers.h"
#include "fovea/io/text_file.h"
#include "fovea/io/unicode.h"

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

template <std::size_t Count>
bool is_one_of(std::string_view word, const std::array<const char*, Count>& words) {
  return std::ranges::find(words, word) != words.end();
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

bool is_missing(std::string_view cell) {
  static constexpr std::array words = {"",
                                       "na",
                                       "n/a",
                                       "n.a.",
                                       "n.a",
                                       "nan",
                                       "-nan",
                                       "null",
                                       "(null)",
                                       "<na>",
                                       "\\n",
                                       "missing",
                                       "not available",
                                       "not applicable",
                                       "not recorded",
                                       "not reported",
                                       "no data",
                                       "n/d",
                                       "n.d.",
                                       "-",
                                       "--",
                                       "---",
                                       "–",
                                       "—",
                                       ".",
                                       "?",
                                       "#n/a",
                                       "#na",
                                       "#null!",
                                       "#div/0!",
                                       "#value!",
                                       "#ref!",
                                       "#num!",
                                       "#name?"};
  constexpr std::size_t longest = 16;
  if (cell.size() > longest || (!cell.empty() && cell[0] >= '0' && cell[0] <= '9')) {
    return false;
  }
  return is_one_of(lowercase(cell), words);
}

std::optional<bool> parse_boolean(std::string_view cell) {
  const std::string word = lowercase(label_text(cell));
  if (is_one_of(word, std::array{"1", "yes", "y", "true", "t"})) {
    return true;
  }
  if (is_one_of(word, std::array{"0", "no", "n", "false", "f"})) {
    return false;
  }
  return std::nullopt;
}

std::string label_text(std::string_view cell) {
  constexpr std::size_t npos = std::string_view::npos;
  // Full-width digits start with this byte.
  if (cell.starts_with('\xEF') && parse_integer(fold_case(cell))) {
    return fold_case(cell);
  }
  const std::size_t mark = cell.find_first_of(".,");
  if (mark != npos && mark + 1 < cell.size() && parse_integer(cell.substr(0, mark)) &&
      cell.find_first_not_of('0', mark + 1) == npos && cell.substr(mark) != ",000") {
    return std::string(cell.substr(0, mark));
  }
  // NumPy writes 1 as 1.000e+00. An id such as 12e3 has no sign there.
  if (cell.find("e+") != npos || cell.find("E+") != npos) {
    const std::optional<double> value = parse_real(cell);
    if (value && *value == std::floor(*value) && std::abs(*value) < 1e15) {
      return fmt::format("{}", std::llround(*value));
    }
  }
  return std::string(cell);
}

std::string folded_text(std::string_view text) {
  std::string folded;
  for (const char byte : fold_case(compose_accents(trim_blanks(text)))) {
    folded += byte;
    for (const std::string_view blank : {" ", "\t", "\n", "\u00A0"}) {
      folded.resize(folded.size() - (folded.ends_with(blank) ? blank.size() : 0));
    }
  }
  if (folded.size() > 1 && folded.ends_with('.')) {
    folded.pop_back();
  }
  return folded;
}

std::string column_key(std::string_view name) {
  std::string key = folded_text(name);
  // Between words only: "CD4-" and "CD4" are different things.
  const std::size_t last = key.find_last_not_of("_-");
  const std::string ending = last == std::string::npos ? key : key.substr(last + 1);
  std::erase_if(key, [](char letter) { return letter == '_' || letter == '-'; });
  return key + ending;
}

}  // namespace fovea
