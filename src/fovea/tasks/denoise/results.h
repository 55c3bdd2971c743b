// Denoised images in files and in the report.
#pragma once

#include "fovea/workflow/task_kind.h"

namespace fovea::denoise {

/// For `predict`, and out of fold into the run's `oof`.
std::unique_ptr<PredictionWriter> image_writer(const Study& study, const Destination& destination);
std::unique_ptr<PredictionFiles> open_images(const Path& path, const Study& truth);

/// Details of a few images: noisy, blurred, denoised, clean, and what was taken away.
void add_report_section(const Illustration& run, Material& material);

}  // namespace fovea::denoise
