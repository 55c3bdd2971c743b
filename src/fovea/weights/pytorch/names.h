#pragma once

#include "fovea/weights/state_dict.h"

namespace fovea {

/// The tensors under the names that the network itself has today: without what wrappers put around
/// them ("model.", "module.", "_orig_mod."), and with torchvision's old DenseNet names renewed.
/// Where two names would become one, all stay as they are.
StateDict with_plain_names(const StateDict& weights);

}  // namespace fovea
