#pragma once

#include "fovea/workflow/predict/onnx_export.h"

namespace fovea::denoise {

/// `image` gives `denoised`, of the same shape and units.
void build_graph(const OnnxRequest& request);

}  // namespace fovea::denoise
