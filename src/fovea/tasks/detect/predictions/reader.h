#pragma once

#include <memory>

#include "fovea/tasks/detect/options.h"
#include "fovea/workflow/model.h"

namespace fovea::detect {

/// DOTA's result files, a table or a COCO file. Detections in tiles are merged if `truth` has their
/// scenes instead.
std::unique_ptr<PredictionFiles> open_result_files(const Path& path, Study& truth,
                                                   const Options& options);

}  // namespace fovea::detect
