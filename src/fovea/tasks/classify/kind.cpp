#include "fovea/tasks/classify/kind.h"

#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text/text.h"
#include "fovea/tasks/classify/defaults.h"
#include "fovea/tasks/classify/example.h"
#include "fovea/tasks/classify/fitting/method.h"
#include "fovea/tasks/classify/fitting/settling.h"
#include "fovea/tasks/classify/labels/classes.h"
#include "fovea/tasks/classify/model/explain.h"
#include "fovea/tasks/classify/model/import.h"
#include "fovea/tasks/classify/onnx_graph.h"
#include "fovea/tasks/classify/prediction.h"
#include "fovea/tasks/classify/scores/cohort.h"
#include "fovea/tasks/classify/scores/fusion_scorer.h"
#include "fovea/tasks/classify/scores/number_scorer.h"
#include "fovea/tasks/classify/scores/prediction_reader.h"
#include "fovea/tasks/classify/scores/prediction_writer.h"
#include "fovea/tasks/classify/scores/report_material.h"
#include "fovea/tasks/classify/training.h"
#include "fovea/tasks/classify/upgrade.h"
#include "fovea/tasks/classify/workload.h"
#include "fovea/train/run/weights.h"
#include "fovea/train/step/batch_room.h"
#include "fovea/workflow/network_loading.h"

namespace fovea::classify {
namespace {

/// Each field is explained by its option's help.
struct EvalOptions {
  CatalogOptions columns;
  ScoreOptions scoring;
};

ModelSpec first_spec(const Job& job) {
  return to_model_spec(job.models.front().info, job.models.front().path);
}

const ClassifierEnsemble& as_ensemble(const Model& model) {
  return dynamic_cast<const ClassifierEnsemble&>(model);
}

class ClassifyKind : public TaskKind {
 public:
  void declare(Command command, OptionSet& options) override {
    switch (command) {
      case Command::train:
        return declare_options(options, training_);
      case Command::eval:
        declare_options(options, eval_.columns);
        declare_options(options, eval_.scoring);
        return declare_views_option(options, predict_.views);
      case Command::predict:
        return declare_options(options, predict_);
      case Command::score:
        declare_label_options(options, eval_.columns);
        declare_class_map_option(options, eval_.columns);
        declare_label_kind_option(options, eval_.columns);
        declare_root_option(options, eval_.columns);
        declare_weight_option(options, eval_.columns);
        return declare_options(options, eval_.scoring);
      case Command::import_weights:
        return declare_options(options, import_);
      case Command::example:
        options
            .add("kind", example_,
                 "lesions: a folder per class; thyroid: a table with serology, in two stages")
            .choices({"lesions", "thyroid"});
    }
  }

  std::vector<TaskDefault> defaults() const override { return settings_defaults(); }

  void imply_options(TrainOptions& train, const OptionSet& options) const override {
    imply_shared_options(training_, train, options);
  }

  std::shared_ptr<Reader> reader(const Job& job) override {
    if (job.command == Command::train) {
      if (is_format_1_run_) {
        keep_format_1_reading(training_);
      }
      start_ = inspect_start(job);
      return training_reader(job, training_, start_);
    }
    if (job.command == Command::score) {
      return std::make_shared<LabelledImageReader>(
          ReaderSettings{.columns = eval_.columns, .holds_nothing_out = true});
    }
    const ModelSpec spec = first_spec(job);
    if (job.command == Command::predict) {
      check_predict_options(job, predict_, spec);
    }
    return model_reader(job.command == Command::eval ? eval_columns(job) : predict_.columns, spec,
                        predict_.features);
  }

  void plan(const Job& job, const Fit& fit, const Plan& plan) override {
    if (is_format_1_run_) {
      keep_format_1_scoring(training_, fit.study);
    }
    plan_training(job, fit, plan, training_, start_);
    hint_ = scratch_hint(fit, start_);
    if (!hint_.empty()) {
      log_info("hint: " + hint_);
    }
  }

