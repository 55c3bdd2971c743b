#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea {

/// history.csv or steps.csv, by column. A cell that is empty or no number is NaN.
struct NumberTable {
  std::vector<std::string> names;
  std::vector<std::vector<double>> columns;

  std::size_t rows() const { return columns.empty() ? 0 : columns.front().size(); }
  /// Empty if there is none of that name.
  const std::vector<double>& column(std::string_view name) const;
};

/// The file may be absent, or growing: a last line without its end is left out, as is a line
/// without a step and an epoch. So a table with rows has those two columns.
NumberTable read_number_table(const Path& path);

}  // namespace fovea
