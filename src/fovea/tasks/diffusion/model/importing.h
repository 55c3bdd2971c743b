#pragma once

#include "fovea/tasks/diffusion/options.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::diffusion {

/// The network's sizes come from the weights. What they cannot show comes from the options.
ModelFile import_model(const ImportRequest& request, Options& options, const OptionSet& given);

}  // namespace fovea::diffusion
