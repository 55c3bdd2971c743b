#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea {

/// Text as one CSV cell: quoted where needed, and with a leading apostrophe if a spreadsheet
/// would run it. Numbers such as -1.5 stay as they are.
std::string csv_cell(std::string_view text);
/// The reverse of that apostrophe.
std::string_view without_formula_guard(std::string_view cell);
/// Cells joined by commas, with the line's end.
std::string csv_line(const std::vector<std::string>& cells);
/// The shortest text that reads back as the same value; empty for NaN.
std::string csv_number(double value);
std::string csv_number(float value);

/// Streams rows to a file that appears, whole, at commit().
class CsvWriter {
 public:
  CsvWriter(const Path& path, const std::vector<std::string>& header);

  void write_row(const std::vector<std::string>& cells);
  void commit();

 private:
  DurableFile file_;
  std::string pending_;
};

}  // namespace fovea
