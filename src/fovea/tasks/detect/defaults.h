#pragma once

#include "fovea/tasks/detect/data/audit.h"
#include "fovea/tasks/detect/options.h"
#include "fovea/workflow/training_session.h"

namespace fovea::detect {

/// Fills the options that the user left open from `--init`, and renumbers the classes of `data` if
/// that model has the same ones in another order.
void suggest_from_start(const InitOptions& init, SceneSet& data, Options& options,
                        const OptionSet& set);

/// Fills the others from the training scenes. `recorded` is how `fovea tile` cut them, if it did.
void suggest_from_data(const Scenes& training, const std::optional<Tiling>& recorded,
                       const std::vector<double>& deep_range, Options& options,
                       const OptionSet& set);

/// How another tool cut these scenes, as far as their names and sizes show. Empty unless all are
/// named as tiles.
std::optional<Tiling> tiling_in_names(const Scenes& scenes, const std::string& tile_names);

}  // namespace fovea::detect
