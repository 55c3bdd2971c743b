#pragma once

#include <vector>

#include "fovea/tasks/segment/model/model_spec.h"

namespace fovea::segment {

/// `checkpoint` holds the plain values of a checkpoint, which name the configuration.
ModelSpec read_nnunet_plans(const Path& file, const DatasetJson& dataset, const Json& checkpoint);

/// `folder` holds plans.json, dataset.json and fold_N/checkpoint_final.pth. Empty `folds` take all.
ModelFile import_nnunet(const Path& folder, const std::vector<int>& folds);

}  // namespace fovea::segment
