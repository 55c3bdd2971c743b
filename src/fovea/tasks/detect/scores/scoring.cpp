#include "fovea/tasks/detect/scores/scoring.h"

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/tasks/detect/data/audit.h"
#include "fovea/tasks/detect/data/pairing.h"
#include "fovea/tasks/detect/prediction.h"
#include "fovea/tasks/detect/scores/result_files.h"
#include "fovea/tasks/detect/task.h"
#include "fovea/workflow/training_session.h"

namespace fovea::detect {
namespace {

Layout evaluation_layout(const EvalRequest& request) {
  const DataOptions& data = request.data;
  if (!request.subset) {
    Layout layout = find_layout(data.data);
    layout.scenes = scenes_to_score(layout.scenes, {Subset::test, Subset::val}, data.data);
    return layout;
  }
  Layout layout = training_layout(data);
  apply_split_file(layout.scenes, data.split);
  std::erase_if(layout.scenes, [&](const Scene& scene) { return scene.subset != request.subset; });
  if (layout.scenes.empty()) {
    throw InputError("{}: the run has no {} images", request.run.string(),
                     subset_name(*request.subset));
  }
  return layout;
}

/// The truth needs no images, unless its labels do.
SceneSet read_truth(const Path& truth, const LabelSettings& labels) {
  const Layout layout = find_layout(truth);
  SceneSet set{.scenes = scenes_to_score(layout.scenes, {Subset::test, Subset::val}, truth)};
  for (const Scene& scene : set.scenes) {
    if (scene.labels.empty() && !scene.yolo_names) {
      const std::string place = scene.image.empty() ? scene.origin : scene.image.string();
      set.findings.push_back({FindingKind::missing, Severity::error,
                              fmt::format("{}: there is no label file for '{}'", place, scene.id)});
    }
  }
  set.classes = read_labels(set.scenes, layout.classes, labels, set.findings);
  accept_findings(set.findings);
  require_distinct_ids(set.scenes);
  return set;
}

}  // namespace

Json evaluate_detector(const EvalRequest& request, const Options& options, const OptionSet& set) {
  TaskParts parts{.model = shared_settings(request.models, options, set),
                  .ensemble = load_ensemble(request.models, request.machine.device),
                  .decoding = options.decoding,
                  .scoring = options.scoring};
  const SceneSet data = read_scenes(evaluation_layout(request), request.data,
                                    {parts.model.classes, options.labels.box_frame},
                                    parts.model.preprocessing.format);
  accept_findings(data.findings);
  parts.validation = views_to_predict(data.scenes, parts.model, request.data);
  DetectionTask task(parts);
  const Evaluation evaluation =
      evaluate(task, *parts.validation, request.machine, batch_size_for(request), request.seed);
  Json result = to_json(evaluation);
  result["samples"] = data.scenes.size();
  result["classes"] = to_json(task.class_scores(evaluation.rows), parts.model.classes);
  return result;
}

Json score_results(const Path& predictions, const Path& truth, const Options& options) {
  SceneSet data = read_truth(truth, options.labels);
  std::map<std::string, std::size_t> index_of_id;
  for (const Scene& scene : data.scenes) {
    index_of_id.emplace(result_id(scene.id), index_of_id.size());
  }
  const Results results =
      merge_tile_results(read_results(predictions, data.classes), options.tile_names,
                         options.decoding.nms_iou, index_of_id);
  std::vector<Detections> found(data.scenes.size());
  std::vector<std::string> unlisted;
  for (const auto& [id, detections] : results) {
    // Some tools write the file's whole name.
    const std::string known = index_of_id.contains(id) ? id : image_id(id);
    if (const auto entry = index_of_id.find(known); entry != index_of_id.end()) {
      found[entry->second].insert(found[entry->second].end(), detections.begin(), detections.end());
    } else {
      unlisted.push_back(id);
    }
  }
  if (!unlisted.empty() && (!options.ignore_unlisted || unlisted.size() == results.size())) {
    throw InputError("{}: it has detections in {} images that {} lacks: {}{}", predictions.string(),
                     unlisted.size(), truth.string(), join_first(unlisted, 5),
                     options.ignore_unlisted ? "" : "; --ignore-unlisted passes over them");
  }
  const std::vector<ClassScore> scores =
      score_classes(found, objects_of(data.scenes), data.classes.size(), options.scoring);
  return {{"samples", data.scenes.size()},
          {"metrics", to_json(Metrics{{"map", mean_ap(scores)}})},
          {"classes", to_json(scores, data.classes)}};
}

}  // namespace fovea::detect
