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
// By chance, the objects of so many images do not all lie in the top left quarter.
constexpr std::int64_t kFewestTellingImages = 20;
constexpr double kLeastShareReached = 0.5;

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

Finding SizeCheck::finding_on_shares(const Path& place, double reach) const {
  return {
      FindingKind::bad_label,
      trusts_boxes_ ? Severity::warning : Severity::error,
      fmt::format(
          "{}: no coordinate exceeds {:g}, as if they were shares of the image's size "
          "and not pixels{}",
          place.string(), reach,
          trusts_boxes_
              ? ""
              : "; multiply them by its width and height, or pass --trust-boxes if they are right"),
      {place.string()},
      "the labels were converted from YOLO's without being multiplied"};
}

void SizeCheck::add(const Case& scene, Extent stated, Extent actual) {
  const Path& file = scene.as<Annotation>().file;
  const Objects& objects = objects_of(scene);
  // `score` may do without the images.
  const bool has_image = actual.width > 0;
  if (has_image && stated.width > 0 &&
      (stated.width != actual.width || stated.height != actual.height)) {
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
  double reach = 0;
  for (const Object& object : objects) {
    const Bounds box = bounds_of(object.corners);
    reach = std::max({reach, box.right, box.bottom});
    if (has_image) {
      outside += lies_outside(object, image) ? 1 : 0;
      folder.share_reached =
          std::max({folder.share_reached, box.right / static_cast<double>(image.width),
                    box.bottom / static_cast<double>(image.height)});
    }
  }
  folder.reach = std::max(folder.reach, reach);
  folder.images += has_image && !objects.empty() ? 1 : 0;
  if (reach <= kMostRelativeReach && outside == 0 &&
      std::ranges::count(objects, kFragmentFlag, &Object::flag) < std::ssize(objects)) {
    folder.own.push_back(finding_on_shares(file, reach));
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
      all.push_back(finding_on_shares(path, folder.reach));
    } else {
      append(all, folder.own);
      if (folder.images >= kFewestTellingImages && folder.share_reached <= kLeastShareReached) {
        all.push_back(
            {FindingKind::bad_label,
             Severity::warning,
             fmt::format("{}: the boxes of all {} images lie within the first {:.0f} % of "
                         "their width and height, as if made for smaller images, or given "
                         "in percent",
                         path.string(), folder.images, 100 * folder.share_reached),
             {path.string()}});
      }
    }
  }
  return all;
}

}  // namespace fovea::detect
