#pragma once

#include <map>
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
  /// Their names by their ids, which a plain list of COCO results goes by.
  std::map<std::string, std::string> coco_categories;
};

/// Ends a message about data that are in none of them.
inline constexpr std::string_view kKnownLayouts =
    "The layouts that are read: JPEGImages/ and Annotations/ (VOC, roLabelImg, HRSC2016); images/, "
    "labels/ and a YAML file (YOLO); a JSON file beside the images or in annotations/ (COCO); "
    "images/ and labelTxt/ (DOTA)";

/// `data` is a folder in one of those layouts, a folder of such folders named after subsets, a list
/// of ids inside one, a YOLO YAML file or a COCO file.
SceneListing list_scenes(const Path& data, const LayoutRules& rules = {});

}  // namespace fovea::detect
