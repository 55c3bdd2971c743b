#pragma once

#include <string>
#include <vector>

#include "fovea/data/study/study.h"

namespace fovea {

struct Subgroup {
  /// A cell's text, a range such as "50 to <60", or "missing".
  std::string name;
  /// Positions among the cases that were divided.
  std::vector<std::int64_t> rows;
};

struct Subgroups {
  std::string column;
  /// Ranges in their order, texts sorted, and the missing last.
  std::vector<Subgroup> parts;
};

inline constexpr std::size_t kMostSubgroups = 50;

/// "Age" of "Age=50,60".
std::string subgroup_column(const Study& study, const std::string& entry);

/// Divides the cases as one `--by` asks: COLUMN, or COLUMN=CUT,CUT. Numbers of many values without
/// cut points are cut at the median of these cases. Throws InputError.
Subgroups subgroups_of(const Study& study, const Indices& indices, const std::string& entry);

}  // namespace fovea
