#pragma once

#include <vector>

#include "fovea/tasks/detect/data/listing.h"

namespace fovea::detect {

bool is_json_file(const Path& path);
/// Starts a message about BoxLabel::line.
std::string place_in(const Path& file, std::int64_t line);

/// The COCO files that label the images of `folder`: its own, or those in `annotations`.
std::vector<Path> find_coco_files(const Path& folder);
/// The folder that a COCO file's images lie in or below.
Path coco_root(const Path& file);

/// Among several files, names give the subsets. Their classes and findings go to `listing`.
Scenes read_coco_scenes(const std::vector<Path>& files, SceneListing& listing);

}  // namespace fovea::detect
