// A folder of predictions: a mask for each scan, and measurements.csv.
#pragma once

#include <memory>

#include "fovea/tasks/segment/data/label_set.h"
#include "fovea/tasks/segment/options.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::segment {

inline constexpr const char* kMeasurementsFile = "measurements.csv";

std::unique_ptr<PredictionWriter> mask_writer(const Study& study, const LabelSet& labels,
                                              const Options& options,
                                              const Destination& destination);

/// What the folder's measurements.csv, if it has one, tells of the labels.
LabelSet labels_of_predictions(const Path& folder);
/// `path` may be one mask too.
std::unique_ptr<PredictionFiles> open_masks(const Path& path, const Study& truth);

}  // namespace fovea::segment
