#pragma once

#include <string>
#include <vector>

#include "fovea/data/study/study.h"

namespace fovea {

/// One `--exclude COLUMN=VALUE`.
struct Exclusion {
  std::string column;
  std::string value;

  explicit Exclusion(const std::string& entry);

  /// Case and spaces do not matter, `*` stands for anything, and any spelling of a missing value
  /// stands for all.
  bool takes(const std::string& cell) const;
};

enum class IdleExclusion : std::uint8_t { error, warning, allowed };

/// Takes out the cases that the entries name, and says how many. `idle` is for an entry that names
/// none. `data` is for messages.
void exclude_cases(Study& study, const std::vector<std::string>& entries, IdleExclusion idle,
                   const Path& data);

/// Those that name labels and no sample, which a model may keep.
std::vector<std::string> exclusions_by_label(const std::vector<std::string>& entries,
                                             const std::vector<std::string>& label_columns);

}  // namespace fovea
