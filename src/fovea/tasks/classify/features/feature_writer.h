#pragma once

#include <cstdint>
#include <memory>

#include "fovea/data/study/study.h"
#include "fovea/weights/model_file.h"
#include "fovea/workflow/model.h"

namespace fovea::classify {

/// `predict --features`. The file also holds `model` itself, and the split of the run that the
/// model's file lies in. It refers to its arguments.
std::unique_ptr<PredictionWriter> feature_writer(const Path& path, const Study& study,
                                                 const ModelFile& model, std::int64_t seed);

}  // namespace fovea::classify
