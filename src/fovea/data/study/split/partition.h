#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "fovea/data/study/data_options.h"
#include "fovea/data/study/split/split_file.h"
#include "fovea/data/study/study.h"

namespace fovea {

/// The subset of each of a study's cases; empty for one that takes no part.
struct Partition {
  std::vector<std::optional<Subset>> subsets;

  Indices indices(Subset subset) const;
  /// With the study's leaks too, if asked.
  SplitTable table(const Study& study, bool with_leaks = false) const;
};

/// The cases as they were placed by the user or by a stored split.
Partition placed_partition(const Study& study);

/// The cases as a split file places them, by their names.
Partition stored_partition(const Study& study, const SplitTable& split);

/// Takes the leaks out of the user's split, and then splits off the validation and test data that
/// it lacks. With `--folds`, no validation data are split off.
Partition partition_study(Study& study, const DataOptions& data, Key key);

/// Divides training cases further, as `--folds` divides a run's: each one's fold, from 0.
std::vector<int> inner_folds(const Study& study, const Indices& training, int folds, Key key);

/// One partition for each fold of the training cases of `whole`. The fold itself is its test
/// subset, and its validation subset comes from the other folds. A fold that is `stored` stays as
/// it is.
std::vector<Partition> partition_folds(const Study& study, const Partition& whole,
                                       const DataOptions& data, Key key,
                                       const std::vector<std::optional<SplitTable>>& stored);

}  // namespace fovea
