#include "fovea/tasks/diffusion/training.h"

#include <ATen/ATen.h>

#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/files/checksum.h"
#include "fovea/base/log.h"
#include "fovea/data/batch/parallel.h"
#include "fovea/tasks/diffusion/data/training_data.h"
#include "fovea/tasks/diffusion/defaults.h"
#include "fovea/tasks/diffusion/denoising.h"
#include "fovea/tasks/diffusion/scores/report_material.h"
#include "fovea/tasks/diffusion/scores/scoring.h"
#include "fovea/workflow/training_session.h"

namespace fovea::diffusion {
namespace {

TrainingData read_for_training(const DataOptions& data, Options& options, std::int64_t seed) {
  const TrainingFiles files = list_training_files(data);
  settle_reading(options.reading, paths_of(files.files));
  return read_training_data(files, data, options.reading,
                            {data.skip_unreadable, options.condition_transform, options.transform},
                            seed);
}

ValueTransform fit_to_events(const Dataset& events, const std::string& role,
                             const std::string& transform) {
  std::vector<at::Tensor> moments(transform == "none" ? 0 : events.size());
  for_each_index(std::ssize(moments), [&](std::int64_t index) {
    moments[index] = field_moments(transform, events.get({.index = index})[role]);
  });
  return fit_transform(transform, moments);
}

/// The first convolution mixes the condition with a noisy field of unit size. Far from that size,
/// one of the two would drown the other.
bool needs_standardising(const Dataset& events) {
  const ValueTransform fitted = fit_to_events(events, "condition", "standardize");
  for (std::size_t channel = 0; channel < fitted.mean.size(); ++channel) {
    const double size = std::hypot(fitted.mean[channel], fitted.deviation[channel]);
    if (size < 0.1 || size > 10) {
      return true;
    }
  }
  return false;
}

ModelSettings settle_model(Options& options, const OptionSet& given, const EventSet& set,
                           const Dataset& training) {
  settle_schedule(options, given);
  if (options.condition_transform == "auto") {
    const bool standardise = options.transform != "none" && needs_standardising(training);
    options.condition_transform = standardise ? "standardize" : "none";
  }
  ModelSettings settings{
      .layout = options.layout,
      .schedule = options.schedule,
      .objective = parse_objective(options.objective),
      .reading = options.reading,
      .condition_transform = fit_to_events(training, "condition", options.condition_transform),
      .target_transform = fit_to_events(training, "target", options.transform),
      .height = set.shape.height,
      .width = set.shape.width};
  if (!options.grid.empty()) {
    settings.grid = read_grid(options.grid);
    cells_of_target(*settings.grid, set.shape);
  }
  return settings;
}

std::map<std::string, std::uint64_t> event_checksums(const EventSet& set) {
  std::map<std::string, std::uint64_t> checksums;
  for (const Event& event : set.events) {
    std::uint64_t& sum = checksums[event.name_of_file()];
    sum = checksum(
        fmt::format("{} {} {}", event.condition_checksum, event.target_checksum, event.label), sum);
  }
  return checksums;
}

void log_model(const UNet& network, const ModelSettings& settings) {
  std::int64_t parameters = 0;
  for (const at::Tensor& parameter : network.parameters()) {
    parameters += parameter.numel();
  }
  log_info(fmt::format("U-Net of {} parameters, for fields of {} x {}", parameters, settings.height,
                       settings.width));
  for (const auto& [role, transform] : {std::pair{"condition", &settings.condition_transform},
                                        std::pair{"target", &settings.target_transform}}) {
    if (transform->name != "none") {
      log_info(fmt::format("{} of the {}: mean {}, deviation {}", transform->name, role,
                           json_text(transform->mean), json_text(transform->deviation)));
    }
  }
}

}  // namespace

Audit check_data(const DataOptions& data, Options& options) {
  const TrainingData all = read_for_training(data, options, 0);
  return {all.set.size(), all.set.findings};
}

Json train_model(TrainingSession& session, Options& options) {
  if (session.init().pretrained) {
    throw InputError("--pretrained: there are no such weights for diffusion; use --init FILE");
  }
  follow_starting_weights(session, options);
  const TrainingData data = read_for_training(session.data(), options, session.settings().seed);
  session.report(data.set.findings);
  options.reading.label_count = data.set.label_count;

  SampleCache cache(session.machine().cache_mb);
  const auto training =
      std::make_shared<EventDataset>(data.set, data.indices_in(Subset::train), cache);
  const auto validation =
      std::make_shared<EventDataset>(data.set, data.indices_in(Subset::val), cache);
  if (training->size() == 0) {
    throw InputError("{}: no event is left for training", session.data().data.string());
  }
  settle_layout(options, session.options(), data.set);
  suggest_training(session, data.set.shape, training->size());
  const ModelSettings settings = settle_model(options, session.options(), data.set, *training);
  session.begin(data.split_table());

  const auto network = std::make_shared<UNet>(settings.layout);
  log_model(*network, settings);
  if (session.needs_starting_weights()) {
    session.load_init(*network);
  }
  DenoisingTask task(settings, network, noised_dataset(training, settings),
                     validation->size() > 0 ? noised_dataset(validation, settings) : nullptr,
                     event_checksums(data.set));
  const Evaluation evaluation = session.fit(task);
  session.add_to_report([&](Material& material) {
    const TrainSettings& trained = session.settings();
    const std::int64_t fields =
        session.steps_taken() * std::min(trained.batch_size, training->size());
    add_report_material(material, {*network, settings, session.machine(), trained.seed, fields},
                        data, evaluation.rows);
  });
  return session.finish(to_json(evaluation));
}

}  // namespace fovea::diffusion
