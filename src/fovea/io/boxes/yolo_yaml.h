#pragma once

#include <map>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea {

/// What the YAML file of a YOLO data set says. Paths are as written.
struct YoloDescription {
  /// By class index. Empty if the file describes something else.
  std::vector<std::string> names;
  /// The file gives only `nc`, so the names are class_0, class_1 and so on, as in Ultralytics.
  bool is_numbered = false;
  std::string root;
  /// Under "train", "val" and "test": folders of images, or text files that list images.
  std::map<std::string, std::vector<std::string>> sources;
};

/// Its `download` script is never looked at. Throws InputError with the file and the line.
YoloDescription read_yolo_yaml(const Path& path);

}  // namespace fovea
