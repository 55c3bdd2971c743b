#include "fovea/tasks/detect/scores/predictions.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/files/file_names.h"
#include "fovea/base/progress.h"
#include "fovea/base/text.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/io/boxes/box_labels.h"
#include "fovea/tasks/detect/data/pairing.h"
#include "fovea/tasks/detect/model/detection_model.h"
#include "fovea/tasks/detect/scores/drawing.h"
#include "fovea/tasks/detect/scores/result_files.h"
#include "fovea/workflow/outputs.h"
#include "fovea/workflow/prediction_pairing.h"

namespace fovea::detect {
namespace {

/// By the cases' indices.
using FoundBoxes = std::map<std::int64_t, Detections>;

/// Of the images that are drawn at once, so that memory does not grow with the threads.
constexpr std::int64_t kMostDrawnPixels = std::int64_t{1} << 26;

Path drawing_name(const Case& scene) { return fitting_file_name(scene_id(scene), ".png"); }

/// Drawings have the names of their images, so they must never land among them.
void require_apart_from_scenes(const Study& study, const Path& folder) {
  namespace fs = std::filesystem;
  if (std::error_code absent; !fs::is_directory(folder, absent)) {
    return;
  }
  for (const Case& scene : study.cases) {
    if (fs::equivalent(folder, fs::canonical(scene.file()).parent_path()) ||
        fs::equivalent(folder, absolute_path(scene.file()).parent_path())) {
      throw InputError("--draw {}: the images are in this folder; choose another", folder.string());
    }
  }
}

/// Cases that share an id, as a run's may, go by their whole names.
Results results_of(const Study& study, const FoundBoxes& found) {
  std::map<std::string, std::int64_t> uses;
  for (const auto& entry : found) {
    ++uses[result_id(scene_id(study[entry.first]))];
  }
  Results results;
  for (const auto& [index, detections] : found) {
    const std::string id = result_id(scene_id(study[index]));
    results[uses[id] > 1 ? result_id(study[index].name) : id] = detections;
  }
  return results;
}

class RunResultWriter : public PredictionWriter {
 public:
  RunResultWriter(const Study& study, const Path& run, const std::string& key)
      : study_(study), folder_(run / key), key_(key) {}

  void add(std::int64_t index, const Fields& predicted) override {
    found_[index] = detections_in(predicted["boxes"]);
  }

  Json commit() override {
    write_results(folder_, results_of(study_, found_), study_.classes);
    return {{key_, folder_.string()}};
  }

 private:
  const Study& study_;
  Path folder_;
  std::string key_;
  FoundBoxes found_;
};

class PredictedBoxWriter : public PredictionWriter {
 public:
  PredictedBoxWriter(const Study& study, ModelSpec spec, const Options& options,
                     double display_threshold, const Path& out, bool overwrite)
      : study_(study),
        spec_(std::move(spec)),
        options_(options),
        display_threshold_(static_cast<float>(display_threshold)) {
    require_distinct_ids(study, study.all());
    // `score` would read every such file, so none from another model may stay.
    out_ = open_output_folder(out, study, {.overwrite = overwrite, .own_names = "Task1_*.txt"});
    if (!options.draw.empty()) {
      require_apart_from_scenes(study, options.draw);
      if (std::error_code absent; !std::filesystem::equivalent(out, options.draw, absent)) {
        drawings_ = open_output_folder(options.draw, study, {.overwrite = overwrite});
      }
      for (const Case& scene : study.cases) {
        drawing_files_.push_back((drawings_ ? drawings_ : out_)->stage(drawing_name(scene)));
      }
    }
    for (const std::int64_t index : study.all()) {
      found_[index] = {};
    }
    // A name that cannot be merged is refused before the work, and not after it.
    as_reported();
  }

  void add(std::int64_t index, const Fields& predicted) override {
    found_[index] = detections_in(predicted["boxes"]);
    limit_.add(study_[index], predicted);
  }

