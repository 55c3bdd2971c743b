#pragma once

#include "fovea/workflow/predict/onnx_export.h"

namespace fovea::segment {

/// `image` gives `probabilities` and `mask`, on its own grid.
void build_graph(const OnnxRequest& request);

}  // namespace fovea::segment
