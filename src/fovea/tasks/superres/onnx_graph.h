#pragma once

#include "fovea/workflow/predict/onnx_export.h"

namespace fovea::superres {

/// `image` gives `enlarged`, in the same units.
void build_graph(const OnnxRequest& request);

}  // namespace fovea::superres
