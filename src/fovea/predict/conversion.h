// Between the public types and those of the tasks.
#pragma once

#include <vector>

#include "fovea/io/image/image.h"
#include "fovea/predict/models.h"
#include "fovea/tasks/classify/scores/rules.h"
#include "fovea/workflow/model.h"

namespace fovea::predict {

/// Shares the caller's memory. Sizes that do not fit the values, and values that are not finite,
/// are an InputError.
Image to_image(const Pixels& pixels);
/// A copy of the slices as one image.
Image to_image(const Volume& volume);
/// Empty unless the image is DICOM.
std::optional<DicomHeader> to_header(const Image& image);

/// `frame` is [height, width, channels]; the rest is as in `like`.
Pixels to_pixels(const at::Tensor& frame, Pixels like);

/// A case that holds the pixels. Its file is their name, which seeds augmented views.
Case to_case(const Pixels& pixels);

/// What a model of classify or series calls each of the study's cases.
std::vector<Classification> classify_cases(const Model& model, const Study& study,
                                           const classify::ScoreRules& rules);

}  // namespace fovea::predict
