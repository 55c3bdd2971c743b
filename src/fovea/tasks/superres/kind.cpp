#include "fovea/tasks/superres/kind.h"

#include <ATen/ATen.h>

#include <cmath>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/tasks/superres/data/reader.h"
#include "fovea/tasks/superres/example.h"
#include "fovea/tasks/superres/model/enlarging.h"
#include "fovea/tasks/superres/model/starting_network.h"
#include "fovea/tasks/superres/onnx_graph.h"
#include "fovea/tasks/superres/plan.h"
#include "fovea/tasks/superres/predictions/prediction_folder.h"
#include "fovea/tasks/superres/predictions/writers.h"
#include "fovea/tasks/superres/scores/quality_scorer.h"
#include "fovea/tasks/superres/scores/report_material.h"
#include "fovea/tasks/superres/task.h"
#include "fovea/tasks/superres/upgrade.h"
#include "fovea/train/run/weights.h"

namespace fovea::superres {
namespace {

constexpr std::int64_t kEdsrWorkloadBatch = 16;

std::unique_ptr<Task> make_edsr_workload() {
  const auto patches = [](std::int64_t side) {
    return at::rand({kEdsrWorkloadBatch, 3, side, side}) * 255;
  };
  return std::make_unique<SuperresTask>(
      std::make_shared<Network>(named_architecture("edsr-baseline"), 255, div2k_mean()),
      table_dataset({{"low", patches(48)}, {"high", patches(96)}}),
      PatchObjective{.batch_size = kEdsrWorkloadBatch, .steps_per_epoch = 1});
}

/// Weights do not say what they were trained on, so the range decides which files it holds for.
DataRange imported_range(const Options& options) {
  const double peak = parse_range(options.range).value_or(255);
  if (peak == 255) {
    return {};
  }
  const bool is_16_bit = peak > 255 && peak <= 65535 && peak == std::floor(peak);
  return {.type = is_16_bit ? at::kUInt16 : at::kFloat, .peak = peak};
}

ModelFile import_model(const Options& options, const ImportRequest& request) {
  const std::string source = request.source.string();
  Architecture architecture = architecture_of_weights(request.weights, source);
  if (!request.model.empty()) {
    const Architecture named = named_architecture(request.model);
    architecture.name = named.name;
    architecture.blocks = named.blocks;
    architecture.width = named.width;
    architecture.residual_scale = named.residual_scale;
    architecture.groups = named.groups;
    architecture.layers = named.layers;
  }
  const ModelSpec spec{.architecture = with_options(architecture, options),
                       .range = imported_range(options),
                       .network_range = options.network_range.value_or(255)};
  const std::shared_ptr<Network> network = load_network(spec, request.weights, source);
  log_info(fmt::format(
      "{}; weight files record neither --residual-scale, taken as {}, nor --network-range, taken "
      "as {}",
      describe(spec.architecture), spec.architecture.residual_scale, spec.network_range));
  return {.info = to_model_info(spec), .weights = copy_to_cpu(state_of(*network))};
}

class SuperresKind : public TaskKind {
 public:
  void declare(Command command, OptionSet& set) override {
    declare_options(command, set, options_);
  }

  std::vector<TaskDefault> defaults() const override { return training_defaults(); }

  std::shared_ptr<Reader> reader(const Job& job) override {
    if (std::set(options_.scales.begin(), options_.scales.end()).size() != options_.scales.size()) {
      throw InputError("--scale: expected each scale once, but found {}",
                       scales_text(options_.scales));
    }
    if (job.command == Command::train) {
      options_.scales = scales_to_train(options_, job);
    } else if (job.command == Command::score) {
      settle_from_predictions(job);
    } else {
      if (job.command == Command::eval) {
        require_free_review_folder(options_, *job.options);
      }
      if (job.reads_like_its_run) {
        // The model knows for which pixel type the run's range holds, and a subset may lack it.
        job.options->suggest(options_.range, "auto");
      }
      inference_ = with_options(inference_of(job), options_);
      settle_scales(options_, *inference_, job.command);
      model_range_ = inference_->members.front().range;
    }
    return std::make_shared<PairReader>(options_, job);
  }

  void plan(const Job& job, const Fit& fit, const Plan& plan) override {
    plan_training(options_, job, fit, plan);
  }

  std::unique_ptr<Task> make_task(const Job& job, const Fit& fit,
                                  const TrainSettings& settings) override {
    return make_training_task(options_, job, fit, settings);
  }

