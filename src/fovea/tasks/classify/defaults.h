#pragma once

#include <cstdint>
#include <vector>

#include "fovea/tasks/classify/data/study.h"
#include "fovea/tasks/classify/model/model_options.h"
#include "fovea/tasks/classify/model/starting_weights.h"
#include "fovea/workflow/training_session.h"

namespace fovea::classify {

/// Makes every choice that is still open, to suit the images, the device and the starting weights.
void choose_model(ModelOptions& model, const Study& study, const Machine& machine,
                  const StartingPoint& start);

/// The length, batch size and rate, where the user gave none.
void suggest_settings(TrainingSession& session, const ModelOptions& model,
                      std::int64_t training_samples, bool from_trained_weights);

/// Sets what `images` takes from the training images: their range, mean and deviation.
void measure_images(Preprocessing& images, const ModelOptions& model, const Study& study,
                    const std::vector<std::int64_t>& training);

}  // namespace fovea::classify
