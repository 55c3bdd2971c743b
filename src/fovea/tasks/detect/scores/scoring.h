#pragma once

#include "fovea/tasks/detect/options.h"

namespace fovea::detect {

/// `fovea eval`.
Json evaluate_detector(const EvalRequest& request, const Options& options, const OptionSet& set);

/// `fovea score detect`. Detections in tiles are merged if `truth` has their scenes instead.
Json score_results(const Path& predictions, const Path& truth, const Options& options);

}  // namespace fovea::detect
