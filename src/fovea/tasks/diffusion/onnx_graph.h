#pragma once

#include "fovea/workflow/predict/onnx_export.h"

namespace fovea::diffusion {

/// The denoiser alone: `image`, `noisy`, `time` and `label` give `prediction`.
void build_graph(const OnnxRequest& request);

}  // namespace fovea::diffusion
