// COCO's JSON: a data set, or results. It has the boxes of many images.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fovea/io/boxes/box_labels.h"

namespace fovea {

struct CocoImage {
  /// Ids may be numbers or text.
  std::string id;
  /// With forward slashes. Empty in a plain list of results.
  std::string file_name;
  BoxFile labels;
};

struct CocoCategory {
  std::string id;
  std::string name;
  /// In Fovea's own results: boxes above this score are counted.
  std::optional<double> threshold;
};

struct CocoFile {
  std::vector<CocoImage> images;
  /// Empty in a plain list of results, whose boxes then have their category's id as their name.
  std::vector<CocoCategory> categories;
  /// The objects whose outline is passed over for the upright box around it.
  std::int64_t outlines = 0;
  /// Of annotations that are left out.
  std::vector<std::string> faults;
};

/// Whether the text of a JSON file has COCO's keys. It does not parse it.
bool may_be_coco(const Path& path);

/// If every object's outline has four corners, those are its box. Throws InputError if the file as
/// a whole cannot be read.
CocoFile read_coco(const Path& path);

}  // namespace fovea
