#pragma once

#include "fovea/tasks/diffusion/options.h"

namespace fovea::diffusion {

/// Draws samples for the conditions of one shard. Until the output is whole they go to a journal
/// beside it, from which the same command carries on.
Json write_samples(const PredictRequest& request, const Options& options);

}  // namespace fovea::diffusion
