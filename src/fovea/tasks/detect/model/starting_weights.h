// Weights that were trained elsewhere.
#pragma once

#include "fovea/tasks/detect/options.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::detect {

/// `fovea import`: a checkpoint of the authors' implementation as a model file.
ModelFile imported_detector(const ImportRequest& request, const Options& options,
                            const OptionSet& set);

/// `--init`: a detector's weights, or a classifier's, which go into the backbone.
void load_starting_weights(const Job& job, const StateDict& weights, Network& network);
}  // namespace fovea::detect
