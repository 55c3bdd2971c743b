#pragma once

#include "fovea/tasks/common/training_session.h"
#include "fovea/tasks/detect/options.h"

namespace fovea::detect {

/// `fovea train detect`. It fills the `options` that the user left open.
Json train_detector(TrainingSession& session, Options& options);

}  // namespace fovea::detect
