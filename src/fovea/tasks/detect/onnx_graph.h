#pragma once

#include "fovea/workflow/predict/onnx_export.h"

namespace fovea::detect {

/// `image` gives `boxes` [n, 8], `scores`, `labels` and `images`: those that `predict` counts.
void build_graph(const OnnxRequest& request);

}  // namespace fovea::detect
