#include "fovea/tasks/segment/kind.h"

#include "fovea/base/log/log.h"
#include "fovea/tasks/segment/data/reader.h"
#include "fovea/tasks/segment/example.h"
#include "fovea/tasks/segment/model/nnunet.h"
#include "fovea/tasks/segment/onnx_graph.h"
#include "fovea/tasks/segment/scores/mask_files.h"
#include "fovea/tasks/segment/scores/report_material.h"
#include "fovea/tasks/segment/scores/scorer.h"
#include "fovea/tasks/segment/training/planning.h"
#include "fovea/tasks/segment/training/task.h"
#include "fovea/tasks/segment/workload.h"
#include "fovea/workflow/predict/image_folder.h"

namespace fovea::segment {
namespace {

class SegmentKind : public TaskKind {
 public:
  void declare(Command command, OptionSet& set) override {
    declare_options(command, set, options_);
  }
  std::vector<TaskDefault> defaults() const override { return training_defaults(); }

  std::shared_ptr<Reader> reader(const Job& job) override {
    if (!options_.masks.empty() && !std::filesystem::is_directory(options_.masks)) {
      throw InputError("--masks: there is no folder {}", options_.masks.string());
    }
    const std::optional<ModelSpec> model =
        job.models.empty() ? std::nullopt : std::optional(spec_of(job.models.front()));
    if (model && options_.instances && !model->labels.are_instances) {
      throw InputError("--instances: {} was not trained to tell objects apart",
                       job.models.front().path.string());
    }
    return std::make_shared<ScanReader>(
        options_, job, model,
        job.command == Command::score ? labels_of_predictions(job.predictions) : LabelSet());
  }

  void plan(const Job& job, const Fit& fit, const Plan& plan) override {
    plan_training(options_, job, fit, plan);
  }

  std::unique_ptr<Task> make_task(const Job& job, const Fit& fit,
                                  const TrainSettings& settings) override {
    const ModelSpec spec = fitted_spec(options_, job, fit);
    if (prepared_ == nullptr) {
      log_info("plan: " + describe(spec));
    }
    // Folds share the prepared cases, unless their intensities are fitted.
    if (prepared_ == nullptr || to_model_info(prepared_->spec()) != to_model_info(spec)) {
      prepared_ = std::make_shared<PreparedCases>(fit.study, spec, job.machine.cache_mb);
    }
    return std::make_unique<SegmentTask>(prepared_, options_, fit, job.machine,
                                         settings.batch_size);
  }

  void load_start(const Job& job, Task& task) override {
    load_weights(job, task.network(), member_weights(job.start.value().weights, 0));
  }

  std::unique_ptr<Model> load(const Job& job) override {
    return std::make_unique<Segmenter>(Segmenter(job).with_options(options_));
  }

  std::unique_ptr<Scorer> scorer(const Job& /*job*/, const Study& study) override {
    return std::make_unique<MaskScorer>(study, options_.tolerance);
  }

  std::unique_ptr<PredictionWriter> writer(const Job& /*job*/, const Study& study,
                                           const Model& model,
                                           const Destination& destination) override {
    const bool writes =
        destination.purpose == Purpose::prediction || destination.purpose == Purpose::out_of_fold;
    return writes ? mask_writer(study, dynamic_cast<const Segmenter&>(model).spec().labels,
                                options_, destination)
                  : nullptr;
  }

  std::unique_ptr<PredictionFiles> open_predictions(const Job& /*job*/, const Path& path,
                                                    Study& truth) override {
    return open_masks(path, truth);
  }

  void illustrate(const Job& /*job*/, const Illustration& run, Material& material) override {
    add_report_sections(run, material);
  }

  ModelFile import_weights(const Job& /*job*/, const ImportRequest& request) override {
    if (!request.model.empty()) {
      throw InputError("--model: plans.json says what the network is, so leave this out");
    }
    return import_nnunet(request.source, options_.imported_folds);
  }

  void to_onnx(const OnnxRequest& request) override { build_graph(request); }

  Json example(const Path& folder, std::int64_t seed) override {
    return write_example(folder, options_, seed);
  }

 private:
  Options options_;
  std::shared_ptr<const PreparedCases> prepared_;
};

}  // namespace

TaskEntry task_entry() {
  std::vector<std::string> run_files = image_run_files();
  run_files.push_back(std::string("oof/") + kMeasurementsFile);
  return {.name = kTaskName,
          .summary = "Outlines organs, lesions and cells, in 2-D and 3-D",
          .data_help =
              "A folder of images and masks, a Decathlon or nnU-Net set, a table, or DICOM with "
              "SEG or RTSTRUCT",
          .make_kind = [] { return std::make_unique<SegmentKind>(); },
          .workloads = workloads(),
          .run_files = run_files,
          .imports_folders = true};
}

}  // namespace fovea::segment
