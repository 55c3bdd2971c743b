#include "fovea/tasks/detect/predictions/reader.h"

#include <ATen/ATen.h>

#include "fovea/base/files/checksum.h"
#include "fovea/base/text/text.h"
#include "fovea/tasks/detect/data/annotation.h"
#include "fovea/tasks/detect/data/pairing.h"
#include "fovea/tasks/detect/predictions/box_files.h"
#include "fovea/workflow/eval/prediction_pairing.h"

namespace fovea::detect {
namespace {

/// The detections under the names of their cases, and under their ids where none has that.
Results by_case_name(const Results& results, const std::set<std::string>& ids, const Study& truth,
                     const Path& path) {
  std::map<std::string, std::vector<std::string>> names;
  for (const Case& scene : truth.cases) {
    const std::string id = result_id(scene_id(scene));
    names[id].push_back(scene.name);
    // Release 0.1.0 read a run of blanks as one space, and other tools write it so.
    const std::string squeezed = join(split_words(scene_id(scene)), " ");
    if (!results.contains(id) && !ids.contains(squeezed)) {
      names[squeezed].push_back(scene.name);
    }
    if (const std::string whole = result_id(scene.name); !ids.contains(whole)) {
      names[whole].push_back(scene.name);
    }
  }
  Results by_name;
  for (const auto& [id, detections] : results) {
    // Some tools write the file's whole name.
    const auto fitting =
        names.find(names.contains(id) || id.find('/') != std::string::npos ? id : image_id(id));
    if (fitting != names.end() && fitting->second.size() > 1) {
      throw InputError(
          "{}: images are known by their file's stem, and '{}' fits both {} and {}; rename one",
          path.string(), id, fitting->second[0], fitting->second[1]);
    }
    Detections& all = by_name[fitting == names.end() ? id : fitting->second.front()];
    all.insert(all.end(), detections.begin(), detections.end());
  }
  return by_name;
}

/// Ties each case to its entry by a checksum of that entry's name. Pairing by name forgives letter
/// case and leading zeros, so it is kept for what is left: "1" and "01" may well be two images.
void tie_to_entries(Study& truth, const Results& by_name, const Path& path) {
  std::set<std::string> untied;
  for (const auto& entry : by_name) {
    untied.insert(entry.first);
  }
  Indices open;
  for (const std::int64_t index : truth.all()) {
    truth.cases[index].input_checksum = checksum(truth[index].name);
    if (untied.erase(truth[index].name) == 0) {
      open.push_back(index);
    }
  }
  std::vector<PredictionFiles::Entry> rest;
  for (const std::string& name : untied) {
    rest.push_back({.name = name});
  }
  const std::vector<std::optional<std::size_t>> paired = pair_predictions(truth, open, rest, path);
  for (std::size_t at = 0; at < open.size(); ++at) {
    if (paired[at]) {
      truth.cases[open[at]].input_checksum = checksum(rest[*paired[at]].name);
    }
  }
}

class ResultFiles : public PredictionFiles {
 public:
  ResultFiles(const Path& path, Study& truth, const Options& options)
      : ignores_strays_(options.ignore_unlisted) {
    std::set<std::string> ids;
    for (const Case& scene : truth.cases) {
      ids.insert(result_id(scene_id(scene)));
    }
    const ReadBoxes read = read_boxes(path, truth);
    for (const Case& scene : truth.cases) {
      auto own = read.of_images.find(result_id(scene.name));
      own = own != read.of_images.end() ? own : read.of_images.find(result_id(scene_id(scene)));
      thresholds_.push_back(own != read.of_images.end() ? own->second : read.thresholds);
    }
    const Results by_name = by_case_name(
        merge_tile_results(read.results, options.tile_names, options.decoding.nms_iou, ids), ids,
        truth, path);
    tie_to_entries(truth, by_name, path);
    for (const auto& [name, detections] : by_name) {
      entries_.push_back({.name = name, .checksum = checksum(name)});
      boxes_.push_back(box_rows(detections));
    }
  }

  std::vector<Entry> entries() const override { return entries_; }
  Fields read(std::size_t entry, std::int64_t index) const override {
    return {{"boxes", boxes_[entry]},
            {kThresholdsField, at::tensor(thresholds_.at(index), at::kDouble)}};
  }
  std::optional<Fields> of_unlisted_case() const override {
    return Fields{{"boxes", box_rows({})}};
  }
  std::string advice_on_strays() const override {
    return ignores_strays_ ? "" : "--ignore-unlisted passes over them";
  }

 private:
  bool ignores_strays_;
  std::vector<Entry> entries_;
  std::vector<at::Tensor> boxes_;
  /// For each true case.
  std::vector<Thresholds> thresholds_;
};

}  // namespace

std::unique_ptr<PredictionFiles> open_result_files(const Path& path, Study& truth,
                                                   const Options& options) {
  return std::make_unique<ResultFiles>(path, truth, options);
}

}  // namespace fovea::detect
