#pragma once

#include "fovea/tasks/detect/data/labels.h"
#include "fovea/workflow/requests.h"

namespace fovea::detect {

struct TileRequest {
  /// Only `data` and the reading options are set.
  DataOptions data;
  /// Does not exist yet, or is an empty folder.
  Path out;
  Tiling tiling{.size = 600};
  LabelSettings labels;
  bool skip_empty = false;
};

/// `fovea tile`: writes the tiles of every scene in DOTA's layout, in a folder per subset if the
/// data have subsets. One scene is in memory at a time.
Json write_tiles(const TileRequest& request);

}  // namespace fovea::detect