  std::unique_ptr<Task> make_task(const Job& job, const Fit& fit,
                                  const TrainSettings& settings) override {
    require_room_before_measuring(job, fit, settings);
    plan_ = plan_fit(job, fit, training_, start_);
    return std::make_unique<ClassifyTask>(fit.study, plan_);
  }

  void load_start(const Job& job, Task& task) override {
    load_starting_weights(job, start_, dynamic_cast<ClassifyTask&>(task).network());
  }

  void load_pretrained(const Job& /*job*/, Task& task) override {
    load_published_weights(dynamic_cast<ClassifyTask&>(task).network());
  }

  void adapt_start(const Job& job, const Fit& fit, Task& task) override {
    if (training_.method == "fine-tune") {
      const LinearFit frozen = probe_.fit(job, fit.study, plan_);
      load_strict(task.network(), probe_.weights_with(frozen.without_first_fold), "the probe");
    }
  }

  void settle_model(const Job& job, const Fit& fit, ModelFile& model) override {
    if (plan_.spec.needs_operating_point && is_first_process()) {
      const WorkingAlone alone;
      settle(job, fit.study, plan_, training_, probe_, model);
      operating_points_[fit.part.empty() ? "model" : fit.part] =
          describe_operating_point(to_model_spec(model.info, model.path));
    }
  }

  void describe_training(Json& result) const override {
    if (!operating_points_.empty()) {
      result["operating_points"] = operating_points_;
    }
    if (!hint_.empty()) {
      result["hint"] = hint_;
    }
  }

  std::string methods_text(const Job& job) const override {
    return describe_methods(job, training_);
  }

  std::unique_ptr<Model> load(const Job& job) override {
    return std::make_unique<ClassifierEnsemble>(
        job.models, RunSettings{.machine = job.machine,
                                .views = predict_.views,
                                .seed = job.seed,
                                .batch_size = job.batch_size.value_or(kPredictionBatch)});
  }

  std::unique_ptr<Scorer> scorer(const Job& job, const Study& study) override {
    const std::optional<ModelSpec> spec =
        job.models.empty() ? std::nullopt : std::optional(scored_spec(job));
    const ScoreRules rules = spec ? spec->rules() : rules_without_model(job, study);
    const nn::Focus focus = spec ? spec->focus : nn::Focus();
    const auto make = [&study, rules, focus]() -> std::unique_ptr<Scorer> {
      if (scheme_of(study).has_numbers()) {
        return std::make_unique<NumberScorer>(study);
      }
      return std::make_unique<ClassScorer>(study, rules, focus);
    };
    return spec && !spec->table.columns.empty() ? std::make_unique<FusionScorer>(study, *spec, make)
                                                : make();
  }

  std::unique_ptr<PredictionWriter> writer(const Job& job, const Study& study, const Model& model,
                                           const Destination& destination) override {
    return prediction_writer(job, study, as_ensemble(model), destination, scored_spec(job).rules(),
                             predict_);
  }

  std::unique_ptr<PredictionFiles> open_predictions(const Job& /*job*/, const Path& path,
                                                    Study& truth) override {
    return open_prediction_table(path, truth, eval_.scoring.positive);
  }

  Json predict(const Job& job, const Prediction& prediction) override {
    return predict_classes(job, prediction, as_ensemble(prediction.model), predict_);
  }

  void illustrate(const Job& job, const Illustration& run, Material& material) override {
    material.sections.push_back(cohort_section(
        job, run.study, job.command == Command::train ? run.study.all() : run.indices));
    if (run.scorer == nullptr) {
      return;
    }
    const auto* fusion = dynamic_cast<const FusionScorer*>(run.scorer);
    const Scorer& scorer = fusion != nullptr ? fusion->both() : *run.scorer;
    if (const auto* numbers = dynamic_cast<const NumberScorer*>(&scorer)) {
      material.sections.push_back(numbers->charts());
      return;
    }
    add_report_sections(
        material, dynamic_cast<const ClassScorer&>(scorer),
        [&](Mistake& mistake, std::int64_t index) {
          const Classifier& model = as_ensemble(run.model_of(index)).members().front();
          const Image image = explained_frame(run.study.image(index), *model.spec);
          const Evidence evidence =
              model.spec->architecture.multi_label ? Evidence::above_average : Evidence::positive;
          mistake.card.title = shown_name(run.study[index]);
          mistake.card.panels =
              heat_panels(image, grad_cam(model, image, run.study[index], mistake.label, evidence),
                          model.spec->classes[mistake.label]);
        });
  }

