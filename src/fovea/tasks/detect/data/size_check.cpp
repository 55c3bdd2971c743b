#include "fovea/tasks/detect/data/size_check.h"

#include <algorithm>

namespace fovea::detect {
namespace {

// An object at the edge sticks out, but a box with less than this in view marks nothing.
constexpr double kLeastShareInImage = 1.0 / 3;
// Fewer stray boxes than this are slips, unless there are no others.
constexpr std::int64_t kFewestTellingBoxes = 3;
constexpr double kTellingShareOfFolder = 0.2;
constexpr double kTellingShareOfFile = 0.5;
// Shares of the width and height stay below this, even where a box sticks out.
constexpr double kMostRelativeReach = 2;

bool lies_outside(const Object& object, Extent image) {
  const Bounds frame{0, 0, static_cast<double>(image.width), static_cast<double>(image.height)};
  // Some tools leave the whole box of an object that a tile cuts, and mark it as a fragment.
  return object.flag != kFragmentFlag && !frame.holds(bounds_of(object.corners)) &&
         intersection_area(object.corners, corners_of(frame)) <
             kLeastShareInImage * area(object.corners);
}

bool is_telling(std::int64_t outside, std::int64_t boxes, double share) {
  return outside >= kFewestTellingBoxes &&
         static_cast<double>(outside) > share * static_cast<double>(boxes);
}

}  // namespace

Finding SizeCheck::finding(const std::string& cause, const std::vector<std::string>& files) const {
  if (trusts_boxes_) {
    return {FindingKind::bad_label, Severity::warning, cause, files};
  }
  return {FindingKind::bad_label, Severity::error,
          cause +
              "; use images of the size that was labelled, or rescale the boxes, or pass "
              "--trust-boxes if they are right",
          files, "the images were resized after they were labelled"};
}

void SizeCheck::add(const Case& scene, Extent stated, Extent actual) {
  const Path& file = scene.as<Annotation>().file;
  const Objects& objects = objects_of(scene);
  if (actual.width == 0) {
    return;
  }
  if (stated.width > 0 && (stated.width != actual.width || stated.height != actual.height)) {
    const bool is_turned = scene.facts().orientation >= 5 && stated.width == actual.height &&
                           stated.height == actual.width;
    stated_.push_back(finding(
        fmt::format("{}: it labels an image of {} x {}, but the image has {} x {}{}", file.string(),
                    stated.width, stated.height, actual.width, actual.height,
                    is_turned ? " (it has an EXIF orientation: try the other --box-frame)" : ""),
        {file.string()}));
    return;
  }
  Tally& folder = folders_[file.parent_path()];
  const Extent image = extent_of(scene);
  std::int64_t outside = 0;
  for (const Object& object : objects) {
    const Bounds box = bounds_of(object.corners);
    folder.reach = std::max({folder.reach, box.right, box.bottom});
    outside += lies_outside(object, image) ? 1 : 0;
  }
  folder.boxes += std::ssize(objects);
  folder.outside += outside;
  if (outside > 0) {
    folder.image = folder.files.empty() ? image : folder.image;
    folder.files.push_back(file.string());
  }
  if (is_telling(outside, std::ssize(objects), kTellingShareOfFile)) {
    folder.own.push_back(finding(
        fmt::format(
            "{}: {} of its {} boxes lie outside the image of {} x {}, as if made for another size",
            file.string(), outside, objects.size(), image.width, image.height),
        {file.string()}));
  }
}

Findings SizeCheck::findings() const {
  Findings all = stated_;
  for (const auto& [path, folder] : folders_) {
    if (folder.boxes == 0) {
      continue;
    }
    if (folder.outside == folder.boxes ||
        is_telling(folder.outside, folder.boxes, kTellingShareOfFolder)) {
      all.push_back(finding(
          fmt::format(
              "{}: {} of {} boxes in this file's folder lie outside their images, as if made for "
              "another size; the boxes reach {:g} pixels, and this image has {} x {}",
              folder.files.front(), folder.outside, folder.boxes, folder.reach, folder.image.width,
              folder.image.height),
          folder.files));
    } else if (folder.reach <= kMostRelativeReach) {
      all.push_back(finding(fmt::format("{}: no coordinate exceeds {:g}, as if they were shares of "
                                        "the image's size and not pixels",
                                        path.string(), folder.reach),
                            {path.string()}));
    } else {
      append(all, folder.own);
    }
  }
  return all;
}

}  // namespace fovea::detect
