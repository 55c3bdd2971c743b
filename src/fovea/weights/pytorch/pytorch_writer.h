#pragma once

#include "fovea/base/files/files.h"
#include "fovea/weights/state_dict.h"

namespace fovea {

/// Writes a state dict that `torch.load(path, weights_only=True)` reads.
void write_pytorch_weights(const Path& path, const StateDict& weights);

}  // namespace fovea
