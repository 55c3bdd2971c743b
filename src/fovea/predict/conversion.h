// Between the public types and those of the tasks.
#pragma once

#include <vector>

#include "fovea/io/image/image.h"
#include "fovea/predict/models.h"
#include "fovea/tasks/classify/scores/prediction_table.h"

namespace fovea::predict {

/// Shares the caller's memory. Sizes that do not fit the values, and values that are not finite,
/// are an InputError.
Image to_image(const Pixels& pixels);

/// `frame` is [height, width, channels]; the rest is as in `like`.
Pixels to_pixels(const at::Tensor& frame, Pixels like);

std::vector<Classification> to_classifications(const classify::PredictionTable& table,
                                               double threshold);

}  // namespace fovea::predict
