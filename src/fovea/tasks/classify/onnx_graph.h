#pragma once

#include "fovea/workflow/predict/onnx_export.h"

namespace fovea::classify {

/// `image`, and `table` for a model with columns, give `probabilities` [batch, classes] or
/// `number`.
void build_graph(const OnnxRequest& request);

}  // namespace fovea::classify
