#include "fovea/tasks/detect/predictions/writer.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <numeric>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/files/file_names.h"
#include "fovea/base/log/progress.h"
#include "fovea/base/text/text.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/io/boxes/box_labels.h"
#include "fovea/io/table/transliteration.h"
#include "fovea/io/unicode/unicode.h"
#include "fovea/tasks/detect/data/pairing.h"
#include "fovea/tasks/detect/model/detection_model.h"
#include "fovea/tasks/detect/predictions/box_files.h"
#include "fovea/tasks/detect/predictions/drawing.h"
#include "fovea/tasks/detect/predictions/result_files.h"
#include "fovea/workflow/predict/outputs.h"

namespace fovea::detect {
namespace {

/// By the cases' indices.
using FoundBoxes = std::map<std::int64_t, Detections>;

/// Of the images that are drawn at once, so that memory does not grow with the threads.
constexpr std::int64_t kMostDrawnPixels = std::int64_t{1} << 26;

constexpr const char* kCountsFile = "counts.csv";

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
template <typename Value>
std::map<std::string, Value> by_result_name(const Study& study,
                                            const std::map<std::int64_t, Value>& found) {
  std::map<std::string, std::int64_t> uses;
  for (const auto& entry : found) {
    ++uses[result_id(scene_id(study[entry.first]))];
  }
  std::map<std::string, Value> named;
  for (const auto& [index, value] : found) {
    const std::string id = result_id(scene_id(study[index]));
    named[uses[id] > 1 ? result_id(study[index].name) : id] = value;
  }
  return named;
}

class RunResultWriter : public PredictionWriter {
 public:
  RunResultWriter(const Study& study, const Path& run, const std::string& key)
      : study_(study), folder_(run / key), key_(key) {}

  void add(std::int64_t index, const Fields& predicted) override {
    found_[index] = detections_in(predicted["boxes"]);
    const std::span<const double> own = thresholds_in(predicted);
    thresholds_[index].assign(own.begin(), own.end());
  }

  Json commit() override {
    write_results(folder_, by_result_name(study_, found_), study_.classes);
    write_thresholds(folder_, study_.classes, by_result_name(study_, thresholds_));
    return {{key_, folder_.string()}};
  }

 private:
  const Study& study_;
  Path folder_;
  std::string key_;
  /// Each fold has its own.
  std::map<std::int64_t, Thresholds> thresholds_;
  FoundBoxes found_;
};

class PredictedBoxWriter : public PredictionWriter {
 public:
  PredictedBoxWriter(const Study& study, const DetectionModel& model, const Options& options,
                     const Destination& destination)
      : study_(study),
        spec_(model.spec()),
        options_(options),
        thresholds_(model.thresholds()),
        path_(destination.path) {
    const bool overwrite = destination.overwrite;
    require_distinct_ids(study, study.all());
    if (box_format_of(path_) == BoxFormat::folder) {
      // `score` would read every such file, so none from another model may stay.
      out_ = open_output_folder(path_, study, {.overwrite = overwrite, .own_names = "Task1_*.txt"});
      counts_path_ = path_ / kCountsFile;
    } else {
      counts_path_ = table_beside(path_, "counts", "image,total,", overwrite);
    }
    if (!options.draw.empty()) {
      require_apart_from_scenes(study, options.draw);
      if (std::error_code absent;
          !out_ || !std::filesystem::equivalent(path_, options.draw, absent)) {
        drawings_ = open_output_folder(options.draw, study, {.overwrite = overwrite});
      }
      for (const Case& scene : study.cases) {
        drawing_files_.push_back((drawings_ ? drawings_ : out_)->stage(drawing_name(scene)));
      }
    }
    for (const std::int64_t index : study.all()) {
      found_[index] = {};
    }
    // What cannot be merged or placed is refused before the work, and not after it.
    if (const BoxReport empty = as_reported(); box_format_of(path_) == BoxFormat::geojson) {
      require_one_map(empty);
    }
  }

