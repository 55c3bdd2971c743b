#pragma once

#include "fovea/tasks/diffusion/options.h"

namespace fovea::diffusion {

Audit check_data(const DataOptions& data, Options& options);
/// Settles whatever `options` leave open, so that the run's config.toml records it.
Json train_model(TrainingSession& session, Options& options);

}  // namespace fovea::diffusion
