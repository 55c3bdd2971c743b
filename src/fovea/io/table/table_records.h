#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/io/table/table.h"

namespace fovea {

/// The non-empty rows of a file as they stand, before the header is told from titles and data.
class TableRecords {
 public:
  explicit TableRecords(std::string name) : name_(std::move(name)) {}

  /// Cleans the cells and enforces the limits. A row with nothing in it is left out.
  void add(TableRow row);
  /// The same without keeping the row. False if there is nothing in it.
  bool count(TableRow& row);

  std::vector<TableRow> rows;

 private:
  std::string name_;
  std::size_t rows_ = 0;
  std::size_t cells_ = 0;
  std::size_t bytes_ = 0;
};

/// How many rows from the top may be the header.
inline constexpr std::size_t kHeaderSearchRows = 100;

/// How many of a row's cells are column names that the caller expects.
using HeaderScore = std::function<std::size_t(const TableRow&)>;

struct DelimitedText {
  std::vector<TableRow> rows;
  char delimiter = ',';
};

/// Finds the delimiter and cuts decoded text into cells. `name` stands for the file in errors.
DelimitedText parse_delimited(std::string_view text, const std::string& name,
                              const HeaderScore& score);

/// The first visible sheet with an expected column name, else the first with data.
std::vector<TableRow> read_workbook(const Path& path, const HeaderScore& score);

}  // namespace fovea
