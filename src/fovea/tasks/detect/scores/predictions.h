// Result files, as the workflow writes and reads them.
#pragma once

#include <memory>

#include "fovea/tasks/detect/model/model_spec.h"
#include "fovea/tasks/detect/options.h"
#include "fovea/workflow/model.h"

namespace fovea::detect {

/// Result files and tiles are named by id, so two of these scenes with one id are an InputError.
void require_distinct_ids(const Study& study, const Indices& indices);

/// For `predict`: result files in `out`, and the drawings. Those, and the counts in the result,
/// show the boxes above `display_threshold`.
std::unique_ptr<PredictionWriter> prediction_writer(const Study& study, const ModelSpec& spec,
                                                    const Options& options,
                                                    double display_threshold, const Path& out,
                                                    bool overwrite);
/// For a run's own boxes. Its result has `key` with the folder.
std::unique_ptr<PredictionWriter> run_writer(const Study& study, const Path& run,
                                             const std::string& key);

/// Detections in tiles are merged if `truth` has their scenes instead.
std::unique_ptr<PredictionFiles> open_result_files(const Path& path, Study& truth,
                                                   const Options& options);

}  // namespace fovea::detect
