#include "fovea/tasks/detect/training.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/process_group.h"
#include "fovea/tasks/detect/defaults.h"
#include "fovea/tasks/detect/scores/report_material.h"
#include "fovea/tasks/detect/scores/result_files.h"
#include "fovea/tasks/detect/task.h"
#include "fovea/weights/hub/hub.h"
#include "fovea/weights/pytorch/weights.h"

namespace fovea::detect {
namespace {

constexpr std::int64_t kDefaultSteps = 1500;

Scenes scenes_in(const Scenes& scenes, Subset subset) {
  Scenes chosen = scenes;
  std::erase_if(chosen, [&](const Scene& scene) { return scene.subset != subset; });
  return chosen;
}

/// Each scene counts for its rarest class, so that rare classes reach both sides.
std::vector<SplitItem> scene_split_items(const std::vector<Scene*>& scenes, std::size_t classes) {
  std::vector<std::int64_t> counts(classes);
  for (const Scene* scene : scenes) {
    for (const Object& object : scene->objects) {
      ++counts[object.label];
    }
  }
  std::vector<SplitItem> items;
  items.reserve(scenes.size());
  for (const Scene* scene : scenes) {
    const auto rarest = std::ranges::min_element(
        scene->objects, {}, [&](const Object& object) { return counts[object.label]; });
    items.push_back({rarest == scene->objects.end() ? 0 : rarest->label + 1, scene->group});
  }
  return items;
}

/// Takes from the training scenes the subsets that the data do not bring.
void split_automatically(SceneSet& data, const DataOptions& options, std::int64_t seed) {
  std::vector<Scene*> open;
  for (Scene& scene : data.scenes) {
    if (scene.subset.value_or(Subset::train) == Subset::train) {
      open.push_back(&scene);
    }
  }
  const auto share = [&](Subset subset, double fraction) {
    return std::ranges::count(data.scenes, subset, &Scene::subset) > 0 ? 0 : fraction;
  };
  const std::vector<Subset> subsets = split_items(
      scene_split_items(open, data.classes.size()), share(Subset::val, options.val_fraction),
      share(Subset::test, options.test_fraction), Key(seed).with("split"));
  for (std::size_t i = 0; i < open.size(); ++i) {
    open[i]->subset = subsets[i];
  }
}

SplitTable decide_split(SceneSet& data, const DataOptions& options, std::int64_t seed) {
  if (options.split.empty()) {
    split_automatically(data, options, seed);
  } else {
    apply_split_file(data.scenes, options.split);
  }
  SplitTable table;
  for (const Scene& scene : data.scenes) {
    table.samples.push_back(scene.name);
    table.subsets.push_back(scene.subset.value_or(Subset::train));
  }
  return table;
}

std::int64_t count_objects(const ViewDataset& data) {
  std::int64_t count = 0;
  for (const View& view : data.views()) {
    count += std::ssize(view.objects);
  }
  return count;
}

/// Logs what training will see, and gives the result's `dropped_boxes`.
Json report_training_data(const ViewDataset& data, std::int64_t cache_mb) {
  const DroppedBoxes dropped = data.dropped_boxes();
  const bool tiles_as_it_goes = data.size() > std::ssize(data.scenes());
  log_info(fmt::format(
      "training on {} images{} with {} boxes; left out before augmentation: {} too small, {} "
      "mostly "
      "outside, {} difficult",
      data.scenes().size(), tiles_as_it_goes ? fmt::format(" as {} tiles", data.size()) : "",
      count_objects(data), dropped.small, dropped.outside, dropped.difficult));
  if (dropped.total() == count_objects(data)) {
    log_warning("no box is left to train on");
  }
  std::int64_t bytes = 0;
  for (const Scene& scene : data.scenes()) {
    bytes += 3 * scene.extent.width * scene.extent.height;
  }
  if (tiles_as_it_goes && bytes > cache_mb << 20) {
    log_warning(
        "the scenes do not fit in --cache-mb, so a whole scene is decoded for one tile; training "
        "is much faster on the output of `fovea tile`");
  }
  return {{"small", dropped.small}, {"outside", dropped.outside}, {"difficult", dropped.difficult}};
}

void load_starting_weights(TrainingSession& session, Network& network,
                           const std::string& backbone) {
  const InitOptions& init = session.init();
  if (init.pretrained) {
    const Path file = hub_file(nn::backbone_facts(backbone).repository);
    load_strict(network.backbone(), nn::imagenet_backbone_weights(read_weights(file).weights),
                file.string());
  }
  if (init.file.empty()) {
    return;
  }
  const StateDict weights = std::filesystem::is_directory(init.file)
                                ? read_model(init.file).weights
                                : read_weights(init.file).weights;
  if (take_prefix(weights, "base_network.").empty()) {
    // No detector, so a classifier: ImageNet weights fetched by hand, for example.
    const StateDict own = nn::imagenet_backbone_weights(weights);
    if (init.partial) {
      load_partial(network.backbone(), own, init.file.string());
    } else {
      load_strict(network.backbone(), own, init.file.string());
    }
    log_info(fmt::format("{}: loaded into the backbone", init.file.string()));
  } else {
    session.load_init(network);
  }
}

TaskParts training_parts(const SceneSet& data, const Options& options, TrainingSession& session) {
  TaskParts parts{.model = {options.architecture, data.classes, options.preprocessing},
                  .decoding = options.decoding,
                  .scoring = options.scoring};
  const Scenes validation = scenes_in(data.scenes, Subset::val);
  const bool wants_validation = session.data().val_fraction > 0 || !session.data().val.empty() ||
                                !session.data().split.empty();
  if (wants_validation && !validation.empty()) {
    parts.validation =
        std::make_shared<ViewDataset>(validation, parts.model,
                                      ViewSettings{.read = {session.data().accept_truncated},
                                                   .cache_mb = session.machine().cache_mb / 4});
  }
  for (const Scene& scene : data.scenes) {
    parts.fingerprint[scene.name] = scene.checksum;
  }
  return parts;
}

Json training_result(const DetectionTask& task, const Evaluation& evaluation,
                     const ViewDataset* validation, const Path& folder) {
  Json result = to_json(evaluation);
  if (validation == nullptr || !evaluation.rows.has("found")) {
    return result;
  }
  const ClassNames classes = task.model_info().classes;
  result["samples"] = validation->scenes().size();
  result["classes"] = to_json(task.class_scores(evaluation.rows), classes);
  if (is_first_process()) {
    write_results(folder / "results",
                  results_of(validation->scenes(), task.detections(evaluation.rows)), classes);
  }
  return result;
}

}  // namespace

Json train_detector(TrainingSession& session, Options& options) {
  const OptionSet& set = session.options();
  const Layout layout = training_layout(session.data());
  SceneSet data =
      audit_scenes(layout, session.data(), options.labels, options.preprocessing.format);
  session.report(data.findings);
  if (data.classes.empty()) {
    throw InputError("{}: no label file has an object", session.data().data.string());
  }
  suggest_from_start(session.init(), data, options, set);
  options.labels.classes = data.classes;
  const SplitTable split = decide_split(data, session.data(), session.settings().seed);
  const Scenes scenes = scenes_in(data.scenes, Subset::train);
  if (scenes.empty()) {
    throw InputError("{}: no image is left to train on", session.data().data.string());
  }
  suggest_from_data(scenes, layout.tiling, data.deep_range, options, set);

  TaskParts parts = training_parts(data, options, session);
  const std::int64_t cache_mb = session.machine().cache_mb * 3 / 4;
  const auto training = std::make_shared<ViewDataset>(
      scenes, parts.model,
      ViewSettings{options.augment, options.rules, {session.data().accept_truncated}, cache_mb});
  TrainSettings& settings = session.settings();
  set.suggest(settings.batch_size, session.machine().device.is_cpu() ? 8 : 16);
  session.suggest_epochs(
      std::clamp<std::int64_t>(kDefaultSteps * settings.batch_size / training->size(), 8, 100));
  session.begin(split);

  const Json dropped = report_training_data(*training, cache_mb);
  const auto network = std::make_shared<Network>(options.architecture, std::ssize(data.classes));
  // The trainer hands them on, so only one process downloads.
  if (session.needs_starting_weights() && is_first_process()) {
    load_starting_weights(session, *network, options.architecture.backbone);
  }
  parts.training = training;
  parts.ensemble = {network};
  DetectionTask task(parts);
  const Evaluation evaluation = session.fit(task);
  Json result = training_result(task, evaluation, parts.validation.get(), session.folder());
  result["dropped_boxes"] = dropped;
  if (evaluation.rows.has("found")) {
    session.add_to_report([&](Material& material) {
      add_report_material(material, parts, task.detections(evaluation.rows),
                          {session.data().accept_truncated}, settings.seed);
    });
  }
  return session.finish(result);
}

}  // namespace fovea::detect
