#include "fovea/io/table/table_records.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/io/table/text_file.h"

namespace fovea {

bool TableRecords::count(TableRow& row) {
  for (std::string& cell : row.cells) {
    if (cell.size() > kMaxCellBytes) {
      throw InputError("{}:{}: a cell has {} bytes; the limit is {}", name_, row.line, cell.size(),
                       kMaxCellBytes);
    }
    bytes_ += cell.size();
    cell = trim_blanks(cell);
  }
  if (std::ranges::all_of(row.cells, &std::string::empty)) {
    return false;
  }
  cells_ += row.cells.size();
  if (rows_++ > kMaxTableRows || cells_ > kMaxTableCells || bytes_ > kMaxTextFileBytes) {
    throw InputError("{}:{}: the table is too large; the limits are {} rows, {} cells and {} GiB",
                     name_, row.line, kMaxTableRows, kMaxTableCells, kMaxTextFileBytes >> 30U);
  }
  return true;
}

void TableRecords::add(TableRow row) {
  if (count(row)) {
    rows.push_back(std::move(row));
  }
}

}  // namespace fovea
