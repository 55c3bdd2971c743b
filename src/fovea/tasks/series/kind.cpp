#include "fovea/tasks/series/kind.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/data/study/listing/case_tables.h"
#include "fovea/tasks/classify/scores/class_scorer.h"
#include "fovea/tasks/classify/scores/prediction_reader.h"
#include "fovea/tasks/classify/scores/prediction_writer.h"
#include "fovea/tasks/classify/upgrade.h"
#include "fovea/tasks/series/ensemble.h"
#include "fovea/tasks/series/example/example.h"
#include "fovea/tasks/series/import.h"
#include "fovea/tasks/series/reader.h"
#include "fovea/tasks/series/report_material.h"
#include "fovea/tasks/series/scans.h"
#include "fovea/tasks/series/slice_stage.h"
#include "fovea/tasks/series/task.h"
#include "fovea/tasks/series/upgrade.h"

namespace fovea::series {
namespace {

constexpr std::int64_t kSeriesEpochs = 24;
/// Where the features are made on the way.
constexpr std::int64_t kUsualViews = 4;

// Each field is explained by its option's help.

struct LabelOptions {
  Path table;
  classify::CatalogOptions columns{.holds_flags = true};
  classify::ScoreOptions scoring;
};

struct NetworkOptions {
  std::string model = kNetworkName;
  std::string augment = "light";
  std::optional<std::int64_t> views;
};

void declare_labels(OptionSet& options, LabelOptions& labels) {
  options.heading("Labels");
  options.add("labels", labels.table, "The table of each slice's labels, long or wide")
      .placeholder("TABLE")
      .common();
  classify::declare_label_options(options, labels.columns);
  declare_root_option(options, labels.columns);
  declare_weight_option(options, labels.columns);
}

void declare_network(OptionSet& options, NetworkOptions& network) {
  options.heading("Network");
  options.add("model", network.model, "The network that reads along a series")
      .choices({kNetworkName});
  options
      .add("augment", network.augment,
           "light and reference leave out one stored view of each slice, at random; none does not")
      .choices({"none", "light", "reference"});
  options.add("views", network.views, "How many of a slice's stored views a training step sees")
      .range(1, 64)
      .default_is("as --augment says");
}

class SeriesKind : public TaskKind {
 public:
  void declare(Command command, OptionSet& options) override {
    switch (command) {
      case Command::train:
        declare_labels(options, training_);
        declare_options(options, stage_);
        declare_network(options, network_);
        return declare_options(options, training_.scoring);
      case Command::eval:
        declare_labels(options, given_);
        declare_views_option(options, views_);
        return declare_options(options, given_.scoring);
      case Command::predict:
        declare_views_option(options, views_);
        declare_root_option(options, given_.columns);
        options.add("image-column", given_.columns.image_column, "A table's column of image files")
            .placeholder("COLUMN")
            .default_is("found by its header");
        return classify::declare_format_option(options, format_);
      case Command::score:
        declare_label_options(options, given_.columns);
        declare_root_option(options, given_.columns);
        declare_weight_option(options, given_.columns);
        return declare_options(options, given_.scoring);
      case Command::import_weights:
        return declare_options(options, import_);
      case Command::example:
        options.add("patients", patients_, "How many heads to draw for training").range(2, 10'000);
    }
  }

  std::vector<TaskDefault> defaults() const override {
    return {{"epochs", std::to_string(kSeriesEpochs), ""},
            {"batch-size", "", "a tenth of the training series, from 4 to 16"}};
  }

  std::vector<std::string> earlier_stage(TrainOptions& train, const OptionSet& options) override {
    if (has_table_suffix(train.data.data) && !training_.table.empty()) {
      throw InputError("--labels: DATA is a table, which has the labels itself");
    }
    return slice_stage_words(stage_, train, options);
  }
  Path run_with_split() const override { return stage_.run; }

  std::shared_ptr<Reader> reader(const Job& job) override {
    if (job.command == Command::score) {
      return std::make_shared<classify::LabelledImageReader>(
          classify::ReaderSettings{.columns = given_.columns, .holds_nothing_out = true});
    }
    if (job.command != Command::train) {
      return model_reader(job);
    }
    if (job.init.pretrained) {
      throw InputError(
          "--pretrained is for the slice model; a series model has no ImageNet weights");
    }
    return std::make_shared<SliceReader>(
        classify::ReaderSettings{.columns = training_.columns, .multi_label = true},
        SliceSources{.labels = training_.table,
                     .validation = job.data.val,
                     .needs_features = stage_.run.empty()});
  }

  void plan(const Job& /*job*/, const Fit& fit, const Plan& plan) override {
    const Study& study = fit.study;
    if (is_format_1_run_) {
      classify::keep_format_1_weights(training_.scoring, study.classes);
    }
    name_positive_class(training_.scoring, study.classes, true);
    const std::int64_t stored =
        stage_.run.empty() ? study.reader<SliceReader>().first_file()->views() : kUsualViews;
    const std::int64_t views = network_.views.value_or(
        network_.augment == "none" ? stored : std::max<std::int64_t>(stored - 1, 1));
    if (views > stored) {
      throw InputError("--views: found {}, but the features have {}; write them with more --views",
                       views, stored);
    }
    network_.views = views;
    append(plan.findings, order_findings(study, study.all()));
    plan.suggest_epochs(kSeriesEpochs);
    // Few series still make some ten steps an epoch.
    plan.options.suggest(
        plan.settings.batch_size,
        std::clamp<std::int64_t>(std::ssize(series_of(study, fit.training)) / 10, 4, 16));
  }

  std::unique_ptr<Task> make_task(const Job& job, const Fit& fit,
                                  const TrainSettings& /*settings*/) override {
    const auto& slices = fit.study.reader<SliceReader>();
    const classify::FeatureFile* file = slices.first_file();
    ModelSpec spec{
        .classes = fit.study.classes,
        .views = file != nullptr ? file->views() : kUsualViews,
        .view_seed = file != nullptr ? file->seed() : job.seed,
        .columns = slices.scheme().columns,
        .scoring = training_.scoring,
        .slice_model = file != nullptr ? slices.slice_model() : read_model(stage_.run / fit.part)};
    spec.features = slice_feature_count(spec.slice_model);
    if (file != nullptr) {
      return std::make_unique<SeriesTask>(spec, fit, std::make_shared<SliceFeatures>(fit.study),
                                          network_.views.value());
    }
    Indices used = fit.training;
    used.insert(used.end(), fit.validation.begin(), fit.validation.end());
    const auto features = std::make_shared<SliceFeatures>(
        fit.study, series_of(fit.study, used),
        classify::load_classifier(spec.slice_model, job.machine.device),
        classify::RunSettings{.machine = job.machine, .views = kUsualViews, .seed = job.seed});
    return std::make_unique<SeriesTask>(spec, fit, features, network_.views.value());
  }

  /// The slice model always comes with the features, so one in the starting weights is passed over.
  void load_start(const Job& job, Task& task) override {
    load_weights(job, task.network(), without_slice_tensors(job.start.value().weights));
  }

  std::unique_ptr<Model> load(const Job& job) override {
    return std::make_unique<SeriesEnsemble>(
        job.models,
        EnsembleSettings{.machine = job.machine,
                         .batch_size = job.batch_size.value_or(classify::kPredictionBatch),
                         .views = views_,
                         .view_seed = job.options->given_by_name("seed") ? std::optional(job.seed)
                                                                         : std::nullopt});
  }

  std::unique_ptr<Scorer> scorer(const Job& job, const Study& study) override {
    if (job.command == Command::score) {
      return std::make_unique<classify::ClassScorer>(
          study,
          score_rules(given_.scoring, study.classes, classify::scheme_of(study).multi_label));
    }
    const classify::ScoreOptions scoring =
        job.command == Command::train
            ? training_.scoring
            : with_model_defaults(given_.scoring, *job.options,
                                  to_model_spec(job.models.front()).scoring);
    if (!classify::ThresholdRule(scoring.threshold).aim.empty()) {
      throw InputError(
          "--threshold: a series model takes a probability; only `train classify` chooses one");
    }
    return std::make_unique<SliceScorer>(study, score_rules(scoring, study.classes, true));
  }

  std::unique_ptr<PredictionWriter> writer(const Job& /*job*/, const Study& study,
                                           const Model& model,
                                           const Destination& destination) override {
    return tables_writer(study, destination,
                         dynamic_cast<const SeriesEnsemble&>(model).first().spec.rules(), format_);
  }

  std::unique_ptr<PredictionFiles> open_predictions(const Job& /*job*/, const Path& path,
                                                    Study& truth) override {
    return classify::open_prediction_table(path, truth, given_.scoring.positive);
  }

  Json predict(const Job& job, const Prediction& prediction) override {
    Json result = TaskKind::predict(job, prediction);
    result["series"] = series_of(prediction.study, prediction.study.all()).size();
    return result;
  }

  void illustrate(const Job& job, const Illustration& run, Material& material) override {
    if (run.scorer != nullptr) {
      add_report_material(material, run, job.machine);
    }
  }

  ModelFile import_weights(const Job& /*job*/, const ImportRequest& request) override {
    return import_series(request, import_);
  }

  Json example(const Path& folder, std::int64_t seed) override {
    return write_head_ct_example(folder, patients_, seed);
  }

  void upgrade_format_1_options() override { is_format_1_run_ = true; }

  std::map<std::string, std::uint64_t> format_1_sources(const Job& /*job*/,
                                                        const Fit& fit) const override {
    return format_1_checksums(fit.study);
  }

 private:
  std::shared_ptr<Reader> model_reader(const Job& job) const {
    const ModelSpec spec = to_model_spec(job.models.front());
    LabelOptions labels = job.reads_like_its_run && given_.table.empty() ? training_ : given_;
    if (!labels.columns.classes.empty() && labels.columns.classes != spec.classes) {
      throw InputError("--classes: the model's labels are {}", join_first(spec.classes, 20));
    }
    labels.columns.classes = spec.classes;
    return std::make_shared<SliceReader>(
        classify::ReaderSettings{
            .columns = labels.columns, .remembered = spec.columns, .multi_label = true},
        SliceSources{.labels = labels.table, .validation = job.data.val});
  }

  LabelOptions training_;
  SliceStage stage_;
  NetworkOptions network_;
  bool is_format_1_run_ = false;
  /// Of the other commands.
  LabelOptions given_;
  std::optional<std::int64_t> views_;
  std::string format_ = "wide";
  ImportOptions import_;
  std::int64_t patients_ = 60;
};

}  // namespace

TaskEntry task_entry() {
  return {.name = kTaskName,
          .summary = "Labels for each slice of a CT series, from the slice and its neighbours",
          .data_help =
              "a table of labelled slices; or the HDF5 file that `fovea predict --features` wrote, "
              "with --labels TABLE",
          .make_kind = [] { return std::make_unique<SeriesKind>(); },
          .run_files = {classify::kOutOfFoldName, kOutOfFoldScans},
          .predictions_name = "predictions.csv"};
}

}  // namespace fovea::series
