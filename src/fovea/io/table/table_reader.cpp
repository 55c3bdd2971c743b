#include <algorithm>
#include <set>
#include <span>

#include "fovea/base/error.h"
#include "fovea/base/files/csv_writer.h"
#include "fovea/base/text/text.h"
#include "fovea/base/zip/zip_reader.h"
#include "fovea/io/image/image_names.h"
#include "fovea/io/table/table.h"
#include "fovea/io/table/table_numbers.h"
#include "fovea/io/table/table_records.h"
#include "fovea/io/table/text_file.h"
#include "fovea/io/unicode/unicode.h"

namespace fovea {
namespace {

std::size_t filled_cells(const TableRow& row) {
  return row.cells.size() - static_cast<std::size_t>(std::ranges::count(row.cells, ""));
}

bool looks_like_value(const std::string& cell) {
  return parse_written_number(cell).has_value() || has_image_suffix(cell);
}

// The first row that is about as full as the data.
std::size_t first_full_row(std::span<const TableRow> rows) {
  std::vector<std::size_t> counts(rows.size());
  std::ranges::transform(rows, counts.begin(), filled_cells);
  std::vector<std::size_t> sorted = counts;
  std::ranges::sort(sorted);
  const std::size_t typical = sorted[sorted.size() / 2];
  const auto found =
      std::ranges::find_if(counts, [&](std::size_t count) { return count * 2 > typical; });
  return static_cast<std::size_t>(found - counts.begin());
}

// Names of column groups leave gaps, which the real header below them fills.
bool heads_column_groups(const TableRow& row, const TableRow& next) {
  return filled_cells(next) > filled_cells(row) &&
         std::ranges::none_of(next.cells, looks_like_value) &&
         (!row.cells.front().empty() || filled_cells(next) > filled_cells(row) + 1);
}

std::size_t find_header(std::span<const TableRow> rows, const HeaderScore& score) {
  rows = rows.first(std::min(rows.size(), kHeaderSearchRows));
  std::size_t best = first_full_row(rows);
  if (best + 2 < rows.size() && score(rows[best]) == 0 &&
      heads_column_groups(rows[best], rows[best + 1])) {
    ++best;
  }
  for (std::size_t index = 0; index < rows.size(); ++index) {
    // One name alone may be a title, or a class that is called "image".
    const std::size_t names = score(rows[index]);
    const bool fuller = filled_cells(rows[index]) > filled_cells(rows[best]) &&
                        std::ranges::none_of(rows[index].cells, looks_like_value);
    const bool earlier = index < best && filled_cells(rows[index]) > 1;
    if (names > score(rows[best]) ? names > 1 || fuller || earlier
                                  : names > 0 && names == score(rows[best]) && fuller) {
      best = index;
    }
  }
  return best;
}

void require_names(const Table& table) {
  const auto is_number_or_empty = [](const std::string& cell) {
    return cell.empty() || parse_written_number(cell).has_value();
  };
  if (std::ranges::any_of(table.columns, has_image_suffix) ||
      std::ranges::all_of(table.columns, is_number_or_empty)) {
    throw InputError("{}:{}: expected a header that names the columns, but found the values {}",
                     table.path.string(), table.header_line, join_first(table.columns, 5));
  }
}

void drop_total_row(Table& table) {
  if (table.rows.size() < 2) {
    return;
  }
  const TableRow& last = table.rows.back();
  const auto first = std::ranges::find_if_not(last.cells, &std::string::empty);
  static const std::set<std::string> words = {"total", "totals", "total:", "grandtotal", "sum"};
  const auto column = static_cast<std::size_t>(first - last.cells.begin());
  const auto is_figure = [](const std::string& cell) {
    return is_missing(cell) || parse_written_number(cell).has_value();
  };
  const auto says_the_same = [&](const TableRow& row) { return row.cells[column] == *first; };
  if (words.contains(folded_text(*first)) && std::all_of(first + 1, last.cells.end(), is_figure) &&
      std::ranges::count_if(table.rows, says_the_same) == 1) {
    table.warnings.push_back(fmt::format("{}: the row '{}' is left out, as it sums up the others",
                                         table.where(last), *first));
    table.rows.pop_back();
  }
}

void take_data_rows(Table& table, std::span<TableRow> rows, bool may_be_wider) {
  const std::size_t named = table.columns.size();
  if (may_be_wider) {
    for (const TableRow& row : rows) {
      table.columns.resize(std::max(table.columns.size(), row.cells.size()));
    }
  }
  const std::size_t width = table.columns.size();
  if (rows.size() * width > kMaxTableCells) {
    throw InputError("{}: {} rows of {} columns; the limit is {} cells", table.path.string(),
                     rows.size(), width, kMaxTableCells);
  }
  for (TableRow& row : rows) {
    while (row.cells.size() > width && row.cells.back().empty()) {
      row.cells.pop_back();
    }
    if (row.cells.size() > width) {
      throw InputError(
          "{}: {} cells, but the header on line {} has {}; put a cell that holds the separator in "
          "quotes",
          table.where(row), row.cells.size(), table.header_line, named);
    }
    row.cells.resize(width);
    // Joined files repeat the header.
    if (row.cells != table.columns && !std::ranges::all_of(row.cells, is_missing)) {
      table.rows.push_back(std::move(row));
    }
  }
}

// A table that does not start in the first column, or a separator at the end of each line.
void drop_blank_columns(Table& table) {
  std::vector<std::size_t> kept;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const auto is_filled = [&](const TableRow& row) { return !row.cells[column].empty(); };
    if (!table.columns[column].empty() || std::ranges::any_of(table.rows, is_filled)) {
      kept.push_back(column);
    }
  }
  const auto compact = [&](std::vector<std::string>& cells) {
    for (std::size_t column = 0; column < kept.size(); ++column) {
      cells[column].swap(cells[kept[column]]);
    }
    cells.resize(kept.size());
  };
  compact(table.columns);
  for (TableRow& row : table.rows) {
    compact(row.cells);
  }
}

Table make_table(const Path& path, std::vector<TableRow> rows, const HeaderScore& score,
                 TableKind kind) {
  if (rows.empty()) {
    throw InputError("{}: it is empty; expected a header and rows", path.string());
  }
  Table table{.path = path};
  for (TableRow& row : rows) {
    for (std::string& cell : row.cells) {
      cell.erase(0, cell.size() - without_formula_guard(cell).size());
      if (std::string composed = compose_accents(cell); composed != cell) {
        cell.swap(composed);
        table.uncomposed.try_emplace({row.line, cell}, std::move(composed));
      }
    }
  }
  const std::size_t header = find_header(rows, score);
  table.header_line = rows[header].line;
  table.columns = rows[header].cells;
  require_names(table);
  take_data_rows(table, std::span(rows).subspan(header + 1), kind == TableKind::workbook);
  if (table.rows.empty()) {
    throw InputError("{}:{}: there are no rows below the header", path.string(), table.header_line);
  }
  drop_total_row(table);
  drop_blank_columns(table);
  find_decimal_marks(table, kind);
  return table;
}

HeaderScore count_of_names(const std::vector<std::string>& expected_columns) {
  std::set<std::string> expected;
  std::ranges::transform(expected_columns, std::inserter(expected, expected.end()), column_key);
  expected.erase("");
  return [expected = std::move(expected)](const TableRow& row) {
    return static_cast<std::size_t>(std::ranges::count_if(
        row.cells, [&](const std::string& cell) { return expected.contains(column_key(cell)); }));
  };
}

Table delimited_table(std::string_view decoded, const Path& path, const HeaderScore& score) {
  DelimitedText text = parse_delimited(decoded, path.string(), score);
  return make_table(path, std::move(text.rows), score,
                    text.delimiter == ';' ? TableKind::semicolons : TableKind::other_text);
}

}  // namespace

Table parse_table(std::string_view utf8, const Path& name,
                  const std::vector<std::string>& expected_columns) {
  return delimited_table(decode_utf8(utf8, name.string()), name, count_of_names(expected_columns));
}

Table read_table(const Path& path, const std::vector<std::string>& expected_columns) {
  const HeaderScore score = count_of_names(expected_columns);

  // A pipe can be read only once, and is text.
  std::error_code ignored;
  const bool is_pipe = std::filesystem::is_fifo(path, ignored);
  const std::string start = is_pipe ? "" : read_file_start(path, 4);
  if (start == kZipSignature) {
    return make_table(path, read_workbook(path, score), score, TableKind::workbook);
  }
  if (start == "\xD0\xCF\x11\xE0") {
    throw InputError("{}: it is an old .xls or has a password; save it as .xlsx or CSV without one",
                     path.string());
  }
  return delimited_table(read_text(path), path, score);
}

}  // namespace fovea
