#include "fovea/tasks/detect/kind.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/tasks/detect/data/reader.h"
#include "fovea/tasks/detect/defaults.h"
#include "fovea/tasks/detect/example.h"
#include "fovea/tasks/detect/model/starting_weights.h"
#include "fovea/tasks/detect/onnx_graph.h"
#include "fovea/tasks/detect/predictions/reader.h"
#include "fovea/tasks/detect/predictions/result_files.h"
#include "fovea/tasks/detect/predictions/writer.h"
#include "fovea/tasks/detect/scores/illustration.h"
#include "fovea/tasks/detect/task.h"
#include "fovea/tasks/detect/upgrade.h"
#include "fovea/tasks/detect/workload.h"
#include "fovea/workflow/network_loading.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::detect {
namespace {

constexpr std::int64_t kDefaultSteps = 1500;

std::int64_t empty_images(const Fit& fit) {
  return std::ranges::count_if(
      fit.training, [&](std::int64_t index) { return objects_of(fit.study[index]).empty(); });
}

/// Logs what training will see before augmentation, and gives what it will not.
DroppedBoxes require_boxes(const ViewDataset& data, const Fit& fit, const Path& source) {
  DroppedBoxes dropped;
  const std::int64_t kept = data.count_boxes(dropped);
  const std::string causes = fmt::format("{} too small, {} mostly outside, {} difficult",
                                         dropped.small, dropped.outside, dropped.difficult);
  if (kept == 0 && dropped.total() == 0) {
    throw InputError(
        "{}: no box is left to learn from, as the training images have no object; check the label "
        "files and the split",
        source.string());
  }
  if (kept == 0) {
    throw InputError(
        "{}: no box is left to learn from ({}); lower --min-extent, --min-cells or --min-visible, "
        "take larger tiles, or leave out --skip-difficult",
        source.string(), causes);
  }
  log_info(fmt::format(
      "training on {} images{} with {} boxes, {} images without any; left out before augmentation: "
      "{}",
      fit.training.size(),
      data.size() > std::ssize(fit.training) ? fmt::format(" as {} tiles", data.size()) : "", kept,
      empty_images(fit), causes));
  return dropped;
}

Findings cache_findings(const Job& job, const Fit& fit, const ViewDataset& data) {
  std::int64_t bytes = 0;
  for (const std::int64_t index : fit.training) {
    const ImageFacts& facts = fit.study[index].facts();
    bytes += facts.height * facts.width * facts.channels *
             static_cast<std::int64_t>(c10::elementSize(facts.type));
  }
  if (data.size() == std::ssize(fit.training) || bytes <= job.machine.cache_mb << 20) {
    return {};
  }
  return {{FindingKind::unsuited,
           Severity::warning,
           job.data.data.string() +
               ": the scenes do not fit in --cache-mb, so a whole scene is decoded for one tile; "
               "training is much faster on the output of `fovea tile`",
           {job.data.data.string()}}};
}

class DetectionKind : public TaskKind {
 public:
  void declare(Command command, OptionSet& set) override {
    declare_options(set, options_, command);
  }

  std::vector<TaskDefault> defaults() const override {
    return {{"epochs", "", "about 1,500 steps, but 8 to 100 epochs"},
            {"batch-size", "", "8, or 16 on a GPU"},
            {"precision", "auto"}};
  }

  std::shared_ptr<Reader> reader(const Job& job) override {
    if (job.command == Command::train) {
      suggest_from_start(job, options_);
    }
    ReadingSettings settings{.labels = options_.labels};
    if (!job.models.empty()) {
      const ModelSpec spec = shared_spec(job, options_, *job.options);
      settings.labels.classes = spec.classes;
      settings.format = spec.preprocessing.format;
      settings.size_matters = spec.preprocessing.tiling.size == 0;
    } else if (job.command == Command::train) {
      require_valid(options_.preprocessing.format);
      settings.format = options_.preprocessing.format;
    } else if (job.command == Command::score) {
      settings.predicted_classes = classes_of_result_files(job.predictions);
    }
    return std::make_shared<SceneReader>(settings);
  }

  void plan(const Job& job, const Fit& fit, const Plan& plan) override {
    suggest_from_data(fit, fit.study.reader<SceneReader>().tile_record(), options_, plan.options);
    if (is_format_1_) {
      upgrade_format_1(options_);
    }
    const auto training = training_views(fit);
    append(plan.findings, input_findings(fit.study, fit.study.all(), options_.preprocessing));
    append(plan.findings, cache_findings(job, fit, *training));
    plan.options.suggest(plan.settings.batch_size, usual_batch_size(job.machine));
    plan.suggest_epochs(std::clamp<std::int64_t>(
        kDefaultSteps * plan.settings.batch_size / training->size(), 8, 100));
  }

