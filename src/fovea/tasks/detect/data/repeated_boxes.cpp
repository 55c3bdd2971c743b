#include "fovea/tasks/detect/data/repeated_boxes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fovea/tasks/detect/data/coco_layout.h"

namespace fovea::detect {

bool RepeatedBoxes::is_new(const Object& object, std::int64_t line) {
  // Two large objects can leave the same fragment in a tile.
  if (object.flag == kFragmentFlag) {
    return true;
  }
  Corners corners;
  std::ranges::transform(object.corners, corners.begin(), [](Point corner) {
    return Corners::value_type(std::llround(corner.x * 1000), std::llround(corner.y * 1000));
  });
  std::ranges::sort(corners);
  const auto [original, is_first] = lines_.try_emplace({object.label, corners}, line);
  if (!is_first && count_++ == 0) {
    first_repeat_ = line;
    its_original_ = original->second;
  }
  return is_first;
}

Findings RepeatedBoxes::findings(const Path& file) const {
  if (count_ == 0) {
    return {};
  }
  return {{FindingKind::bad_label,
           Severity::warning,
           fmt::format("{}: the box is a duplicate of that in {} {}; repeated boxes are "
                       "dropped, {} in this file",
                       place_in(file, first_repeat_), is_json_file(file) ? "annotation" : "line",
                       its_original_, count_),
           {file.string()},
           "the labels were exported twice into the same files"}};
}

}  // namespace fovea::detect
