#include "fovea/base/json/json_reader.h"
#include "fovea/base/text/text.h"
#include "fovea/io/table/table.h"
#include "fovea/io/table/text_file.h"
#include "fovea/tasks/detect/data/annotation.h"
#include "fovea/tasks/detect/data/pairing.h"
#include "fovea/tasks/detect/data/reader.h"
#include "fovea/tasks/detect/predictions/box_files.h"

namespace fovea::detect {
namespace {

/// Finds classes by name, and adds those that are new.
class PredictedClasses {
 public:
  PredictedClasses(ClassNames& classes, const Path& source)
      : classes_(classes), index_(classes), source_(source) {}

  int label_of(const std::string& name) {
    const std::vector<int> labels = index_.find(name);
    if (labels.size() > 1) {
      throw InputError("{}: the class '{}' could be '{}' or '{}'", source_.string(), name,
                       classes_[labels[0]], classes_[labels[1]]);
    }
    if (labels.empty()) {
      index_.add(name, static_cast<int>(classes_.size()));
      classes_.push_back(class_word(name));
    }
    return labels.empty() ? static_cast<int>(classes_.size()) - 1 : labels[0];
  }

  void set_threshold(Thresholds& thresholds, const std::string& name, double threshold) {
    const int label = label_of(name);
    thresholds.resize(classes_.size(), kUsualThreshold);
    thresholds[label] = threshold;
  }

 private:
  ClassNames& classes_;
  ClassIndex index_;
  const Path& source_;
};

ReadBoxes read_box_table(const Path& path, Study& truth) {
  ReadBoxes read;
  // A model that found nothing leaves only the header.
  if (trim(read_text(path)).find('\n') == std::string::npos) {
    return read;
  }
  const Table table = read_table(path, {"image", "class", "score"});
  std::vector<std::size_t> columns;
  for (const char* name : {"score", "x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4"}) {
    columns.push_back(table.column(name));
  }
  const std::size_t image = table.column("image");
  const std::size_t name = table.column("class");
  PredictedClasses classes(truth.classes, path);
  for (const TableRow& row : table.rows) {
    std::vector<double> numbers;
    for (const std::size_t column : columns) {
      const std::optional<double> number = table.number(row, column);
      if (!number || std::abs(*number) > kMaxBoxCoordinate || row.cells[name].empty()) {
        throw InputError("{}: expected a class, a score and 8 coordinates of at most {}",
                         table.where(row), kMaxBoxCoordinate);
      }
      numbers.push_back(*number);
    }
    read.results[result_id(image_id(table.as_written(row, image)))].push_back(
        {quad_from(std::span(numbers).subspan(1)), classes.label_of(row.cells[name]), numbers[0]});
  }
  // The table holds only boxes that count.
  read.thresholds.assign(truth.classes.size(), -kMaxBoxCoordinate);
  return read;
}

ReadBoxes read_coco_results(const Path& path, Study& truth) {
  const CocoFile file = read_coco(path);
  if (!file.faults.empty()) {
    throw InputError(join_first(file.faults, 5));
  }
  ReadBoxes read;
  PredictedClasses classes(truth.classes, path);
  for (const auto& [id, name, threshold] : file.categories) {
    classes.set_threshold(read.thresholds, name, threshold.value_or(kUsualThreshold));
  }
  // A plain list goes by the ids of the truth's own COCO file.
  const auto& categories = truth.reader<SceneReader>().coco_categories();
  std::map<std::string, std::string> stems;
  for (const Case& scene : truth.cases) {
    if (const auto& coco = scene.as<Annotation>().coco) {
      stems[coco->id] = scene_id(scene);
    }
  }
  for (const auto& [id, file_name, labels] : file.images) {
    const std::string stem = !file_name.empty()   ? image_id(file_name)
                             : stems.contains(id) ? stems[id]
                                                  : id;
    for (const BoxLabel& box : labels.boxes) {
      if (!box.score) {
        throw InputError("{}: annotation {} has no `score`, expected predictions", path.string(),
                         box.line);
      }
      if (file.categories.empty() && !categories.contains(box.name)) {
        throw InputError("{}: annotation {}: no COCO file of the truth names the category {}",
                         path.string(), box.line, box.name);
      }
      read.results[result_id(stem)].push_back(
          {quad_from(box.corners),
           classes.label_of(file.categories.empty() ? categories.at(box.name) : box.name),
           *box.score});
    }
  }
  return read;
}

ReadBoxes read_result_folder(const Path& path, Study& truth) {
  ReadBoxes read{read_results(path, truth.classes, truth.findings)};
  const Path file =
      (std::filesystem::is_directory(path) ? path : path.parent_path()) / kThresholdsFile;
  if (std::filesystem::exists(file)) {
    PredictedClasses classes(truth.classes, file);
    const Json stored = parse_json(read_text(file), file.string());
    for (const auto& [name, given] : stored.items()) {
      // A number is its own only item.
      for (const auto& [image, threshold] : given.items()) {
        if (!stored.is_object() || given.is_array() || !threshold.is_number()) {
          throw InputError("{}: expected a number for each class", file.string());
        }
        classes.set_threshold(given.is_object() ? read.of_images[image] : read.thresholds, name,
                              threshold.get<double>());
      }
    }
  }
  return read;
}

}  // namespace

ReadBoxes read_boxes(const Path& path, Study& truth) {
  const BoxFormat format = box_format_of(path);
  if (format == BoxFormat::geojson) {
    throw InputError("{}: a map is not scored; predict into a .json file or a folder",
                     path.string());
  }
  return format == BoxFormat::table  ? read_box_table(path, truth)
         : format == BoxFormat::coco ? read_coco_results(path, truth)
                                     : read_result_folder(path, truth);
}

}  // namespace fovea::detect
