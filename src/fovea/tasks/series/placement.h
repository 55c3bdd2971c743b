#pragma once

#include <optional>
#include <vector>

#include "fovea/tasks/series/study.h"

namespace fovea::series {

/// Where each series of a study goes. One that a split file does not list goes nowhere.
struct Placement {
  std::vector<std::optional<Subset>> subsets;

  std::vector<Series> chosen(const Study& study, Subset subset) const;
  /// A row for each slice.
  SplitTable table(const Study& study) const;
};

/// By `--split`, else by `--val`, else as the slice model's run split its data, else at random by
/// patient. Leaks between the sides, and labels too rare to score, go to the study's findings.
Placement place_series(Study& study, const DataOptions& data, Key key);

/// By a split file alone, and without findings.
Placement read_placement(const Study& study, const Path& split_file);

}  // namespace fovea::series
