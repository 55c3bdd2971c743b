#include "fovea/tasks/diffusion/defaults.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fovea/data/batch/parallel.h"
#include "fovea/tasks/diffusion/scores/field_scorer.h"

namespace fovea::diffusion {
namespace {

constexpr std::int64_t kDefaultSteps = 2000;
constexpr std::int64_t kDeepestSide = 8;

UNetSizes small_sizes(const EventShape& shape) {
  UNetSizes sizes{.width = 32, .multipliers = {1}, .blocks = 1};
  for (std::int64_t side = std::max(shape.height, shape.width);
       side > kDeepestSide && sizes.levels() < 10; side = (side + 1) / 2) {
    sizes.multipliers.push_back(sizes.levels() < 3 ? 2 : 4);
  }
  return sizes;
}

void follow_model_spec(const ModelSpec& start, const OptionSet& given, Options& options) {
  given.suggest(options.objective, objective_name(start.objective));
  given.suggest(options.transform, start.target_transform.name);
  given.suggest(options.condition_transform, start.condition_transform.name);
  if (!given.given(options.noise_schedule)) {
    options.starting_schedule = start.schedule;
  }
}

/// From the sides in `options.attention` to the network's levels.
void settle_attention(Options& options, const EventShape& shape, Findings& findings) {
  UNetSizes& sizes = options.sizes;
  const std::int64_t top_side = sizes.padded(std::max(shape.height, shape.width));
  std::vector<std::int64_t> sides(sizes.levels());
  std::vector<std::int64_t> levels;
  for (std::int64_t level = 0; level < sizes.levels(); ++level) {
    sides[level] = top_side >> level;
    if (std::ranges::count(options.attention, sides[level]) > 0) {
      levels.push_back(level);
    }
  }
  for (const std::int64_t side : options.attention) {
    if (side != 0 && std::ranges::count(sides, side) == 0) {
      findings.push_back(
          {FindingKind::unsuited, Severity::warning,
           fmt::format("--attention {} has no effect, as the levels have the sides {}", side,
                       json_text(sides))});
    }
  }
  sizes.attention_levels = levels;
}

std::vector<std::int64_t> preset_attention(const Options& options, const EventShape& shape) {
  if (!options.starting_sizes) {
    return {options.model == "unet" ? 16 : 0};
  }
  std::vector<std::int64_t> sides = options.starting_sizes->attention_levels;
  for (std::int64_t& level : sides) {
    level = options.sizes.padded(std::max(shape.height, shape.width)) >>
            std::clamp<std::int64_t>(level, 0, 62);
  }
  return sides.empty() ? std::vector<std::int64_t>{0} : sides;
}

void settle_sizes(Options& options, const Plan& plan, const EventShape& shape,
                  std::int64_t label_count) {
  const OptionSet& given = plan.options;
  const UNetSizes preset =
      options.starting_sizes.value_or(options.model == "unet" ? UNetSizes() : small_sizes(shape));
  UNetSizes& sizes = options.sizes;
  sizes.condition_channels = shape.condition_channels;
  sizes.target_channels = shape.target_channels;
  sizes.labels = preset.labels == 0 && label_count == 1 ? 0 : label_count;
  given.suggest(sizes.width, preset.width);
  given.suggest(sizes.multipliers, preset.multipliers);
  given.suggest(sizes.blocks, preset.blocks);
  given.suggest(sizes.norm_groups, std::gcd(sizes.width, preset.norm_groups));
  require_valid(sizes);
  given.suggest(options.attention, preset_attention(options, shape));
  settle_attention(options, shape, plan.findings);
}

void suggest_training(const Plan& plan, const Machine& machine, const EventShape& shape,
                      std::int64_t events) {
  TrainSettings& settings = plan.settings;
  const std::int64_t pixels = shape.height * shape.width;
  const std::int64_t batch_pixels = machine.device.is_cpu() ? 1 << 15 : 1 << 18;
  plan.options.suggest(settings.batch_size, std::clamp<std::int64_t>(batch_pixels / pixels, 4, 32));
  plan.suggest_steps(kDefaultSteps);

  // An epoch of a few steps takes less time than validating after it.
  const std::int64_t epoch_steps = (events + settings.batch_size - 1) / settings.batch_size;
  const std::int64_t epochs = settings.steps ? *settings.steps / epoch_steps : settings.epochs;
  plan.options.suggest(settings.validate_every,
                       std::max<std::int64_t>(std::min(50 / epoch_steps, epochs / 20), 1));
}

/// Each channel's own, over its cells that are data.
std::vector<Moments> moments_by_channel(const MaskedField& field, bool log1p) {
  const Moments whole = field.missing.defined() ? Moments() : channel_moments(field.values, log1p);
  std::vector<Moments> channels(field.values.size(0));
  for (std::int64_t channel = 0; channel < std::ssize(channels); ++channel) {
    if (!field.missing.defined()) {
      channels[channel] = {whole.count, {whole.mean[channel]}, {whole.variance[channel]}};
    } else if (const at::Tensor data = field.values[channel].masked_select(~field.missing[channel]);
               data.numel() > 0) {
      channels[channel] = channel_moments(data.unsqueeze(0), log1p);
    }
  }
  return channels;
}

FieldTransform fit_transform(const Fit& fit, decltype(masked_target)& field_of,
                             const std::string& name) {
  FieldTransform transform{.name = name};
  if (name == "none") {
    return transform;
  }
  std::vector<std::vector<Moments>> events(fit.training.size());
  for_each_index(std::ssize(events), [&](std::int64_t at) {
    events[at] = moments_by_channel(field_of(fit.study, fit.training[at]), transform.takes_log1p());
  });
  for (std::size_t channel = 0; channel < events.at(0).size(); ++channel) {
    std::vector<Moments> moments;
    for (std::vector<Moments>& event : events) {
      if (event[channel].count > 0) {
        moments.push_back(std::move(event[channel]));
      }
    }
    const Normalization fitted = moments.empty()
                                     ? Normalization{.mean = {0}, .standard_deviation = {1}}
                                     : fit_normalization(moments, transform.takes_log1p());
    transform.mean.push_back(fitted.mean[0]);
    transform.standard_deviation.push_back(fitted.standard_deviation[0]);
  }
  return transform;
}

/// The first convolution mixes the condition with a noisy field of unit size. Far from that size,
/// one of the two would drown the other.
bool needs_standardising(const Fit& fit) {
  const FieldTransform fitted = fit_transform(fit, masked_condition, "standardize");
  for (std::size_t channel = 0; channel < fitted.mean.size(); ++channel) {
    const double size = std::hypot(fitted.mean[channel], fitted.standard_deviation[channel]);
    if (size < 0.1 || size > 10) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::vector<TaskDefault> shared_defaults() {
  return {{"epochs", "", "as --steps needs"},
          {"steps", "", std::to_string(kDefaultSteps)},
          {"batch-size", "", "4 to 32, by the size of the fields"},
          {"validate-every", "", "about every 50 steps"},
          {"ema", "0.999"},
          {"precision", "auto"}};
}

void follow_starting_weights(const Job& job, Options& options) {
  if (!job.start) {
    return;
  }
  if (job.start->info.task.empty()) {
    options.starting_sizes = sizes_of_weights(job.start->weights, job.init.file.string());
    return;
  }
  const ModelSpec start = to_model_spec(job.start->info, job.init.file.string());
  options.starting_sizes = start.sizes;
  follow_model_spec(start, *job.options, options);
}

void settle_options(Options& options, const Fit& fit, const Plan& plan, const Machine& machine) {
  const EventShape& shape = shape_of(fit.study);
  const std::int64_t label_count = std::max<std::int64_t>(std::ssize(fit.study.classes), 1);
  options.reading.label_count = label_count;
  settle_sizes(options, plan, shape, label_count);
  suggest_training(plan, machine, shape, std::ssize(fit.training));
  settle_schedule(options, plan.options);
  settle_sampler(options.sampling.sampler, options.schedule, plan.options);
  if (options.condition_transform == "auto") {
    const bool standardises = options.transform != "none" && needs_standardising(fit);
    options.condition_transform = standardises ? "standardize" : "none";
  }
}

ModelSpec fit_model_spec(const Options& options, const Fit& fit) {
  const EventShape& shape = shape_of(fit.study);
  ModelSpec spec{
      .sizes = options.sizes,
      .schedule = options.schedule,
      .objective = parse_objective(options.objective),
      .reading = options.reading,
      .condition_transform = fit_transform(fit, masked_condition, options.condition_transform),
      .target_transform = fit_transform(fit, masked_target, options.transform),
      .height = shape.height,
      .width = shape.width};
  if (!options.grid.empty()) {
    spec.grid = read_grid(options.grid);
    cells_of_target(*spec.grid, shape);
  }
  return spec;
}

}  // namespace fovea::diffusion