  Json commit() override {
    const Results results = as_reported();
    write_results(out_->staging(), results, spec_.classes);
    if (!options_.draw.empty()) {
      write_drawings();
    }
    if (drawings_) {
      drawings_->commit();
    }
    out_->commit();
    std::vector<std::int64_t> counts(spec_.classes.size());
    std::int64_t written = 0;
    for (const auto& [id, detections] : results) {
      written += std::ssize(detections);
      for (const Detection& detection : shown(detections)) {
        ++counts[detection.label];
      }
    }
    Json by_class = Json::object();
    for (std::size_t label = 0; label < counts.size(); ++label) {
      by_class[spec_.classes[label]] = counts[label];
    }
    return {{"detections", by_class},
            {"boxes_written", written},
            {"findings", to_json(limit_.findings())}};
  }

 private:
  Results as_reported() const {
    const Results results = results_of(study_, found_);
    return options_.merge
               ? merge_tile_results(results, options_.tile_names, options_.decoding.nms_iou)
               : results;
  }

  Detections shown(Detections detections) const {
    std::erase_if(detections,
                  [&](const Detection& one) { return one.score <= display_threshold_; });
    return detections;
  }

  void write_drawings() const {
    Progress progress("drawing", study_.size());
    for (std::int64_t first = 0, end = 0; first < study_.size(); first = end) {
      for (std::int64_t pixels = 0; end < study_.size(); ++end) {
        pixels += study_[end].facts().height * study_[end].facts().width;
        if (pixels > kMostDrawnPixels && end > first) {
          break;
        }
      }
      for_each_index(end - first, [&](std::int64_t offset) {
        const std::int64_t index = first + offset;
        write_png(drawing_files_[index],
                  draw_detections(study_.image(index), spec_.preprocessing.format,
                                  shown(found_.at(index)), spec_.classes));
        progress.advance();
      });
    }
  }

  const Study& study_;
  ModelSpec spec_;
  const Options& options_;
  /// As scores are float32.
  float display_threshold_;
  std::unique_ptr<OutputFolder> out_;
  /// Null if there are none, or they go into `out_`.
  std::unique_ptr<OutputFolder> drawings_;
  std::vector<Path> drawing_files_;
  FoundBoxes found_;
  BoxLimitTally limit_;
};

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
    const Results by_name =
        by_case_name(merge_tile_results(read_results(path, truth.classes, truth.findings),
                                        options.tile_names, options.decoding.nms_iou, ids),
                     ids, truth, path);
    tie_to_entries(truth, by_name, path);
    for (const auto& [name, detections] : by_name) {
      entries_.push_back({.name = name, .checksum = checksum(name)});
      boxes_.push_back(box_rows(detections));
    }
  }

  std::vector<Entry> entries() const override { return entries_; }
  Fields read(std::size_t entry, std::int64_t /*index*/) const override {
    return {{"boxes", boxes_[entry]}};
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
};

}  // namespace

void require_distinct_ids(const Study& study, const Indices& indices) {
  std::map<std::string, std::int64_t> by_id;
  std::vector<std::string> clashes;
  for (const std::int64_t index : indices) {
    if (const auto [other, is_new] = by_id.emplace(result_id(scene_id(study[index])), index);
        !is_new) {
      clashes.push_back(
          fmt::format("{} and {}", study[other->second].place(), study[index].place()));
    }
  }
  if (!clashes.empty()) {
    throw InputError("images are known by their file's stem, which these share: {}",
                     join_first(clashes, 20));
  }
}

std::unique_ptr<PredictionWriter> prediction_writer(const Study& study, const ModelSpec& spec,
                                                    const Options& options,
                                                    double display_threshold, const Path& out,
                                                    bool overwrite) {
  return std::make_unique<PredictedBoxWriter>(study, spec, options, display_threshold, out,
                                              overwrite);
}

std::unique_ptr<PredictionWriter> run_writer(const Study& study, const Path& run,
                                             const std::string& key) {
  return std::make_unique<RunResultWriter>(study, run, key);
}

std::unique_ptr<PredictionFiles> open_result_files(const Path& path, Study& truth,
                                                   const Options& options) {
  return std::make_unique<ResultFiles>(path, truth, options);
}

}  // namespace fovea::detect
