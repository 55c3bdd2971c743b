// Result files, as the workflow writes them.
#pragma once

#include <memory>

#include "fovea/tasks/detect/model/detection_model.h"
#include "fovea/tasks/detect/model/model_spec.h"
#include "fovea/tasks/detect/options.h"
#include "fovea/workflow/model.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::detect {

/// Result files and tiles are named by id, so two of these scenes with one id are an InputError.
void require_distinct_ids(const Study& study, const Indices& indices);

/// For `predict`: the boxes as the destination's suffix says, their counts, and the drawings.
std::unique_ptr<PredictionWriter> prediction_writer(const Study& study, const DetectionModel& model,
                                                    const Options& options,
                                                    const Destination& destination);
/// For a run's own boxes. Its result has `key` with the folder.
std::unique_ptr<PredictionWriter> run_writer(const Study& study, const Path& run,
                                             const std::string& key);

}  // namespace fovea::detect
