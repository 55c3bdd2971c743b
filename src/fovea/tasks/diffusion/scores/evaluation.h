#pragma once

#include "fovea/tasks/diffusion/options.h"

namespace fovea::diffusion {

/// Draws samples for every event and scores them, beside the denoising loss.
Json evaluate_model(const EvalRequest& request, const Options& options);

/// `predictions` is a samples file, or a folder of them, such as one job's shards.
Json score_samples(const Path& predictions, const Path& truth, const Options& options);

}  // namespace fovea::diffusion
