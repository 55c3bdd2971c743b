#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea::classify {

/// One `--exclude COLUMN=VALUE`.
struct Exclusion {
  std::string column;
  std::string value;
  std::int64_t matches = 0;

  /// Whether a cell of that column is excluded, which it counts. Case and spaces do not matter,
  /// `*` stands for anything, and any spelling of a missing value stands for all.
  bool takes(const std::string& cell);
};

std::vector<Exclusion> parse_exclusions(const std::vector<std::string>& entries);

/// Says what each left out of `data`; a warning where that is nothing, as after a typing error.
void log_exclusions(const std::vector<Exclusion>& exclusions, const Path& data);

}  // namespace fovea::classify