  void load_start(const Job& job, Task& task) override {
    if (job.start && !job.init.partial) {
      warm_start(dynamic_cast<Network&>(task.network()), job.start->weights,
                 job.init.file.string());
    } else {
      TaskKind::load_start(job, task);
    }
  }

  std::unique_ptr<Model> load(const Job& job) override {
    // A comparison asks for each fold of the ensemble in turn.
    const bool is_loaded = inference_ && (job.models.size() > 1 || inference_->members.size() <= 1);
    return std::make_unique<EnlargingModel>(
        is_loaded ? *inference_ : with_options(inference_of(job), options_), options_, job);
  }

  std::int64_t sample_count(const Study& study, const Indices& indices) const override {
    return std::ssize(frames_of(study, indices));
  }

  std::unique_ptr<Scorer> scorer(const Job& job, const Study& study) override {
    Json keys = Json::object();
    if (job.command == Command::eval) {
      keys["self_ensemble"] = options_.inference.self_ensemble;
    }
    return std::make_unique<QualityScorer>(scoring_of(study), keys);
  }

  std::unique_ptr<PredictionWriter> writer(const Job& /*job*/, const Study& study,
                                           const Model& /*model*/,
                                           const Destination& destination) override {
    return destination.purpose == Purpose::prediction
               ? enlargement_writer(pairs_of(study, options_, model_range_), options_, destination)
               : review_writer(scoring_of(study), options_, destination);
  }

  std::unique_ptr<PredictionFiles> open_predictions(const Job& /*job*/, const Path& path,
                                                    Study& truth) override {
    append(truth.findings, pairs_of(truth, options_, model_range_).ranges().findings());
    return open_prediction_folder(path, truth, options_.scales.front());
  }

  void illustrate(const Job& /*job*/, const Illustration& run, Material& material) override {
    material.sections.push_back(enlargement_section(run, options_.scales));
  }

  ModelFile import_weights(const Job& /*job*/, const ImportRequest& request) override {
    return import_model(options_, request);
  }

  void to_onnx(const OnnxRequest& request) override { build_graph(request); }

  Json example(const Path& folder, std::int64_t seed) override {
    return write_example(folder, seed);
  }

  void upgrade_format_1_options() override { superres::upgrade_format_1_options(options_); }

  std::map<std::string, std::uint64_t> format_1_sources(const Job& /*job*/,
                                                        const Fit& fit) const override {
    return superres::format_1_sources(fit.study, options_);
  }

 private:
  /// Options that are not given follow the folder's note, and the scale else the files' names.
  void settle_from_predictions(const Job& job) {
    if (options_.scales.size() > 1) {
      throw InputError("--scale: score takes one scale, not {}", scales_text(options_.scales));
    }
    std::optional<int> scale;
    if (const std::optional<FolderNote> note = read_note(job.predictions)) {
      scale = note->scale;
      model_range_ = note->range;
      job.options->suggest(options_.scored_noise, fmt::format("{}", note->noise));
    } else if (options_.scales.empty()) {
      const Path& truth = job.data.data;
      const Path folder =
          std::filesystem::is_regular_file(truth) ? truth.parent_path() / "." : truth;
      scale = scale_of_names(job.predictions, list_pairs(folder, {}, {}).cases);
    }
    if (scale && options_.scales.empty()) {
      options_.scales = {*scale};
    }
  }

  PageScoring scoring_of(const Study& study) const {
    return {pairs_of(study, options_, model_range_), options_.scales,
            study.reader<PairReader>().convention(), options_.channels};
  }

  Options options_;
  /// The MODEL of `eval` and `predict`.
  std::optional<Inference> inference_;
  std::optional<DataRange> model_range_;
};

}  // namespace

TaskEntry task_entry() {
  return {.name = kTaskName,
          .summary = "Enlarges images with EDSR, MDSR, RCAN, RDN and IRL branches",
          .data_help = "A folder of high-resolution images, or the DIV2K or benchmark layout",
          .make_kind = [] { return std::make_unique<SuperresKind>(); },
          .workloads = {{.name = "edsr",
                         .batch_size = kEdsrWorkloadBatch,
                         .make_task = make_edsr_workload}},
          .builtin_models = {kBicubicName},
          .run_files = {"results/*_x*_SR.*", "results/*_x*_LR.*", "results/*_x*_HR.*",
                        "residuals/*_x*.png", "residuals/*_x*.tif", "residuals/ranges.csv",
                        "branches/*_x*_branch*.*", "branches/ranges.csv", "oof/*.png", "oof/*.tif",
                        "oof/*.tiff", std::string("oof/") + kNoteFile}};
}

}  // namespace fovea::superres