  void add(std::int64_t index, const Fields& predicted) override {
    found_[index] = detections_in(predicted["boxes"]);
    limit_.add(study_[index], predicted);
  }

  Json commit() override {
    const BoxReport report = as_reported();
    if (!options_.draw.empty()) {
      write_drawings();
    }
    if (drawings_) {
      drawings_->commit();
    }
    write_counts(out_ ? out_->stage(kCountsFile) : counts_path_, report);
    write_boxes(out_ ? out_->staging() : path_, box_format_of(path_), report);
    if (out_) {
      out_->commit();
    }
    std::vector<std::int64_t> counts(spec_.classes.size());
    std::int64_t all = 0;
    for (const ReportedImage& image : report.images) {
      all += std::ssize(image.found);
      for (const Detection& detection : sure_boxes(image.found, thresholds_)) {
        ++counts[detection.label];
      }
    }
    Json result = {{"detections", Json::object()}, {"thresholds", Json::object()}};
    for (std::size_t label = 0; label < counts.size(); ++label) {
      result["detections"][spec_.classes[label]] = counts[label];
      result["thresholds"][spec_.classes[label]] = thresholds_[label];
    }
    const bool keeps_all = out_ || box_format_of(path_) == BoxFormat::coco;
    result["boxes_written"] =
        keeps_all ? all : std::accumulate(counts.begin(), counts.end(), std::int64_t{0});
    result["counts"] = counts_path_.string();
    result["findings"] = to_json(limit_.findings());
    return result;
  }

 private:
  BoxReport as_reported() const {
    Results results = by_result_name(study_, found_);
    if (options_.merge) {
      results = merge_tile_results(results, options_.tile_names, spec_.nms_iou);
    }
    // Of a merged scene, any tile shows the place.
    std::map<std::string, ReportedImage> known;
    for (const Case& scene : study_.cases) {
      const std::optional<TileName> tile =
          options_.merge ? parse_tile_name(scene_id(scene)) : std::nullopt;
      const Place& place = scene.facts().described.place;
      known[result_id(tile ? tile->scene : scene_id(scene))] =
          tile ? ReportedImage{.name = tile->scene,
                               .map = place_of_part(place, static_cast<double>(-tile->left),
                                                    static_cast<double>(-tile->top),
                                                    1 / scale_of(*tile, options_.tile_names))
                                          .map}
               : ReportedImage{.name = scene.file().filename().string(),
                               .extent = extent_of(scene),
                               .map = place.map};
    }
    BoxReport report{spec_.classes, thresholds_};
    for (auto& [id, detections] : results) {
      ReportedImage& image = report.images.emplace_back(known.at(id));
      image.id = id;
      image.found = std::move(detections);
    }
    return report;
  }

  void write_drawings() const {
    ClassNames captions;
    std::ranges::transform(spec_.classes, std::back_inserter(captions), transliterated);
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
                                  sure_boxes(found_.at(index), thresholds_), captions));
        progress.advance();
      });
    }
  }

  const Study& study_;
  ModelSpec spec_;
  const Options& options_;
  Thresholds thresholds_;
  Path path_;
  Path counts_path_;
  /// Null unless `path_` is a folder.
  std::unique_ptr<OutputFolder> out_;
  /// Null if there are none, or they go into `out_`.
  std::unique_ptr<OutputFolder> drawings_;
  std::vector<Path> drawing_files_;
  FoundBoxes found_;
  BoxLimitTally limit_;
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

std::unique_ptr<PredictionWriter> prediction_writer(const Study& study, const DetectionModel& model,
                                                    const Options& options,
                                                    const Destination& destination) {
  return std::make_unique<PredictedBoxWriter>(study, model, options, destination);
}

std::unique_ptr<PredictionWriter> run_writer(const Study& study, const Path& run,
                                             const std::string& key) {
  return std::make_unique<RunResultWriter>(study, run, key);
}

}  // namespace fovea::detect
