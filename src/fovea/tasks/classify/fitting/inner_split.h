#pragma once

#include <vector>

#include "fovea/tasks/classify/model/model_spec.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::classify {

/// How a fit's own cases are divided, so that nothing is chosen on those that it is scored on.
struct InnerSplit {
  /// All of the fit's training cases, in rising order, and each one's fold.
  Indices cases;
  std::vector<int> folds;
  /// What a network may learn from.
  Indices learning;
  /// The rest: the first of those folds, or the validation data of a fold of `--folds`.
  Indices held_out;

  /// The rows of `indices` among `cases`, which must have them.
  at::Tensor rows_of(const Indices& indices) const;
};

/// With `carves`, `held_out` comes from the training cases even where the fit has inner validation
/// data. Throws InputError if there are not two groups.
InnerSplit inner_split(const Fit& fit, std::int64_t seed, bool carves);

/// `is_weighted` takes in the weights of the loss, by class and by sample.
Labelled labelled_cases(const Cases& cases, const Indices& indices, const ModelSpec& spec,
                        bool is_weighted);

/// float32 [N, inputs].
at::Tensor encoded_cases(const Cases& cases, const Indices& indices, const TableEncoder& encoder);

}  // namespace fovea::classify
