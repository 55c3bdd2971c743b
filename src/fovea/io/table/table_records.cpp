#include "fovea/io/table/table_records.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/io/table/text_file.h"
#include "fovea/io/table/unicode.h"

namespace fovea {

void TableRecords::add(TableRow row) {
  for (std::string& cell : row.cells) {
    if (cell.size() > kMaxCellBytes) {
      throw InputError("{}:{}: a cell has {} bytes; the limit is {}", name_, row.line, cell.size(),
                       kMaxCellBytes);
    }
    bytes_ += cell.size();
    cell = compose_accents(trim_blanks(cell));
  }
  if (std::ranges::all_of(row.cells, &std::string::empty)) {
    return;
  }
  cells_ += row.cells.size();
  if (rows.size() > kMaxTableRows || cells_ > kMaxTableCells || bytes_ > kMaxTextFileBytes) {
    throw InputError("{}:{}: the table is too large; the limits are {} rows, {} cells and {} GiB",
                     name_, row.line, kMaxTableRows, kMaxTableCells, kMaxTextFileBytes >> 30U);
  }
  rows.push_back(std::move(row));
}

}  // namespace fovea
