#include "fovea/tasks/detect/prediction.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/process_group.h"
#include "fovea/base/progress.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/io/folder.h"
#include "fovea/tasks/detect/data/audit.h"
#include "fovea/tasks/detect/geometry/merging.h"
#include "fovea/tasks/detect/scores/drawing.h"
#include "fovea/tasks/detect/scores/result_files.h"
#include "fovea/train/evaluate.h"

namespace fovea::detect {
namespace {

// The side that the reference's published weights were trained on is not recorded.
constexpr std::int64_t kUsualLongestSide = 1500;

Path drawing_path(const Path& folder, const Scene& scene) { return folder / (scene.id + ".png"); }

/// Drawings have the names of their images, so they must never land among them.
void require_free_drawing_paths(const Scenes& scenes, const Path& folder, bool overwrite) {
  namespace fs = std::filesystem;
  if (fs::exists(folder) && !fs::is_directory(folder)) {
    throw InputError("--draw {}: this is a file, expected a folder", folder.string());
  }
  for (const Scene& scene : fs::exists(folder) ? scenes : Scenes()) {
    if (fs::equivalent(folder, fs::canonical(scene.image).parent_path()) ||
        fs::equivalent(folder, absolute_path(scene.image).parent_path())) {
      throw InputError("--draw {}: the images are in this folder; choose another", folder.string());
    }
    if (!overwrite && fs::exists(drawing_path(folder, scene))) {
      throw InputError("{} exists; choose another folder for --draw, or pass --overwrite",
                       drawing_path(folder, scene).string());
    }
  }
}

Scenes readable_inputs(const PredictRequest& request, const PixelFormat& format) {
  Scenes scenes;
  for (const Path& image : collect_images(request.inputs)) {
    scenes.push_back({.id = image.stem().string(), .image = image});
  }
  require_distinct_ids(scenes);
  accept_findings(look_at_images(scenes, request.data, format, TwinSearch::exact).findings);
  remove_unreadable(scenes);
  return scenes;
}

void write_drawings(const Scenes& scenes, const std::vector<Detections>& found,
                    const ModelSettings& model, const DataOptions& data, const Path& folder) {
  Progress progress("drawing", std::ssize(scenes));
  for_each_index(std::ssize(scenes), [&](std::int64_t i) {
    const Picture picture = picture_of(read_image(scenes[i].image, {data.accept_truncated}),
                                       model.preprocessing.format);
    write_png(drawing_path(folder, scenes[i]), draw_detections(picture, found[i], model.classes));
    progress.advance();
  });
}

Json count_by_class(const Results& results, const ClassNames& classes) {
  std::vector<std::int64_t> counts(classes.size());
  for (const auto& entry : results) {
    for (const Detection& detection : entry.second) {
      ++counts[detection.label];
    }
  }
  Json table = Json::object();
  for (std::size_t label = 0; label < classes.size(); ++label) {
    table[classes[label]] = counts[label];
  }
  return table;
}

}  // namespace

std::shared_ptr<ViewDataset> views_to_predict(const Scenes& scenes, const ModelSettings& model,
                                              const DataOptions& data) {
  if (scenes.empty()) {
    throw InputError("none of the images can be read");
  }
  const Preprocessing& steps = model.preprocessing;
  const std::int64_t usual = steps.trained_side > 0 ? steps.trained_side : kUsualLongestSide;
  const auto huge = std::ranges::find_if(scenes, [&](const Scene& scene) {
    return std::max(scene.extent.width, scene.extent.height) > 2 * usual;
  });
  if (steps.tiling.size == 0 && huge != scenes.end()) {
    log_warning(fmt::format(
        "{}: its {} x {} pixels are shrunk to {}; if it shows more ground than a training image, "
        "pass --tile-size {}",
        huge->image.string(), huge->extent.width, huge->extent.height, steps.image_size, usual));
  }
  return std::make_shared<ViewDataset>(scenes, model,
                                       ViewSettings{.read = {data.accept_truncated}});
}

std::int64_t batch_size_for(const ModelRequest& request) {
  return request.batch_size.value_or(request.machine.device.is_cpu() ? 8 : 16);
}

std::vector<Detections> detect_in_views(const Ensemble& ensemble, const ViewDataset& data,
                                        const ModelRequest& request,
                                        const DecodeSettings& decoding) {
  const Predictor predictor = [&](const Batch& batch) -> Fields {
    return {
        {"found", detection_rows(Pass(ensemble, batch["image"]).decode(decoding), batch.draws)}};
  };
  std::vector<Fields> rows;
  predict_batches(
      {predictor}, data, request.machine, batch_size_for(request),
      [&](const Batch&, const std::vector<Fields>& outputs) { rows.push_back(outputs[0]); });
  return merge_views(concatenate_fields(rows)["found"], data, decoding.nms_iou);
}

Json predict_boxes(const PredictRequest& request, const Options& options, const OptionSet& set) {
  const ModelSettings model = shared_settings(request.models, options, set);
  const Scenes scenes = readable_inputs(request, model.preprocessing.format);
  if (!options.draw.empty()) {
    require_free_drawing_paths(scenes, options.draw, request.overwrite);
  }
  const auto as_reported = [&](const std::vector<Detections>& found) {
    const Results results = results_of(scenes, found);
    return options.merge ? merge_tile_results(results, options.tile_names, options.decoding.nms_iou)
                         : results;
  };
  // A name that cannot be merged is refused before the work, and not after it.
  as_reported(std::vector<Detections>(scenes.size()));

  const std::vector<Detections> found =
      detect_in_views(load_ensemble(request.models, request.machine.device),
                      *views_to_predict(scenes, model, request.data), request, options.decoding);
  const Results results = as_reported(found);
  if (is_first_process()) {
    write_results(request.out, results, model.classes);
    if (!options.draw.empty()) {
      write_drawings(scenes, found, model, request.data, options.draw);
    }
  }
  return {{"samples", scenes.size()},
          {"detections", count_by_class(results, model.classes)},
          {"out", request.out.string()}};
}

}  // namespace fovea::detect
