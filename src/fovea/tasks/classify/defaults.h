#pragma once

#include <cstdint>

#include "fovea/tasks/classify/model/model_options.h"
#include "fovea/tasks/classify/model/starting_weights.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::classify {

/// Makes every choice that is still open, to suit the images, the device and the starting weights.
void choose_model(ModelOptions& model, const Study& study, const Machine& machine,
                  const StartingPoint& start);

/// The length, batch size and learning rate, where the user gave none.
void suggest_settings(const Plan& plan, const ModelOptions& model, const std::string& method,
                      std::int64_t training_samples, bool from_trained_weights);
/// The same in words, for the help.
std::vector<TaskDefault> settings_defaults();

/// Sets what `images` takes from the training images: their range, mean and standard deviation.
void measure_images(Preprocessing& images, const ModelOptions& model, const Study& study,
                    const Indices& training);

}  // namespace fovea::classify
