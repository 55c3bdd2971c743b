#include "fovea/tasks/detect/data/labels.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/text/text.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/io/boxes/box_labels.h"
#include "fovea/io/image/image.h"
#include "fovea/tasks/detect/data/coco_layout.h"
#include "fovea/tasks/detect/data/listing.h"
#include "fovea/tasks/detect/data/repeated_boxes.h"
#include "fovea/tasks/detect/data/size_check.h"

namespace fovea::detect {
namespace {

// In square pixels. Corners on one line leave about this much after rounding.
constexpr double kLeastBoxArea = 1e-6;

/// Adds the findings about one label file.
struct LabelNotes {
  const Path& file;
  Findings& findings;

  void add(Severity severity, const std::string& message) const {
    findings.push_back({FindingKind::bad_label, severity, message, {file.string()}});
  }
  void add(Severity severity, std::int64_t line, const std::string& cause) const {
    add(severity, fmt::format("{}: {}", place_in(file, line), cause));
  }
};

BoxFile read_label_file(const Case& scene, const LabelSettings& settings) {
  const auto& annotation = scene.as<Annotation>();
  if (annotation.file.empty()) {
    return {};
  }
  try {
    BoxFile file =
        annotation.coco ? annotation.coco->labels
        : lowercase(annotation.file.extension().string()) == ".xml"
            ? read_box_xml(annotation.file)
            : read_box_text(annotation.file,
                            annotation.yolo_names ? *annotation.yolo_names : ClassNames());
    if ((file.relative || settings.box_frame == "stored") && extent_of(scene).width == 0) {
      throw InputError("{}: placing its boxes needs the image, which is missing or unreadable",
                       annotation.file.string());
    }
    return file;
  } catch (const InputError& fault) {
    return {.faults = {fault.what()}};
  }
}

/// Files of another format would give an error for each of their lines.
void require_known_format(const std::vector<BoxFile>& files) {
  constexpr std::int64_t kFewestTellingFiles = 3;
  const auto is_faulty = [](const BoxFile& file) { return !file.faults.empty(); };
  const std::int64_t faulty = std::ranges::count_if(files, is_faulty);
  if (faulty >= kFewestTellingFiles &&
      std::ranges::all_of(files, [](const BoxFile& file) { return file.boxes.empty(); })) {
    throw InputError("{}. No box can be read from any of {} label files. {}",
                     std::ranges::find_if(files, is_faulty)->faults.front(), faulty, kKnownLayouts);
  }
}

Findings crowd_findings(const Study& study) {
  std::int64_t crowds = 0;
  std::vector<std::string> images;
  for (const Case& scene : study.cases) {
    if (const std::int64_t own = std::ranges::count(objects_of(scene), kCrowdFlag, &Object::flag)) {
      crowds += own;
      images.push_back(scene.place());
    }
  }
  if (crowds == 0) {
    return {};
  }
  return {{FindingKind::left_out, Severity::warning,
           fmt::format("{} crowd regions in {} images are neither learnt nor scored: {}", crowds,
                       images.size(), join_first(images, 3)),
           images}};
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
    ClassNames dota = dota_classes(declared.size());
    const bool is_dota = std::ranges::equal(in_usual_order(declared), dota, {}, class_key);
    return is_dota ? dota : declared;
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

ClassNames in_preferred_order(const ClassNames& classes, const ClassNames& order) {
  const ClassIndex places(order);
  ClassNames ordered(order.size());
  for (const std::string& name : classes) {
    const std::vector<int> place = places.find(name);
    if (classes.size() != order.size() || place.size() != 1 || !ordered[place[0]].empty()) {
      return classes;
    }
    ordered[place[0]] = name;
  }
  return classes.empty() ? classes : ordered;
}

/// An image as its labels see it.
struct LabelFrame {
  Extent upright;
  /// What turns the labels' view into the upright one.
  int orientation = 1;

  Extent labelled() const {
    return orientation >= 5 ? Extent{upright.height, upright.width} : upright;
  }
};

Quad upright_corners(const BoxLabel& box, bool relative, const LabelFrame& frame) {
  const Extent unit = relative ? frame.labelled() : Extent{1, 1};
  Quad corners = quad_from(box.corners);
  for (Point& corner : corners) {
    const ImagePoint point = upright_point(
        {corner.x * static_cast<double>(unit.width), corner.y * static_cast<double>(unit.height)},
        frame.orientation, frame.upright.height, frame.upright.width);
    corner = {point.x, point.y};
  }
  return corners;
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
  ClassFinder(const ClassNames& classes, const ClassNames& declared)
      : classes_(classes), index_(classes), accepted_(declared.begin(), declared.end()) {
    accepted_.insert(classes.begin(), classes.end());
  }

  /// `is_declared`: the label gave an index, and the name is that of the data set's own list.
  std::optional<int> find(const BoxLabel& box, bool is_declared, const LabelNotes& notes) {
    const auto [entry, is_new] = matches_.try_emplace(box.name);
    auto& [label, fault] = entry->second;
    if (is_new) {
      entry->second = match(box.name);
    }
    if (!label) {
      notes.add(Severity::error, box.line, fault);
    } else if (!is_declared && accepted_.insert(box.name).second) {
      notes.add(Severity::warning, box.line,
                fmt::format("the class '{}' is taken as '{}'", box.name, classes_[*label]));
    }
    return label;
  }

 private:
  struct Match {
    std::optional<int> label;
    std::string fault;
  };

  Match match(const std::string& name) const {
    const std::vector<int> labels = index_.find(name);
    if (labels.empty()) {
      return {.fault = fmt::format("the class '{}' is not one of {}{}", name,
                                   join_first(classes_, 20), suggestion(name, classes_))};
    }
    if (labels.size() > 1) {
      return {.fault = fmt::format("the class '{}' could be '{}' or '{}'; spell it as one of them",
                                   name, classes_[labels[0]], classes_[labels[1]])};
    }
    return {.label = labels[0]};
  }

  ClassNames classes_;
  ClassIndex index_;
  std::set<std::string> accepted_;
  std::map<std::string, Match> matches_;
};

/// "2 plane + 1 ship": what duplicates must agree on.
std::string object_counts_text(const Objects& objects, const ClassNames& classes) {
  std::map<int, std::int64_t> counts;
  for (const Object& object : objects) {
    ++counts[object.label];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [label, count] : counts) {
    parts.push_back(fmt::format("{} {}", count, classes[label]));
  }
  return parts.empty() ? "no objects" : join(parts, " + ");
}

}  // namespace

void read_annotations(Study& study, const ClassNames& declared, const LabelSettings& settings) {
  std::vector<BoxFile> files(study.cases.size());
  for_each_index(study.size(),
                 [&](std::int64_t i) { files[i] = read_label_file(study[i], settings); });
  require_known_format(files);
  study.classes = settings.classes.empty() ? in_preferred_order(decide_classes(files, declared),
                                                                settings.preferred_order)
                                           : resolve_classes(settings.classes);
  ClassFinder finder(study.classes, declared);
  SizeCheck sizes(settings.trust_boxes);
  for (std::size_t i = 0; i < files.size(); ++i) {
    Case& scene = study.cases[i];
    auto& [path, yolo_names, is_labelled, objects, coco] = scene.as<Annotation>();
    // In YOLO data sets an image without a label file has no objects.
    if (path.empty() && is_labelled && !yolo_names) {
      scene.fault = {
          FindingKind::missing,
          Severity::error,
          scene.place() + ": it has no label file; an image without objects needs an empty one",
          {scene.place()}};
    }
    const LabelNotes notes{path, study.findings};
    for (const std::string& fault : files[i].faults) {
      notes.add(Severity::error, fault);
    }
    const LabelFrame frame{extent_of(scene),
                           settings.box_frame == "stored" ? scene.facts().orientation : 1};
    RepeatedBoxes repeats;
    for (const BoxLabel& box : files[i].boxes) {
      const std::optional<int> label = finder.find(box, files[i].relative, notes);
      const std::optional<Quad> corners = usable_corners(
          upright_corners(box, files[i].relative, frame), frame.upright, box.line, notes);
      if (!label || !corners) {
        continue;
      }
      const Object object{*corners, *label, box.flag};
      if (settings.legacy || repeats.is_new(object, box.line)) {
        objects.push_back(object);
        scene.classes.push_back(*label);
      }
    }
    append(study.findings, repeats.findings(path));
    sizes.add(scene, {files[i].width, files[i].height}, frame.labelled());
    scene.label = object_counts_text(objects, study.classes);
    scene.label_checksum = checksum(dota_label_text(objects, study.classes));
  }
  append(study.findings, sizes.findings());
  append(study.findings, crowd_findings(study));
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