  std::unique_ptr<Task> make_task(const Job& job, const Fit& fit,
                                  const TrainSettings& /*settings*/) override {
    const auto training = training_views(fit);
    empty_images_ = empty_images(fit);
    dropped_ = require_boxes(*training, fit, job.data.data);
    return std::make_unique<DetectionTask>(TaskParts{
        .spec = planned_spec(fit),
        .network = std::make_shared<Network>(options_.architecture, std::ssize(fit.study.classes)),
        .training = training,
        .validation = fit.validation.empty()
                          ? nullptr
                          : std::make_shared<ViewDataset>(fit.study, fit.validation,
                                                          planned_spec(fit), ViewSettings()),
        .decoding = options_.decoding,
        .scoring = options_.scoring});
  }

  void load_start(const Job& job, Task& task) override {
    load_starting_weights(job, job.start->weights, dynamic_cast<Network&>(task.network()));
  }

  void load_pretrained(const Job& /*job*/, Task& task) override {
    load_imagenet_weights(dynamic_cast<Network&>(task.network()).backbone(),
                          options_.architecture.backbone);
  }

  void settle_model(const Job& job, const Fit& fit, ModelFile& model) override {
    // Without validation, some training images say more than a fixed figure.
    constexpr std::int64_t kMostTrainingImages = 100;
    Indices images = fit.validation;
    for (const std::int64_t place :
         spread_indices(std::ssize(fit.training), images.empty() ? kMostTrainingImages : 0)) {
      images.push_back(fit.training[place]);
    }
    BoxScorer scorer(fit.study, options_.scoring);
    load(job)->predict(fit.study, images, Purpose::validation,
                       std::bind_front(&BoxScorer::add, &scorer));
    scorer.finish();
    Thresholds thresholds;
    std::ranges::transform(scorer.judged(), std::back_inserter(thresholds), best_threshold);
    model.info.operating_point = to_operating_point(thresholds);
  }

  void describe_training(Json& result) const override {
    result["images_without_objects"] = empty_images_;
    result["dropped_boxes"] = {{"small", dropped_.small},
                               {"outside", dropped_.outside},
                               {"difficult", dropped_.difficult}};
  }

  std::unique_ptr<Model> load(const Job& job) override {
    return std::make_unique<DetectionModel>(load_ensemble(job.models, job.machine.device), options_,
                                            *job.options, job);
  }

  std::unique_ptr<Scorer> scorer(const Job& /*job*/, const Study& study) override {
    return std::make_unique<BoxScorer>(study, options_.scoring);
  }

  std::unique_ptr<PredictionWriter> writer(const Job& /*job*/, const Study& study,
                                           const Model& model,
                                           const Destination& destination) override {
    switch (destination.purpose) {
      case Purpose::prediction:
        return prediction_writer(study, dynamic_cast<const DetectionModel&>(model), options_,
                                 destination);
      case Purpose::validation:
        return run_writer(study, destination.path, "results");
      case Purpose::out_of_fold:
        return run_writer(study, destination.path, "oof");
      default:
        return nullptr;
    }
  }

  std::unique_ptr<PredictionFiles> open_predictions(const Job& /*job*/, const Path& path,
                                                    Study& truth) override {
    return open_result_files(path, truth, options_);
  }

  void illustrate(const Job& /*job*/, const Illustration& run, Material& material) override {
    if (run.scorer != nullptr) {
      illustrate_scores(material, run.study, dynamic_cast<const BoxScorer&>(*run.scorer),
                        options_.preprocessing.format);
    }
  }

  ModelFile import_weights(const Job& job, const ImportRequest& request) override {
    return imported_detector(request, options_, *job.options);
  }

  void to_onnx(const OnnxRequest& request) override { build_graph(request); }

  Json example(const Path& folder, std::int64_t seed) override {
    return write_example(folder, seed);
  }

  void upgrade_format_1_options() override {
    is_format_1_ = true;
    upgrade_format_1(options_);
  }

  std::map<std::string, std::uint64_t> format_1_sources(const Job& /*job*/,
                                                        const Fit& fit) const override {
    return format_1_checksums(fit.study);
  }

 private:
  ModelSpec planned_spec(const Fit& fit) const {
    return {options_.architecture, fit.study.classes, options_.preprocessing,
            options_.decoding.nms_iou};
  }

  std::shared_ptr<ViewDataset> training_views(const Fit& fit) const {
    return std::make_shared<ViewDataset>(
        fit.study, fit.training, planned_spec(fit),
        ViewSettings{options_.augment, options_.mirror, options_.rules});
  }

  Options options_;
  bool is_format_1_ = false;
  /// Of the last fit.
  DroppedBoxes dropped_;
  std::int64_t empty_images_ = 0;
};

}  // namespace

TaskEntry task_entry() {
  return {.name = kTaskName,
          .summary = "Finds and counts objects, as upright or rotated boxes",
          .data_help =
              "A folder in the VOC, YOLO, COCO, DOTA or HRSC2016 layout, a list of ids in one, or "
              "a YAML or JSON file",
          .make_kind = [] { return std::make_unique<DetectionKind>(); },
          .workloads = {detector_workload()},
          .run_files = {"results/Task1_*.txt", "oof/Task1_*.txt", "results/thresholds.json",
                        "oof/thresholds.json"}};
}

}  // namespace fovea::detect
