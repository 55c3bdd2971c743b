// Aligned columns for a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/report/material.h"

namespace fovea {

/// A table that is cut keeps its first rows and columns, and says that --json has the rest.
enum class TableSize : std::uint8_t { whole, cut };

/// The title, and the table indented below it. Columns of figures are aligned to the right.
std::string table_text(const TextTable& table, TableSize size);

/// Each row is a label and a text, which is never shortened, so that a path can be copied.
std::string labelled_lines(const std::vector<std::vector<std::string>>& rows);

/// With U+FFFD for each control character, by which a user's name could steer the terminal.
std::string printable(std::string_view text);

}  // namespace fovea
