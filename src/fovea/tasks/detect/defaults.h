#pragma once

#include "fovea/tasks/detect/data/tile_record.h"
#include "fovea/tasks/detect/options.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::detect {

/// Fills the options that the user left open from `--pretrained`, and from what `--init` holds.
void suggest_from_start(const Job& job, Options& options);
/// Fills the others from the training scenes. `record` is how `fovea tile` cut them, if it did.
void suggest_from_data(const Fit& fit, const std::optional<TileRecord>& record, Options& options,
                       const OptionSet& set);

/// How another tool cut the training scenes, as far as their names and sizes show. Empty unless all
/// are named as tiles.
std::optional<Tiling> tiling_in_names(const Fit& fit, const std::string& tile_names);

}  // namespace fovea::detect
