#include "fovea/tasks/diffusion/scores/report_material.h"

#include <ATen/ATen.h>
#include <torch/utils.h>

#include <algorithm>
#include <cmath>

#include "fovea/base/process.h"
#include "fovea/report/charts/markup.h"
#include "fovea/score/bootstrap.h"
#include "fovea/tasks/diffusion/model/sampler.h"
#include "fovea/tasks/diffusion/scores/physics.h"
#include "fovea/tasks/diffusion/scores/report_observables.h"
#include "fovea/train/metrics.h"
#include "fovea/workflow/report_panels.h"

namespace fovea::diffusion {
namespace {

constexpr std::int64_t kShownEvents = 4;
constexpr std::int64_t kSamplesPerEvent = 3;
constexpr std::int64_t kMostSampledEvents = 96;
constexpr std::int64_t kMostShownChannels = 3;
/// Training on a field costs some three passes of it, so sampling takes under 1 % of a run.
constexpr std::int64_t kTrainedFieldsPerPass = 50;

struct SamplingPlan {
  std::int64_t events = 1;
  std::int64_t steps = 1;
};

/// By counts and not by the clock, so that a run's report is the same every time.
SamplingPlan plan_sampling(const TrainedModel& model, std::int64_t available) {
  const std::int64_t passes = model.trained_fields / kTrainedFieldsPerPass / kSamplesPerEvent;
  const std::int64_t most = std::min(available, kMostSampledEvents);
  std::int64_t steps = 4;
  for (const auto& [more_steps, events] :
       {std::pair{10, kShownEvents}, {20, 4 * kShownEvents}, {50, most}, {100, most}}) {
    steps = more_steps * std::min(events, most) <= passes ? more_steps : steps;
  }
  return {std::clamp<std::int64_t>(passes / steps, 1, most),
          std::min<std::int64_t>(steps, model.settings.schedule.steps)};
}

/// Fills in the samples that `fovea predict` draws with the run's seed.
void draw_samples(const TrainedModel& model, std::span<SampledEvent> events, std::int64_t steps) {
  const ModelSettings& settings = model.settings;
  Batch batch;
  std::vector<Fields> items;
  for (const SampledEvent& one : events) {
    for (std::int64_t sample = 0; sample < kSamplesPerEvent; ++sample) {
      items.push_back({{"condition", settings.condition_transform.apply(one.condition)},
                       {"label", at::scalar_tensor(one.event->label, at::kLong)}});
      batch.draws.push_back({.key = sample_key(model.seed, one.event->condition_checksum, sample)});
    }
  }
  batch.fields = stack_fields(items);
  batch = batch.to(model.machine.device);
  const auto denoiser = [&](const at::Tensor& noisy, std::int64_t time) {
    const Autocast autocast(model.machine);
    return model.network.forward(batch["condition"], noisy.to(at::kFloat),
                                 at::full_like(batch["label"], time), batch["label"]);
  };
  const at::Tensor fields = settings.target_transform.undo(
      draw_fields(denoiser, settings.objective, settings.schedule, {.steps = steps}, batch.keys(),
                  events.front().truth.sizes(), model.machine.device)
          .cpu());
  for (std::int64_t index = 0; index < std::ssize(events); ++index) {
    events[index].samples = fields.narrow(0, index * kSamplesPerEvent, kSamplesPerEvent);
  }
}

std::vector<SampledEvent> sample_events(const TrainedModel& model, const EventSet& set,
                                        const std::vector<std::int64_t>& indices,
                                        const SamplingPlan& plan) {
  const torch::NoGradGuard no_gradients;
  std::vector<SampledEvent> events;
  for (const std::int64_t position : spread_indices(std::ssize(indices), plan.events)) {
    const Fields fields = set.read(indices[position]);
    events.push_back({&set.events[indices[position]], fields["condition"], fields["target"]});
  }
  const std::size_t at_once =
      std::clamp<std::int64_t>((1 << 15) / (set.shape.height * set.shape.width), 1, 8);
  for (std::size_t first = 0; first < events.size(); first += at_once) {
    if (first > 0 && StopSignals::requested() != 0) {
      events.resize(first);
      break;
    }
    draw_samples(model, std::span(events).subspan(first, std::min(at_once, events.size() - first)),
                 plan.steps);
  }
  return events;
}

/// Events of one condition are drawn together.
std::int64_t group_of(const Event& event) {
  return static_cast<std::int64_t>(event.condition_checksum);
}

double relative_error(const SampledEvent& one) {
  const at::Tensor truth = one.truth.to(at::kDouble);
  const auto norm = truth.norm().item<double>();
  const auto error = (one.samples.to(at::kDouble).mean(0) - truth).norm().item<double>();
  if (norm == 0) {
    return kUndefined;
  }
  return std::isfinite(error) ? error / norm : HUGE_VAL;
}

ColourScale scale_between_extremes(const at::Tensor& values) {
  return {Colours::values, values.min().item<double>(), values.max().item<double>()};
}

Card event_card(const SampledEvent& one, std::int64_t channel, bool has_labels) {
  const at::Tensor condition = one.condition[std::min(channel, one.condition.size(0) - 1)];
  const at::Tensor truth = one.truth[channel];
  const ColourScale scale = scale_between_extremes(truth);
  Card card{one.event->name,
            fmt::format("Relative L2 error {}", number_text(relative_error(one))),
            {field_panel("condition", condition, scale_between_extremes(condition))}};
  card.note += has_labels ? fmt::format("; label {}", one.event->label) : "";
  card.note += one.truth.size(0) > 1 ? fmt::format("; channel {}", channel + 1) : "";
  for (std::int64_t sample = 0; sample < one.samples.size(0); ++sample) {
    card.panels.push_back(
        field_panel(fmt::format("sample {}", sample + 1), one.samples[sample][channel], scale));
  }
  const at::Tensor error = (one.samples.select(1, channel).mean(0) - truth).abs();
  card.panels.push_back(field_panel("truth", truth, scale));
  card.panels.push_back(field_panel(
      "mean’s error", error, {Colours::errors, 0, error.nan_to_num(0, 0, 0).max().item<double>()}));
  return card;
}

}  // namespace

void add_report_material(Material& material, const TrainedModel& model, const TrainingData& data,
                         const Fields& rows) {
  const bool validates = !data.indices_in(Subset::val).empty();
  const std::vector<std::int64_t> indices =
      data.indices_in(validates ? Subset::val : Subset::train);
  if (validates) {
    std::vector<std::int64_t> groups(indices.size());
    std::ranges::transform(indices, groups.begin(),
                           [&](std::int64_t index) { return group_of(data.set.events[index]); });
    material.scores.push_back({"loss", rows["loss"].mean().item<double>(),
                               interval_of_mean(values_of(rows["loss"]), groups, model.seed)});
  }
  const SamplingPlan plan = plan_sampling(model, std::ssize(indices));
  const std::vector<SampledEvent> events = sample_events(model, data.set, indices, plan);

  std::vector<double> errors;
  std::vector<std::int64_t> conditions;
  RunningMean mean_error;
  for (const SampledEvent& one : events) {
    mean_error.add(errors.emplace_back(relative_error(one)));
    conditions.push_back(group_of(*one.event));
  }
  const std::string subset = validates ? "validation" : "training";
  material.scores.push_back(
      {"relative_l2", mean_error.mean(), interval_of_mean(errors, conditions, model.seed),
       fmt::format("{} of {}, {} samples each", events.size(),
                   counted(std::ssize(indices), subset + " event"), kSamplesPerEvent)});

  Section samples{.title = "Samples",
                  .note = fmt::format("For conditions of the {} data, by DDIM in {} steps. Samples "
                                      "and truth share the truth’s colour scale.",
                                      subset, plan.steps)};
  const std::int64_t channels = std::min(data.set.shape.target_channels, kMostShownChannels);
  for (const std::int64_t index :
       spread_indices(std::ssize(events), channels > 1 ? 2 : kShownEvents)) {
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      samples.cards.push_back(event_card(events[index], channel, data.set.label_count > 1));
    }
  }
  material.sections.push_back(std::move(samples));
  material.sections.push_back(observables_section(events, data.set.shape, model.settings.grid));
}

}  // namespace fovea::diffusion
