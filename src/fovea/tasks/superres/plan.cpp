#include "fovea/tasks/superres/plan.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "fovea/base/error.h"
#include "fovea/tasks/superres/data/patches.h"
#include "fovea/tasks/superres/data/reader.h"
#include "fovea/tasks/superres/model/starting_network.h"
#include "fovea/tasks/superres/task.h"

namespace fovea::superres {
namespace {

constexpr std::int64_t kStepsOnCpu = 3000;
constexpr std::int64_t kStepsOnGpu = 30'000;
constexpr double kRate = 1e-3;
/// For trained weights, and for very deep networks, and for those wider than kWidestRobustNetwork.
constexpr double kGentleRate = 2e-4;
constexpr int kWidestRobustNetwork = 128;
constexpr double kStepDecay = 0.5;

/// What `--patch` is in units of the LR window: HR pixels at one scale, LR pixels at several.
std::int64_t patch_per_window(const Options& options) {
  return options.scales.size() > 1 ? 1 : options.scales.front();
}

std::int64_t window_side(const Options& options) {
  return options.patch.value_or(0) / patch_per_window(options);
}

/// The largest LR window that fits the case at every scale.
std::int64_t largest_window(const Case& listed, const Options& options) {
  return std::min(listed.facts().height, listed.facts().width) / std::ranges::max(options.scales);
}

/// Small patches learn most for the time that they take on a CPU. Nine images in ten must fit.
std::int64_t suggested_window(const Fit& fit, const Options& options, const Machine& machine) {
  std::vector<std::int64_t> fitting(fit.training.size());
  std::ranges::transform(fit.training, fitting.begin(), [&](std::int64_t index) {
    return largest_window(fit.study[index], options);
  });
  std::ranges::sort(fitting);
  const std::int64_t wanted = machine.device.is_cpu() ? 24 : 48;
  return fitting.empty() ? wanted
                         : std::clamp<std::int64_t>(fitting[fitting.size() / 10], 1, wanted);
}

void settle_patch(Options& options, const Job& job, const Fit& fit, Findings& findings) {
  const std::int64_t patch = options.patch.value_or(suggested_window(fit, options, job.machine) *
                                                    patch_per_window(options));
  options.patch = patch;
  const std::int64_t window = window_side(options);
  if (std::ranges::any_of(parse_losses(options.loss), [&](const WeightedLoss& term) {
        return window * std::ranges::min(options.scales) < least_side(term.kind);
      })) {
    throw InputError("--patch: {} is too small for {} and the loss {}", patch,
                     scales_text(options.scales), options.loss);
  }
  for (const std::int64_t index : fit.training) {
    if (const Case& listed = fit.study[index]; largest_window(listed, options) < window) {
      findings.push_back(
          {FindingKind::left_out,
           Severity::warning,
           fmt::format("{}: {} x {} is smaller than the patch of {} HR pixels, so it is left out",
                       listed.place(), listed.facts().width, listed.facts().height,
                       window * std::ranges::max(options.scales)),
           {listed.file().string()}});
    }
  }
}

/// An epoch shows at least as many pixels as its validation, which then takes about a quarter of
/// the time at most.
std::int64_t suggested_epoch_steps(const Fit& fit, const Options& options,
                                   std::int64_t batch_size) {
  double pixels = 0;
  for (const std::int64_t index : fit.validation) {
    const ImageFacts& high = fit.study[index].facts();
    for (const int scale : options.scales) {
      pixels += static_cast<double>(high.frames * high.height * high.width) / (scale * scale);
    }
  }
  const std::int64_t per_step = batch_size * window_side(options) * window_side(options);
  const double hundreds = std::ceil(pixels / static_cast<double>(per_step) / 100);
  return 100 * static_cast<std::int64_t>(std::clamp(hundreds, 1.0, 10.0));
}

void settle_epoch(Options& options, const Fit& fit, std::int64_t batch_size) {
  const std::int64_t steps =
      options.steps_per_epoch.value_or(suggested_epoch_steps(fit, options, batch_size));
  options.steps_per_epoch = steps;
  constexpr std::int64_t kMaxEpochPatches = 100'000'000;
  if (steps * batch_size > kMaxEpochPatches) {
    throw InputError("--steps-per-epoch {} times --batch-size {} is more than {} patches", steps,
                     batch_size, kMaxEpochPatches);
  }
}

/// An error for each file that cannot be given `channels` channels.
Findings channel_findings(const Study& study, std::int64_t channels) {
  Findings findings;
  for (const Case& listed : study.cases) {
    for (const auto& [role, image] : listed.images) {
      if (!channels_convert(colour_channels(image.facts), channels)) {
        findings.push_back(
            {FindingKind::bad_label,
             Severity::error,
             fmt::format("{}: the number of channels is {}; expected {}", image.path.string(),
                         colour_channels(image.facts), channels),
             {image.path.string()}});
      }
    }
  }
  return findings;
}

PatchObjective objective_of(const Options& options, std::int64_t batch_size) {
  const std::map<std::string, BranchTarget> targets = {{"residual", BranchTarget::residual},
                                                       {"bilateral", BranchTarget::bilateral},
                                                       {"sum", BranchTarget::sum}};
  return {.loss = {.terms = parse_losses(options.loss),
                   .range = options.network_range.value_or(255),
                   .divisor = options.normalize_loss ? options.network_range.value_or(255) : 1,
                   .on_grey = options.grey_loss},
          .target = targets.at(options.branch_target),
          .batch_size = batch_size,
          .steps_per_epoch = options.steps_per_epoch.value_or(1)};
}

Pairs training_pairs(const Options& options, const Job& job, const Study& study) {
  const std::optional<StartingPoint> start = starting_point(job);
  return pairs_of(study, options, start ? start->range : std::nullopt);
}

}  // namespace

std::vector<TaskDefault> training_defaults() {
  return {
      {"batch-size", "16"},
      {"precision", "auto"},
      {"optimizer", "adam"},
      {"decay-every", "200"},
      {"skip-above", "1e6"},
      {"steps", "", fmt::format("{} on a CPU and {} on a GPU", kStepsOnCpu, kStepsOnGpu)},
      {"epochs", "", "as many as --steps makes"},
      {"lr", "",
       fmt::format("{}, or {} with --init, rcan, rdn or a --width above {}", kRate, kGentleRate,
                   kWidestRobustNetwork)},
      {"gamma", "", fmt::format("0.96 for exponential, else {}", kStepDecay)},
  };
}

void plan_training(Options& options, const Job& job, const Fit& fit, const Plan& plan) {
  settle_network_options(options, job, natural_channels(fit.study));
  append(plan.findings, channel_findings(fit.study, options.channels.value_or(3)));

  const Pairs pairs = training_pairs(options, job, fit.study);
  append(plan.findings, pairs.ranges().findings());
  plan.options.suggest(options.range, fmt::format("{}", pairs.ranges().deepest().peak));
  plan.options.suggest(options.psnr, convention_name(fit.study.reader<PairReader>().convention()));
  settle_patch(options, job, fit, plan.findings);
  settle_epoch(options, fit, plan.settings.batch_size);
  if (fit.validation.empty() && !options.gallery.kinds.empty()) {
    plan.findings.push_back({FindingKind::unsuited, Severity::warning,
                             "--save writes nothing, as there are no validation images"});
  }

  const bool is_delicate = !job.init.file.empty() || options.width > kWidestRobustNetwork ||
                           options.model == "rcan" || options.model == "rdn";
  plan.options.suggest(plan.settings.optimizer.lr, is_delicate ? kGentleRate : kRate);
  if (plan.settings.schedule.name.find("step") != std::string::npos) {
    plan.options.suggest(plan.settings.schedule.gamma, kStepDecay);
  }
  plan.suggest_steps(job.machine.device.is_cpu() ? kStepsOnCpu : kStepsOnGpu);
}

std::unique_ptr<Task> make_training_task(const Options& options, const Job& job, const Fit& fit,
                                         const TrainSettings& settings) {
  const std::int64_t window = window_side(options);
  Indices with_patches = fit.training;
  std::erase_if(with_patches, [&](std::int64_t index) {
    return largest_window(fit.study[index], options) < window;
  });
  if (with_patches.empty()) {
    throw InputError("{}: no training image holds a patch of {} HR pixels; lower --patch",
                     job.data.data.string(), window * std::ranges::max(options.scales));
  }
  const Pairs pairs = training_pairs(options, job, fit.study);
  const Degradation degradation{.noise = parse_noise(options.noise),
                                .is_measured = has_measured_pairs(fit.study, fit.training)};
  const std::shared_ptr<Network> network = make_network(options, pairs, fit.training, job.seed);
  const PatchSettings patches{.scales = options.scales,
                              .window = window,
                              .channels = network->architecture().channels,
                              .network_range = network->range(),
                              .augment = options.augment != "none",
                              .noise = degradation.noise,
                              .by_gradient = options.sampling == "gradient"};
  std::optional<Validation> validation;
  if (!fit.validation.empty()) {
    validation = {PageScoring(pairs, options.scales, fit.study.reader<PairReader>().convention(),
                              options.channels),
                  frames_of(fit.study, fit.validation), job.machine};
  }
  return std::make_unique<SuperresTask>(
      network, std::make_shared<PatchDataset>(pairs, frames_of(fit.study, with_patches), patches),
      objective_of(options, settings.batch_size),
      ModelSpec{network->architecture(), pairs.ranges().deepest(), network->range(), degradation},
      std::move(validation));
}

}  // namespace fovea::superres
