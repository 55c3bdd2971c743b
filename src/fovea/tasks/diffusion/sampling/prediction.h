#pragma once

#include <memory>

#include "fovea/tasks/diffusion/options.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::diffusion {

/// Draws samples for the conditions of one shard. Until the output is whole they go to a journal
/// beside it, from which the same command carries on.
Json write_samples(const Job& job, const Prediction& prediction, const Options& options);

inline constexpr const char* kOutOfFoldFile = "oof.h5";
/// Keeps the samples that are scored: out of fold as that file in the run folder.
std::unique_ptr<PredictionWriter> scored_samples_writer(const Job& job, const Study& study,
                                                        const Emulator& emulator,
                                                        const Destination& destination);

}  // namespace fovea::diffusion
