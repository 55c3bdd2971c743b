#pragma once

#include "fovea/base/json/json.h"
#include "fovea/data/study/data_options.h"
#include "fovea/tasks/detect/data/labels.h"

namespace fovea::detect {

struct TileRequest {
  /// It says nothing of a split.
  DataOptions data;
  /// Does not exist yet, or is an empty folder.
  Path out;
  Tiling tiling{.size = 600};
  LabelSettings labels;
  bool skip_empty = false;
};

/// `fovea tile`: writes the tiles of every scene in DOTA's layout, in a folder per subset if the
/// data have subsets. A thread holds one scene at a time.
Json write_tiles(const TileRequest& request);

}  // namespace fovea::detect
