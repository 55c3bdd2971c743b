// `tiles.json`, in which `fovea tile` says how it cut the scenes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/tasks/detect/data/classes.h"
#include "fovea/tasks/detect/geometry/tiling.h"

namespace fovea::detect {

/// A scene that was cut into tiles.
struct TileSource {
  /// The folder of its tiles below the record's, and its id: "train/P0001".
  std::string name;
  /// As Case::content; 0 if it is not known.
  std::uint64_t content = 0;
  /// As Case::whole. Scenes of one patient, and duplicates, share it.
  std::string whole;
};

struct TileRecord {
  Tiling tiling;
  ClassNames classes;
  /// The range within which MONOCHROME1 scenes of more than 8 bits were inverted, if any were.
  std::vector<double> range;
  std::vector<TileSource> sources;
  /// Where it was read.
  Path folder;
};

/// The record in `folder`, or in the one above if `folder` is named after a subset.
std::optional<TileRecord> read_tile_record(const Path& folder);
void write_tile_record(const Path& folder, const TileRecord& record);

}  // namespace fovea::detect
