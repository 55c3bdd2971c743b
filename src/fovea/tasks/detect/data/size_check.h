#pragma once

#include <map>

#include "fovea/tasks/detect/data/annotation.h"

namespace fovea::detect {

/// Finds labels that were made for images of another size, or in other units: by the size that a
/// label file states, and by where the boxes of a file, or of a folder of files, lie in their
/// images.
class SizeCheck {
 public:
  /// With `trusts_boxes` the findings are warnings, and otherwise errors.
  explicit SizeCheck(bool trusts_boxes) : trusts_boxes_(trusts_boxes) {}

  /// `stated` is 0 by 0 where the file does not say. `actual` is the image as its labels see it.
  void add(const Case& scene, Extent stated, Extent actual);
  Findings findings() const;

 private:
  struct Tally {
    std::int64_t boxes = 0;
    std::int64_t outside = 0;
    /// The largest coordinate.
    double reach = 0;
    /// The same as a share of its image's width or height, and the images that have boxes.
    double share_reached = 0;
    std::int64_t images = 0;
    /// Those with a box outside, and the first one's image.
    std::vector<std::string> files;
    Extent image;
    /// About single files, which count if the folder as a whole passes.
    Findings own;
  };

  Finding finding(const std::string& cause, const std::vector<std::string>& files) const;

  Finding finding_on_shares(const Path& place, double reach) const;

  bool trusts_boxes_;
  Findings stated_;
  std::map<Path, Tally> folders_;
};

}  // namespace fovea::detect
