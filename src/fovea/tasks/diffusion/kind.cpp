#include "fovea/tasks/diffusion/kind.h"

#include "fovea/base/log/log.h"
#include "fovea/tasks/diffusion/data/event_reader.h"
#include "fovea/tasks/diffusion/data/field_audit.h"
#include "fovea/tasks/diffusion/defaults.h"
#include "fovea/tasks/diffusion/denoising.h"
#include "fovea/tasks/diffusion/example.h"
#include "fovea/tasks/diffusion/model/importing.h"
#include "fovea/tasks/diffusion/onnx_graph.h"
#include "fovea/tasks/diffusion/sampling/prediction.h"
#include "fovea/tasks/diffusion/scores/field_scorer.h"
#include "fovea/tasks/diffusion/scores/report_material.h"
#include "fovea/tasks/diffusion/scores/stored_samples.h"
#include "fovea/tasks/diffusion/upgrade.h"
#include "fovea/tasks/diffusion/workload.h"

namespace fovea::diffusion {
namespace {

void log_model(const UNet& network, const ModelSpec& spec) {
  std::int64_t parameters = 0;
  for (const at::Tensor& parameter : network.parameters()) {
    parameters += parameter.numel();
  }
  log_info(fmt::format("U-Net of {} parameters, for fields of {} x {}", parameters, spec.height,
                       spec.width));
  for (const auto& [role, transform] : {std::pair{"condition", &spec.condition_transform},
                                        std::pair{"target", &spec.target_transform}}) {
    if (transform->name != "none") {
      log_info(fmt::format("{} of the {}: mean {}, standard deviation {}", transform->name, role,
                           json_text(transform->mean), json_text(transform->standard_deviation)));
    }
  }
}

class DiffusionKind : public TaskKind {
 public:
  void declare(Command command, OptionSet& options) override {
    declare_task_options(command, options, options_);
  }
  std::vector<TaskDefault> defaults() const override { return shared_defaults(); }

  std::shared_ptr<Reader> reader(const Job& job) override {
    require_valid_axes(options_.reading);
    if (job.command == Command::score) {
      const StoredSamples& stored = stored_.emplace(job.predictions, options_.reading.sample_axis);
      return std::make_shared<EventReader>(stored.reading_for(options_.reading),
                                           EventRules{EventUse::truth});
    }
    if (job.command == Command::train) {
      follow_starting_weights(job, options_);
      Reading reading = options_.reading;
      inherit_reading(reading, {.crop = "none"});
      return std::make_shared<EventReader>(
          reading, EventRules{EventUse::training, options_.condition_transform == "log1p",
                              options_.transform == "log1p"});
    }
    const bool with_target = job.command != Command::predict;
    const ModelSpec spec = to_model_spec(job.models.at(0));
    settle_sampler(options_.sampling.sampler, spec.schedule, *job.options);
    return std::make_shared<EventReader>(
        reading_for(job.models, options_.reading, with_target),
        EventRules{with_target ? EventUse::evaluation : EventUse::prediction,
                   spec.condition_transform.takes_log1p(), spec.target_transform.takes_log1p()});
  }

  void plan(const Job& job, const Fit& fit, const Plan& plan) override {
    options_.reading = fit.study.reader<EventReader>().reading();
    settle_options(options_, fit, plan, job.machine);
    append(plan.findings, held_out_unit_findings(fit.study, fit.training));
  }

  std::unique_ptr<Task> make_task(const Job& /*job*/, const Fit& fit,
                                  const TrainSettings& /*settings*/) override {
    const ModelSpec spec = fit_model_spec(options_, fit);
    const auto network = std::make_shared<UNet>(spec.sizes);
    log_model(*network, spec);
    const auto noised = [&](const Indices& indices) {
      return indices.empty() ? nullptr : noised_dataset(event_dataset(fit.study, indices), spec);
    };
    return std::make_unique<DenoisingTask>(spec, network, noised(fit.training),
                                           noised(fit.validation));
  }

  std::unique_ptr<Model> load(const Job& job) override {
    return std::make_unique<Emulator>(job, options_.sampling);
  }

  std::unique_ptr<Scorer> scorer(const Job& job, const Study& study) override {
    return std::make_unique<FieldScorer>(study, with_cuts(grid_for(job)),
                                         job.command != Command::train);
  }

  std::unique_ptr<PredictionWriter> writer(const Job& job, const Study& study, const Model& model,
                                           const Destination& destination) override {
    if (destination.purpose != Purpose::out_of_fold && !destination.has_truth) {
      return nullptr;
    }
    return scored_samples_writer(job, study, dynamic_cast<const Emulator&>(model), destination);
  }

  std::unique_ptr<PredictionFiles> open_predictions(const Job& /*job*/, const Path& /*path*/,
                                                    Study& truth) override {
    return stored_.value().beside(truth);
  }

  Json predict(const Job& job, const Prediction& prediction) override {
    return write_samples(job, prediction, options_);
  }

  void illustrate(const Job& job, const Illustration& run, Material& material) override {
    add_report_material(material, run, job.seed);
  }

  ModelFile import_weights(const Job& job, const ImportRequest& request) override {
    return import_model(request, options_, *job.options);
  }

  void to_onnx(const OnnxRequest& request) override { build_graph(request); }

  Json example(const Path& folder, std::int64_t seed) override {
    return write_example(folder, options_.example_side, options_.example_conditions, seed);
  }

  void upgrade_format_1_options() override { options_.reading.as_stored = true; }

  std::map<std::string, std::uint64_t> format_1_sources(const Job& /*job*/,
                                                        const Fit& fit) const override {
    return format_1_file_checksums(fit.study);
  }

 private:
  std::optional<Grid> grid_for(const Job& job) const {
    // A run's own grid file may be gone, and its model has the grid.
    const bool is_the_runs = job.reads_like_its_run && !job.options->given(options_.grid);
    if (!options_.grid.empty() && !is_the_runs) {
      return read_grid(options_.grid);
    }
    if (stored_) {
      return stored_->grid();
    }
    return job.models.empty() ? std::nullopt : to_model_spec(job.models[0]).grid;
  }

  std::optional<Grid> with_cuts(std::optional<Grid> grid) const {
    if (!options_.pt_range.empty()) {
      if (!grid) {
        throw InputError("--pt-range: without --grid, the cells have no pT");
      }
      grid->pt_range = options_.pt_range;
      require_valid(*grid);
    }
    return grid;
  }

  Options options_;
  std::optional<StoredSamples> stored_;
};

}  // namespace

TaskEntry task_entry() {
  return {.name = "diffusion",
          .summary = "Emulates a simulation: draws 2-D fields, given a condition field and a label",
          .data_help =
              "a folder of HDF5, netCDF-4, MATLAB 7.3, NumPy or PyTorch events, or one file with a "
              "sample axis",
          .make_kind = [] { return std::make_unique<DiffusionKind>(); },
          .workloads = {unet_workload()},
          .run_files = {kOutOfFoldFile},
          .predictions_name = "predictions.h5",
          .resumes_predictions = true};
}

}  // namespace fovea::diffusion
