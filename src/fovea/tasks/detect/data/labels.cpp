#include "fovea/tasks/detect/data/labels.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/text.h"
#include "fovea/io/boxes/box_labels.h"
#include "fovea/io/image/image.h"

namespace fovea::detect {
namespace {

// In square pixels. Corners on one line leave about this much after rounding.
constexpr double kLeastBoxArea = 1e-6;

/// Adds the findings about one label file.
struct LabelNotes {
  const Path& file;
  std::vector<Finding>& findings;

  void add(Severity severity, const std::string& message) const {
    findings.push_back({FindingKind::bad_label, severity, message, {file.string()}});
  }
  void add(Severity severity, std::int64_t line, const std::string& cause) const {
    add(severity, fmt::format("{}:{}: {}", file.string(), line, cause));
  }
};

void read_extent(Scene& scene) {
  if (scene.image.empty()) {
    throw InputError("{}: placing its boxes needs the image, which is missing",
                     scene.labels.string());
  }
  const ImageShape shape = read_image_shape(scene.image);
  scene.extent = {shape.width, shape.height};
  scene.orientation = shape.orientation;
}

BoxFile read_label_file(Scene& scene, const LabelSettings& settings) {
  if (scene.labels.empty()) {
    return {};
  }
  try {
    BoxFile file =
        lowercase(scene.labels.extension().string()) == ".xml"
            ? read_box_xml(scene.labels)
            : read_box_text(scene.labels, scene.yolo_names ? *scene.yolo_names : ClassNames());
    if ((file.relative || settings.box_frame == "stored") && scene.extent.width == 0) {
      read_extent(scene);
    }
    return file;
  } catch (const InputError& fault) {
    return {.faults = {fault.what()}};
  }
}

/// The first spelling of each class.
ClassNames distinct_classes(const ClassNames& names) {
  ClassNames distinct;
  std::set<std::string> keys;
  for (const std::string& name : names) {
    if (keys.insert(class_key(name)).second) {
      distinct.push_back(class_word(name));
    }
  }
  return distinct;
}

ClassNames decide_classes(const std::vector<BoxFile>& files, const ClassNames& declared) {
  if (!declared.empty()) {
    const ClassNames own_order = distinct_classes(declared);
    ClassNames dota = dota_classes(own_order.size());
    const bool is_dota = std::ranges::equal(in_usual_order(own_order), dota, {}, class_key);
    return is_dota ? dota : own_order;
  }
  std::map<std::string, std::int64_t> uses;
  for (const BoxFile& file : files) {
    for (const BoxLabel& box : file.boxes) {
      ++uses[box.name];
    }
  }
  ClassNames spellings;
  spellings.reserve(uses.size());
  for (const auto& entry : uses) {
    spellings.push_back(entry.first);
  }
  std::ranges::stable_sort(spellings, {}, [&](const std::string& name) { return -uses[name]; });
  return in_usual_order(distinct_classes(spellings));
}

/// The size of the image as its labels see it.
Extent labelled_extent(const Scene& scene, const LabelSettings& settings) {
  const bool on_its_side = settings.box_frame == "stored" && scene.orientation >= 5;
  return on_its_side ? Extent{scene.extent.height, scene.extent.width} : scene.extent;
}

Quad upright_corners(const BoxLabel& box, bool relative, const Scene& scene,
                     const LabelSettings& settings) {
  const Extent unit = relative ? labelled_extent(scene, settings) : Extent{1, 1};
  const int orientation = settings.box_frame == "stored" ? scene.orientation : 1;
  Quad corners = quad_from(box.corners);
  for (Point& corner : corners) {
    const ImagePoint point = upright_point(
        {corner.x * static_cast<double>(unit.width), corner.y * static_cast<double>(unit.height)},
        orientation, scene.extent.height, scene.extent.width);
    corner = {point.x, point.y};
  }
  return corners;
}

void check_stated_size(const BoxFile& file, Extent actual, const LabelNotes& notes) {
  if (file.width > 0 && actual.width > 0 &&
      (file.width != actual.width || file.height != actual.height)) {
    notes.add(
        Severity::warning,
        fmt::format("{}: it labels an image of {} x {}, but the image has {} x {}",
                    notes.file.string(), file.width, file.height, actual.width, actual.height));
  }
}

/// Empty for a box that is dropped.
std::optional<Quad> usable_corners(const Quad& written, Extent image, std::int64_t line,
                                   const LabelNotes& notes) {
  const Quad corners = untangled(written);
  if (area(corners) < kLeastBoxArea) {
    notes.add(Severity::warning, line, "the box has no area, and is dropped");
    return std::nullopt;
  }
  if (corners != written) {
    notes.add(Severity::warning, line, "the box's sides cross; its corners are put in order");
  }
  const Bounds frame{0, 0, static_cast<double>(image.width), static_cast<double>(image.height)};
  if (image.width > 0 && !frame.meets(bounds_of(corners))) {
    notes.add(Severity::warning, line,
              fmt::format("the box lies outside the image of {} x {}", image.width, image.height));
  }
  return corners;
}

/// Finds classes by name, and reports each other spelling once.
class ClassFinder {
 public:
  ClassFinder(const ClassNames& classes, ClassNames declared)
      : classes_(classes), accepted_(declared.begin(), declared.end()) {
    for (int label = 0; label < std::ssize(classes); ++label) {
      labels_[class_key(classes[label])] = label;
      accepted_.insert(classes[label]);
    }
  }

