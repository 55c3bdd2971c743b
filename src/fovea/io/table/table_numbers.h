#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "fovea/io/table/table.h"

namespace fovea {

/// A cell that is a number under one convention at least.
struct WrittenNumber {
  /// Its value if the decimal mark is a point, and if it is a comma.
  std::optional<double> with_point;
  std::optional<double> with_comma;

  /// Such as "1,234".
  bool is_ambiguous() const { return with_point && with_comma && *with_point != *with_comma; }
};

std::optional<WrittenNumber> parse_written_number(std::string_view cell);

enum class TableKind : std::uint8_t { workbook, semicolons, other_text };

/// Fills `decimal_marks` from the values: a column's own first, then those of the others.
void find_decimal_marks(Table& table, TableKind kind);

}  // namespace fovea
