#pragma once

#include <optional>

#include "fovea/data/study/findings.h"
#include "fovea/tasks/detect/data/scene_files.h"
#include "fovea/tasks/detect/data/tile_record.h"

namespace fovea::detect {

/// The files of a data set. No image or label file has been opened yet.
struct SceneListing {
  Scenes scenes;
  /// The classes that the data set declares, if it does.
  ClassNames classes;
  /// How `fovea tile` cut it, if it did.
  std::optional<TileRecord> tiles;
  Findings findings;
};

/// `data` is a folder in the DOTA, HRSC2016 or YOLO layout, a folder of such folders named after
/// subsets, a list of ids inside one, or a YOLO YAML file.
SceneListing list_scenes(const Path& data, const LayoutRules& rules = {});

}  // namespace fovea::detect
