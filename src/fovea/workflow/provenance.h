// What a model knows of its training data, and what follows from that for other data.
#pragma once

#include <vector>

#include "fovea/data/study/study.h"
#include "fovea/workflow/task_kind.h"

namespace fovea {

/// That of a model which is trained on `fit`, and builds on `start`.
Provenance provenance_of(const Fit& fit, const std::optional<ModelFile>& start,
                         bool chooses_on_validation);

/// The metadata of a mean of the models' weights.
ModelInfo joint_info(const std::vector<ModelFile>& models);

/// For StudyRequest::remembered.
Json remembered_reading(const ModelInfo& model);

/// Sets `was_trained_on`.
void mark_seen_by(Study& study, const ModelFile& model, const Path& data);

/// Whether one of these cases helped to choose the model's epoch.
bool helped_to_choose(const Study& study, const Indices& indices, const ModelFile& model,
                      const Path& data);

/// Warnings about inputs that are unlike those which the model was trained on.
Findings unlike_training(const Study& study, const Indices& indices, const ModelFile& model);

/// The input_profile() of what the model learnt from; null if it does not say.
Json trained_inputs(const ModelInfo& model);

}  // namespace fovea