  std::optional<int> find(const BoxLabel& box, const LabelNotes& notes) {
    const auto found = labels_.find(class_key(box.name));
    if (found == labels_.end()) {
      notes.add(Severity::error, box.line,
                fmt::format("the class '{}' is not one of {}{}", box.name, join_first(classes_, 20),
                            suggestion(box.name, classes_)));
      return std::nullopt;
    }
    if (accepted_.insert(box.name).second) {
      notes.add(Severity::warning, box.line,
                fmt::format("the class '{}' is taken as '{}'", box.name, classes_[found->second]));
    }
    return found->second;
  }

 private:
  ClassNames classes_;
  std::set<std::string> accepted_;
  std::map<std::string, int> labels_;
};

}  // namespace

ClassNames read_labels(Scenes& scenes, const ClassNames& declared, const LabelSettings& settings,
                       std::vector<Finding>& findings) {
  std::vector<BoxFile> files;
  files.reserve(scenes.size());
  for (Scene& scene : scenes) {
    files.push_back(read_label_file(scene, settings));
  }
  ClassNames classes = settings.classes.empty() ? decide_classes(files, declared)
                                                : resolve_classes(settings.classes);
  ClassFinder finder(classes, declared);
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    Scene& scene = scenes[i];
    const LabelNotes notes{scene.labels, findings};
    for (const std::string& fault : files[i].faults) {
      notes.add(Severity::error, fault);
    }
    check_stated_size(files[i], labelled_extent(scene, settings), notes);
    for (const BoxLabel& box : files[i].boxes) {
      const std::optional<int> label = finder.find(box, notes);
      const std::optional<Quad> corners = usable_corners(
          upright_corners(box, files[i].relative, scene, settings), scene.extent, box.line, notes);
      if (label && corners) {
        scene.objects.push_back({*corners, *label, box.flag});
      }
    }
    scene.checksum = checksum(dota_label_text(scene.objects, classes), scene.checksum);
  }
  return classes;
}

std::string dota_label_text(const Objects& objects, const ClassNames& classes) {
  // Adding zero turns -0 into 0.
  const auto rounded = [](double value) { return std::round(value * 1000) / 1000 + 0.0; };
  std::string text;
  for (const Object& object : objects) {
    for (const Point& corner : object.corners) {
      text += fmt::format("{} {} ", rounded(corner.x), rounded(corner.y));
    }
    text += fmt::format("{} {}\n", classes[object.label], object.flag);
  }
  return text;
}

}  // namespace fovea::detect
