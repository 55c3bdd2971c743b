#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "fovea/tasks/classify/data/study.h"

namespace fovea::classify {

/// The subset of each of a study's records; empty for one that takes no part.
struct Partition {
  std::vector<std::optional<Subset>> subsets;

  std::vector<std::int64_t> indices(Subset subset) const;
  SplitTable table(const Study& study) const;
};

/// What the user's folders, `--val` and `--split` decide, and no more.
Partition given_partition(const Study& study);

/// Splits off the validation and test data that the user has not given.
Partition partition_study(const Study& study, double val_fraction, double test_fraction, Key key);

/// One partition per fold of the training records of `whole`. The fold itself is its test subset,
/// and its validation subset, which chooses the epoch, comes from the other folds.
std::vector<Partition> partition_folds(const Study& study, const Partition& whole, int folds,
                                       double val_fraction, Key key);

}  // namespace fovea::classify
