// Defaults that depend on the data. Each yields to what the user gave.
#pragma once

#include <cstdint>

#include "fovea/tasks/diffusion/options.h"

namespace fovea::diffusion {

/// With `--init`, takes the network's sizes from that file, and from a model file its objective,
/// schedule and kinds of transform too.
void follow_starting_weights(const TrainingSession& session, Options& options);

/// Completes `options.layout` for the model's name and the set's fields.
void settle_layout(Options& options, const OptionSet& given, const EventSet& set);

void suggest_training(TrainingSession& session, const EventShape& shape, std::int64_t events);

}  // namespace fovea::diffusion
