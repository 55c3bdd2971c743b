#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/tasks/superres/commands.h"
#include "fovea/tasks/superres/data/patches.h"
#include "fovea/tasks/superres/model/starting_network.h"
#include "fovea/tasks/superres/scores/report_material.h"
#include "fovea/tasks/superres/task.h"

namespace fovea::superres {
namespace {

/// What `--patch` is in units of the LR window: HR pixels at one scale, LR pixels at several.
std::int64_t patch_per_window(const Options& options) {
  return options.scales.size() > 1 ? 1 : options.scales.front();
}

/// The largest LR window that fits the source at every scale.
std::int64_t largest_window(const Source& source, const Options& options) {
  return std::min(source.high.height, source.high.width) / std::ranges::max(options.scales);
}

/// Small patches learn most for the time that they take on a CPU. Nine images in ten must fit.
std::int64_t suggested_window(const TrainingData& data, const Options& options,
                              const Machine& machine) {
  std::vector<std::int64_t> fitting = data.sources_in(Subset::train);
  for (std::int64_t& entry : fitting) {
    entry = largest_window(data.images->sources()[entry], options);
  }
  std::ranges::sort(fitting);
  const std::int64_t wanted = machine.device.is_cpu() ? 24 : 48;
  return fitting.empty() ? wanted
                         : std::clamp<std::int64_t>(fitting[fitting.size() / 10], 1, wanted);
}

std::int64_t settle_window(Options& options, const TrainingData& data, const Machine& machine,
                           const Loss& loss) {
  const std::int64_t patch =
      options.patch.value_or(suggested_window(data, options, machine) * patch_per_window(options));
  options.patch = patch;
  const std::int64_t window = patch / patch_per_window(options);
  const bool has_sobel = std::ranges::count(loss.terms, LossKind::grad_l2, &WeightedLoss::kind) > 0;
  if (window * std::ranges::min(options.scales) < (has_sobel ? 3 : 1)) {
    throw InputError("--patch: {} is too small for {} and the loss {}", patch,
                     scales_text(options.scales), options.loss);
  }
  return window;
}

/// The training sources that hold a patch. Each of the others gets a warning.
std::vector<std::int64_t> sources_with_patches(TrainingData& data, const Options& options,
                                               std::int64_t window) {
  std::vector<std::int64_t> sources;
  for (const std::int64_t index : data.sources_in(Subset::train)) {
    const Source& source = data.images->sources()[index];
    if (largest_window(source, options) >= window) {
      sources.push_back(index);
      continue;
    }
    const std::string file = source.files.high.string();
    data.findings.push_back(
        {FindingKind::bad_label,
         Severity::warning,
         fmt::format("{}: {} x {} is smaller than the patch of {} HR pixels, so it is left out",
                     file, source.high.width, source.high.height,
                     window * std::ranges::max(options.scales)),
         {file}});
  }
  return sources;
}

/// An epoch shows at least as many pixels as its validation, which then takes about a quarter of
/// the time at most.
std::int64_t suggested_epoch_steps(const TrainingData& data, std::int64_t pixels_per_step) {
  double pixels = 0;
  for (const std::int64_t index : data.sources_in(Subset::val)) {
    const ImageFacts& high = data.images->sources()[index].high;
    for (const int scale : data.scoring.scales) {
      pixels += static_cast<double>(high.frames * high.height * high.width) / (scale * scale);
    }
  }
  const double hundreds = std::ceil(pixels / static_cast<double>(pixels_per_step) / 100);
  return 100 * static_cast<std::int64_t>(std::clamp(hundreds, 1.0, 10.0));
}

void suggest_training_settings(TrainingSession& session, const Options& options) {
  TrainSettings& settings = session.settings();
  const OptionSet& set = session.options();
  const bool is_delicate = !session.init().file.empty() || options.width > 128;
  set.suggest(settings.batch_size, 16);
  set.suggest(settings.optimizer.name, "adam");
  set.suggest(settings.optimizer.lr, is_delicate ? 2e-4 : 1e-3);
  set.suggest(settings.schedule.decay_every, 200);
  if (settings.schedule.name.find("step") != std::string::npos) {
    set.suggest(settings.schedule.gamma, 0.5);
  }
  set.suggest(settings.skip_above, 1e6);
  session.suggest_steps(session.machine().device.is_cpu() ? 3000 : 30'000);
}

Objective settle_objective(Options& options, const TrainingData& data, const Loss& loss,
                           std::int64_t window, std::int64_t batch_size) {
  const std::int64_t steps =
      options.steps_per_epoch.value_or(suggested_epoch_steps(data, batch_size * window * window));
  options.steps_per_epoch = steps;
  constexpr std::int64_t kMaxEpochPatches = 100'000'000;
  if (steps * batch_size > kMaxEpochPatches) {
    throw InputError("--steps-per-epoch {} times --batch-size {} is more than {} patches", steps,
                     batch_size, kMaxEpochPatches);
  }
  const std::map<std::string, BranchTarget> targets = {{"residual", BranchTarget::residual},
                                                       {"bilateral", BranchTarget::bilateral},
                                                       {"sum", BranchTarget::sum}};
  return {.loss = loss,
          .target = targets.at(options.branch_target),
          .batch_size = batch_size,
          .steps_per_epoch = steps};
}

Loss loss_of_options(const Options& options) {
  return {.terms = parse_losses(options.loss),
          .divisor = options.normalize_loss ? options.network_range.value_or(255) : 1,
          .on_grey = options.grey_loss};
}

/// Records what the images decided.
void settle_image_options(Options& options, const OptionSet& set, const TrainingData& data) {
  options.channels = static_cast<int>(data.scoring.channels);
  set.suggest(options.range, fmt::format("{}", data.images->ranges().deepest().peak));
  set.suggest(options.psnr, convention_name(data.scoring.convention));
}

void save_validation_pictures(const Options& options, const Path& folder,
                              const std::shared_ptr<Network>& network,
                              const Validation& validation) {
  if (options.gallery.kinds.empty()) {
    return;
  }
  if (validation.frames.empty()) {
    log_warning("--save writes nothing, as there are no validation images");
    return;
  }
  Gallery gallery(folder, options.gallery);
  score_frames({.models = {{.network = network}}, .machine = validation.machine},
               *validation.images, validation.frames, validation.scoring, gallery);
}

}  // namespace

Json run_training(Options& options, TrainingSession& session) {
  const Machine& machine = session.machine();
  const std::int64_t seed = session.settings().seed;
  const std::optional<StartingWeights> start = read_starting_weights(session);
  settle_network_options(options, session, start);
  suggest_training_settings(session, options);
  const Loss loss = loss_of_options(options);
  const double noise = parse_noise(options.noise);

  TrainingData data = read_training_data(
      options, session.data(),
      reading_of(options, session.data(), machine.cache_mb, start ? start->range : std::nullopt),
      seed);
  settle_image_options(options, session.options(), data);
  const std::int64_t window = settle_window(options, data, machine, loss);
  const std::vector<std::int64_t> sources = sources_with_patches(data, options, window);
  session.report(data.findings);
  if (data.sources_in(Subset::val).empty() && session.data().val_fraction > 0) {
    log_warning(
        "no file is left for validation, so the last step's model is kept; --val names some");
  }
  if (sources.empty()) {
    throw InputError("{}: no training image holds a patch of {} HR pixels; lower --patch",
                     session.data().data.string(), window * std::ranges::max(options.scales));
  }

  const std::shared_ptr<Network> network = make_starting_network(options, data, start, seed);
  const auto patches =
      std::make_shared<PatchDataset>(data.images, data.images->frames_of(sources),
                                     PatchSettings{.scales = options.scales,
                                                   .window = window,
                                                   .channels = data.scoring.channels,
                                                   .network_range = network->range(),
                                                   .augment = options.augment != "none",
                                                   .noise = noise,
                                                   .by_gradient = options.sampling == "gradient"});
  const Validation validation{.images = data.images,
                              .frames = data.images->frames_of(data.sources_in(Subset::val)),
                              .scoring = data.scoring,
                              .machine = machine};
  SuperresTask task(network, patches,
                    settle_objective(options, data, loss, window, session.settings().batch_size),
                    validation);

  session.begin(data.split_table());
  log_info(describe(network->architecture()));
  log_info(describe(data.scoring, data.images->ranges()));
  if ((session.init().partial || session.init().carry_on) && session.needs_starting_weights()) {
    session.load_init(*network);
  }
  const Evaluation evaluation = session.fit(task);
  save_validation_pictures(options, session.folder(), network, validation);
  session.add_to_report([&](Material& material) {
    Validation shown = validation;
    shown.frames = shown.frames.empty() ? data.images->frames_of(sources) : shown.frames;
    add_report_material(material, network, shown, evaluation.rows, seed);
  });
  return session.finish(with_convention(to_json(evaluation), data.scoring, data.images->ranges()));
}

}  // namespace fovea::superres
