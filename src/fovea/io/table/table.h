#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea {

inline constexpr std::size_t kMaxTableRows = 20'000'000;
inline constexpr std::size_t kMaxTableColumns = 16'384;
inline constexpr std::size_t kMaxTableCells = 100'000'000;
inline constexpr std::size_t kMaxCellBytes = std::size_t{1} << 20;

struct TableRow {
  /// The line of the file, or the row of the sheet, on which it starts; from 1.
  std::int64_t line = 0;
  /// One per column: UTF-8, composed, trimmed, and without the apostrophe that guards a formula.
  std::vector<std::string> cells;
};

/// What a column's values show about "1,234" and "1.234".
enum class DecimalMark : std::uint8_t { unknown, point, comma };

/// A header and its rows. Titles above the header and empty rows are left out.
/// Every InputError from here starts with "file:line:" and names the column.
struct Table {
  Path path;
  std::int64_t header_line = 1;
  /// As written, trimmed. A column without a header has an empty name.
  std::vector<std::string> columns;
  std::vector<DecimalMark> decimal_marks;
  std::vector<TableRow> rows;
  /// What the user should hear of, such as a row of totals that was left out. Each starts with
  /// "file:line:". Nothing is printed here.
  std::vector<std::string> warnings;
  /// For as_written(), by line and cell: the few that composing their accents has changed.
  std::map<std::pair<std::int64_t, std::string>, std::string> uncomposed;

  /// An exact match, else one that differs only in case, spaces, `_` and `-`.
  /// Throws if several columns fit equally.
  std::optional<std::size_t> find_column(std::string_view name) const;
  /// The column of the first of `names` that the table has.
  std::optional<std::size_t> find_first_column(const std::vector<std::string>& names) const;
  /// Throws if there is none, with the nearest name and the list of columns.
  std::size_t column(std::string_view name) const;

  /// "labels.csv:12".
  std::string where(const TableRow& row) const;

  /// The cell in its own Unicode form, for the name of a file.
  const std::string& as_written(const TableRow& row, std::size_t column) const;

  /// Finite, or empty for a missing value. Takes decimal commas and thousands marks as the column
  /// shows them to be meant; throws for text, and for "1,234" where nothing shows that.
  std::optional<double> number(const TableRow& row, std::size_t column) const;
  /// Empty for a missing value; throws for what parse_boolean() does not take.
  std::optional<bool> boolean(const TableRow& row, std::size_t column) const;
  /// Whether the column has a number, and nothing but numbers and missing values.
  bool is_numeric(std::size_t column) const;
};

/// Reads delimited text or the first visible sheet with data of an .xlsx, told apart by content.
/// `expected_columns` are names that the header may hold; they help to tell it from a title.
/// A table without a header or without rows is an InputError.
Table read_table(const Path& path, const std::vector<std::string>& expected_columns = {});

/// The same for delimited text that is UTF-8 already. `name` stands for its file.
Table parse_table(std::string_view utf8, const Path& name,
                  const std::vector<std::string>& expected_columns = {});

/// Empty, `NA`, `n/a`, `NaN`, `null`, `not available`, `#N/A`, `-`, `?` and their kin.
/// `none` and `unknown` are not: they are often classes.
bool is_missing(std::string_view cell);

/// 1/0, 1.0/0.0, yes/no, y/n, true/false, in any case.
std::optional<bool> parse_boolean(std::string_view cell);

/// A cell as a class or group name: `1.0` and `1,00` become `1`; all else stays as written.
std::string label_text(std::string_view cell);

/// Equal for names and labels that differ only in case or spaces. For reporting such pairs.
std::string folded_text(std::string_view text);

/// Equal for the headers that find_column() takes for one name.
std::string column_key(std::string_view name);

}  // namespace fovea
