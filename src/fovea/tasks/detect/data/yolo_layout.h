#pragma once

#include <optional>

#include "fovea/data/study/findings.h"
#include "fovea/io/boxes/yolo_yaml.h"
#include "fovea/tasks/detect/data/scene_files.h"

namespace fovea::detect {

bool is_yaml_file(const Path& path);

/// The YAML file in `folder` that names classes, or else that counts them, if there is one.
std::optional<Path> find_yolo_yaml(const Path& folder);

/// The class names for the labels in `folder`: from a YAML file or a list of names there, or up to
/// three folders above. Empty if there is neither.
ClassNames find_yolo_names(const Path& folder);

/// The folder that the description's `path` names, or else the file's own. A finding tells where
/// that may come as a surprise.
Path yolo_root(const Path& yaml, const YoloDescription& description, const LayoutRules& rules,
               Findings& findings);

/// The scenes under the description's `train`, `val` and `test`.
Scenes yolo_scenes(const Path& yaml, const YoloDescription& description, const LayoutRules& rules,
                   Findings& findings);

}  // namespace fovea::detect
