#pragma once

#include <map>
#include <optional>

#include "fovea/data/study/reader.h"
#include "fovea/tasks/detect/data/labels.h"
#include "fovea/tasks/detect/data/listing.h"
#include "fovea/tasks/detect/data/picture.h"

namespace fovea::detect {

struct ReadingSettings {
  LabelSettings labels;
  /// What a network takes of an image. Unset where none will look: any channels then do.
  std::optional<PixelFormat> format;
  /// Otherwise a subset may go without any label file, and its images are still listed.
  bool needs_labels = true;
  /// False for a model that tiles all images.
  bool size_matters = true;
  /// In `score`, those of the result files. Without `labels.classes` they choose DOTA's version.
  ClassNames predicted_classes;
};

/// Images with boxes, in any of the layouts of list_scenes().
class SceneReader : public Reader {
 public:
  explicit SceneReader(ReadingSettings settings = {}) : settings_(std::move(settings)) {}

  Listing list(const Path& data, bool is_validation) override;
  ReaderTraits traits() const override;
  Image decode(const Case& listed, const std::string& role,
               const ImageReadOptions& options) const override;
  void read_labels(Study& study) override;

  /// How `fovea tile` cut DATA, if it did.
  const std::optional<TileRecord>& tile_record() const { return tile_record_; }
  const std::map<std::string, std::string>& coco_categories() const { return coco_categories_; }

 private:
  void name_wholes(Cases& cases, const std::optional<TileRecord>& record);

  ReadingSettings settings_;
  ClassNames declared_classes_;
  std::map<std::string, std::string> coco_categories_;
  std::optional<TileRecord> tile_record_;
  /// The scenes that the listed tiles were cut from, by their ids and wholes.
  std::map<std::pair<std::string, std::string>, std::uint64_t> source_contents_;
};

}  // namespace fovea::detect
