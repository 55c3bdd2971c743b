#pragma once

#include <string>
#include <string_view>

#include "fovea/report/material.h"

namespace fovea {

// A report's tables as files, for a spreadsheet and for a paper.

/// "per_class_out_of_fold" for "Per class: out of fold".
std::string table_file_stem(const TextTable& table);
std::string table_csv(const TextTable& table);
/// A `table` environment that needs no package.
std::string table_latex(const TextTable& table);

/// Whether this is such a LaTeX file, or the CSV file beside one.
bool is_own_table(const Path& file);

}  // namespace fovea
