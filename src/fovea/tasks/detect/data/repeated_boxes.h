#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <utility>

#include "fovea/base/files/files.h"
#include "fovea/data/study/findings.h"
#include "fovea/tasks/detect/geometry/objects.h"

namespace fovea::detect {

/// Tells the boxes that one label file lists again. A detection finds only one of two equal
/// objects, so the other would count as missed.
class RepeatedBoxes {
 public:
  /// False if an earlier object had this class and these corners, in any order.
  bool is_new(const Object& object, std::int64_t line);
  /// One, if any box was repeated.
  Findings findings(const Path& file) const;

 private:
  /// In thousandths of a pixel, and sorted.
  using Corners = std::array<std::pair<std::int64_t, std::int64_t>, 4>;

  std::map<std::pair<int, Corners>, std::int64_t> lines_;
  std::int64_t count_ = 0;
  std::int64_t first_repeat_ = 0;
  std::int64_t its_original_ = 0;
};

}  // namespace fovea::detect
