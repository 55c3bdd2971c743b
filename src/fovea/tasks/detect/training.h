#pragma once

#include "fovea/tasks/detect/options.h"
#include "fovea/workflow/training_session.h"

namespace fovea::detect {

/// `fovea train detect`. It fills the `options` that the user left open.
Json train_detector(TrainingSession& session, Options& options);

}  // namespace fovea::detect
