#include "fovea/tasks/denoise/kind.h"

#include <algorithm>

#include "fovea/tasks/denoise/blind_spots.h"
#include "fovea/tasks/denoise/example.h"
#include "fovea/tasks/denoise/onnx_graph.h"
#include "fovea/tasks/denoise/results.h"
#include "fovea/tasks/denoise/scorer.h"
#include "fovea/tasks/denoise/task.h"
#include "fovea/workflow/predict/image_folder.h"

namespace fovea::denoise {
namespace {

constexpr std::int64_t kUsualSteps = 4000;

class DenoiseKind : public TaskKind {
 public:
  void declare(Command command, OptionSet& set) override {
    declare_options(command, set, options_);
  }

  std::vector<TaskDefault> defaults() const override {
    return {{"precision", "auto"},
            {"lr", "0.002"},
            {"clip-norm", "1"},
            {"batch-size", "", "8, or 4 in 3-D"},
            {"steps", "", std::to_string(kUsualSteps)},
            {"epochs", "", "as many as --steps makes"}};
  }

  std::shared_ptr<Reader> reader(const Job& job) override {
    return std::make_shared<NoisyReader>(options_, job.command);
  }

  void plan(const Job& job, const Fit& fit, const Plan& plan) override {
    const Study& study = fit.study;
    const OptionSet& set = plan.options;
    set.suggest(options_.blind, !has_clean_images(study));
    if (!options_.blind && !has_clean_images(study)) {
      throw InputError("--no-blind: without --clean, the network would learn to change nothing");
    }
    suggest_network(job, study, set);
    const bool is_3d = options_.dimensions == 3;
    append(plan.findings, is_3d ? flat_image_findings(study, study.all()) : Findings());
    append(plan.findings, options_.blind ? correlation_findings(study, fit.training) : Findings());
    std::int64_t longest = 4;
    for (const ImageFacts& facts : study.facts(fit.training)) {
      longest = std::max({longest, facts.height, facts.width});
    }
    set.suggest(options_.patch, std::min<std::int64_t>(is_3d ? 32 : 64, longest));
    set.suggest(plan.settings.batch_size, is_3d ? 4 : 8);
    plan.suggest_steps(kUsualSteps);
  }

  std::unique_ptr<Task> make_task(const Job& job, const Fit& fit,
                                  const TrainSettings& settings) override {
    return std::make_unique<DenoiseTask>(options_, fit, job.machine.cache_mb, settings.batch_size);
  }

  void describe_training(Json& result) const override { result["blind"] = options_.blind; }

  std::unique_ptr<Model> load(const Job& job) override {
    return std::make_unique<Denoiser>(Denoiser(job).with_views(options_.views));
  }

  std::unique_ptr<Scorer> scorer(const Job& job, const Study& study) override {
    return std::make_unique<NoiseScorer>(
        study, options_.range, job.models.empty() ? 2 : architecture_of(job.models.front()).axes);
  }

  std::unique_ptr<PredictionWriter> writer(const Job& /*job*/, const Study& study,
                                           const Model& /*model*/,
                                           const Destination& destination) override {
    return image_writer(study, destination);
  }

  std::unique_ptr<PredictionFiles> open_predictions(const Job& /*job*/, const Path& path,
                                                    Study& truth) override {
    return open_images(path, truth);
  }

  void illustrate(const Job& /*job*/, const Illustration& run, Material& material) override {
    add_report_section(run, material);
  }

  void to_onnx(const OnnxRequest& request) override { build_graph(request); }

  Json example(const Path& folder, std::int64_t seed) override {
    return write_example(folder, options_.dimensions, seed);
  }

 private:
  void suggest_network(const Job& job, const Study& study, const OptionSet& set) {
    if (job.start && job.start->info.task == kTaskName) {
      const Architecture start = architecture_of(*job.start);
      set.suggest(options_.dimensions, start.axes);
      set.suggest(options_.width, start.width);
      set.suggest(options_.levels, start.levels);
      return;
    }
    set.suggest(options_.dimensions,
                std::ranges::all_of(study.facts(study.all()), is_deep_volume) ? 3 : 2);
    set.suggest(options_.width, options_.dimensions == 3 ? 16 : Options().width);
  }

  Options options_;
};

}  // namespace

TaskEntry task_entry() {
  return {.name = kTaskName,
          .summary = "Removes noise from images and volumes, with or without clean ones",
          .data_help = "A folder of noisy images, or one with noisy/ and clean/",
          .make_kind = [] { return std::make_unique<DenoiseKind>(); },
          .run_files = image_run_files()};
}

}  // namespace fovea::denoise