  ModelFile import_weights(const Job& /*job*/, const ImportRequest& request) override {
    return import_classifier(request, import_);
  }

  void to_onnx(const OnnxRequest& request) override { build_graph(request); }

  Json example(const Path& folder, std::int64_t seed) override {
    return example_ == "thyroid" ? write_thyroid_example(folder, seed)
                                 : write_lesion_example(folder, seed);
  }

  void upgrade_format_1_options() override { is_format_1_run_ = true; }

  std::map<std::string, std::uint64_t> format_1_sources(const Job& /*job*/,
                                                        const Fit& fit) const override {
    return format_1_checksums(fit);
  }

 private:
  /// The first model's, with the rules by which this command scores it.
  ModelSpec scored_spec(const Job& job) const {
    ModelSpec spec = first_spec(job);
    if (job.command == Command::train) {
      spec.scoring = training_.scoring;
    } else if (job.command == Command::eval) {
      if (job.reads_like_its_run) {
        spec.scoring.top_k = training_.scoring.top_k;
      }
      spec.scoring = with_model_defaults(eval_.scoring, *job.options, spec.scoring);
    }
    return spec;
  }

  ScoreRules rules_without_model(const Job& job, const Study& study) const {
    const ScoreOptions& scoring = job.command == Command::train ? training_.scoring : eval_.scoring;
    ScoreRules rules = score_rules(scoring, study.classes, scheme_of(study).multi_label);
    // A file's own thresholds hold, unless the user gives one.
    rules.takes_chosen_thresholds =
        rules.takes_chosen_thresholds || !job.options->given(scoring.threshold);
    return rules;
  }

  /// The statistics of large inputs take minutes, which a batch that cannot fit would waste.
  void require_room_before_measuring(const Job& job, const Fit& fit,
                                     const TrainSettings& settings) const {
    constexpr std::int64_t kLargeSide = 1024;
    if (!takes_steps(settings) || training_.model.normalize != "data" ||
        training_.model.image_size < kLargeSide) {
      return;
    }
    TrainingOptions unmeasured = training_;
    unmeasured.model.normalize = "none";
    // The real network's starting weights come from it.
    at::Generator generator = at::globalContext().defaultGenerator(at::kCPU);
    const at::Tensor state = generator.get_state();
    ClassifyTask trial(fit.study, plan_fit(job, fit, unmeasured, start_));
    require_room_to_train(trial, settings, job.machine);
    generator.set_state(state);
  }

  CatalogOptions eval_columns(const Job& job) const {
    if (!job.reads_like_its_run) {
      return eval_.columns;
    }
    CatalogOptions columns = training_.columns;
    if (job.options->given(eval_.columns.root)) {
      columns.root = eval_.columns.root;
    }
    columns.features_optional = true;
    return columns;
  }

  TrainingOptions training_;
  StartingPoint start_;
  bool is_format_1_run_ = false;
  /// Of the fit under way.
  FitPlan plan_;
  Probe probe_{start_};
  Json operating_points_ = Json::object();
  std::string hint_;
  /// Of `eval` and `score`.
  EvalOptions eval_;
  PredictOptions predict_;
  ImportOptions import_;
  std::string example_ = "lesions";
};

}  // namespace

TaskEntry task_entry() {
  return {
      .name = "classify",
      .summary = "Classes, several labels or a number for an image, with or without table columns",
      .data_help = "a folder per class, or a table (.csv, .xlsx) of images and labels",
      .make_kind = [] { return std::make_unique<ClassifyKind>(); },
      .workloads = workloads(),
      .run_files = {kOutOfFoldName},
      .predictions_name = "predictions.csv"};
}

}  // namespace fovea::classify
