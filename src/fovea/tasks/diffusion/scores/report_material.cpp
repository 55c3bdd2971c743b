#include "fovea/tasks/diffusion/scores/report_material.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "fovea/base/process.h"
#include "fovea/report/charts/markup.h"
#include "fovea/tasks/diffusion/sampling/emulator.h"
#include "fovea/tasks/diffusion/scores/field_scorer.h"
#include "fovea/tasks/diffusion/scores/report_observables.h"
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
SamplingPlan plan_sampling(const Illustration& run, const NoiseSchedule& schedule) {
  const std::int64_t passes = run.samples_trained / kTrainedFieldsPerPass / kSamplesPerEvent;
  const std::int64_t most = std::min(std::ssize(run.indices), kMostSampledEvents);
  std::int64_t steps = 4;
  for (const auto& [more_steps, events] : {std::pair{8, kShownEvents}, {15, 4 * kShownEvents}}) {
    steps = more_steps * std::min(events, most) <= passes ? more_steps : steps;
  }
  return {std::clamp<std::int64_t>(passes / steps, 1, most),
          std::min<std::int64_t>(steps, schedule.steps)};
}

const Emulator& emulator_of(const Illustration& run, std::int64_t index) {
  return dynamic_cast<const Emulator&>(run.model_of(index));
}

std::vector<SampledEvent> sample_events(const Illustration& run, const SamplingPlan& plan,
                                        std::int64_t seed) {
  const Study& study = run.study;
  const EventShape& shape = shape_of(study);
  const std::size_t at_once =
      std::clamp<std::int64_t>((1 << 15) / (shape.height * shape.width), 1, 8);
  // Each batch is for one model, as each fold has its own.
  std::vector<Indices> batches;
  std::map<const Emulator*, std::size_t> open_batches;
  for (const std::int64_t position : spread_indices(std::ssize(run.indices), plan.events)) {
    const std::int64_t index = run.indices[position];
    const auto [open, is_new] = open_batches.try_emplace(&emulator_of(run, index));
    if (is_new || batches[open->second].size() == at_once) {
      open->second = batches.size();
      batches.emplace_back();
    }
    batches[open->second].push_back(index);
  }

  std::vector<SampledEvent> events;
  for (const Indices& batch : batches) {
    if (!events.empty() && StopSignals::requested() != 0) {
      break;
    }
    const std::vector<at::Tensor> samples =
        emulator_of(run, batch[0])
            .with({kSamplesPerEvent, {.steps = plan.steps}}, seed)
            .draw(study, batch, 0, std::ssize(batch) * kSamplesPerEvent,
                  [](std::int64_t /*samples*/) {})
            .split(kSamplesPerEvent);
    for (std::size_t at = 0; at < batch.size(); ++at) {
      events.push_back({&study[batch[at]], condition_of(study, batch[at]),
                        masked_target(study, batch[at]), samples[at]});
    }
  }
  return events;
}

double relative_error(const SampledEvent& one) {
  if (!one.samples.isfinite().all().item<bool>()) {
    return HUGE_VAL;
  }
  const MaskedField& truth = one.truth;
  return relative_norm(truth.blanked(one.samples.to(at::kDouble).mean(0) - truth.values),
                       truth.blanked(truth.values));
}

ColourScale scale_between_extremes(const at::Tensor& values) {
  return {Colours::values, values.min().item<double>(), values.max().item<double>()};
}

Card event_card(const SampledEvent& one, std::int64_t channel, bool has_labels) {
  const at::Tensor condition = one.condition[std::min(channel, one.condition.size(0) - 1)];
  const at::Tensor truth = one.truth.values[channel];
  // Where the truth has no data, the samples show what it shows.
  const at::Tensor samples = one.truth.missing.defined()
                                 ? at::where(one.truth.missing, one.truth.values, one.samples)
                                 : one.samples;
  const ColourScale scale = scale_between_extremes(truth);
  Card card{one.event->name,
            fmt::format("Relative L2 error {}", number_text(relative_error(one))),
            {field_panel("condition", condition, scale_between_extremes(condition))}};
  card.note += has_labels ? fmt::format("; label {}", label_of(*one.event)) : "";
  card.note += one.truth.values.size(0) > 1 ? fmt::format("; channel {}", channel + 1) : "";
  for (std::int64_t sample = 0; sample < one.samples.size(0); ++sample) {
    card.panels.push_back(
        field_panel(fmt::format("sample {}", sample + 1), samples[sample][channel], scale));
  }
  const at::Tensor error = (samples.select(1, channel).mean(0) - truth).abs();
  card.panels.push_back(field_panel("truth", truth, scale));
  card.panels.push_back(field_panel(
      "mean’s error", error, {Colours::errors, 0, error.nan_to_num(0, 0, 0).max().item<double>()}));
  return card;
}

}  // namespace

void add_report_material(Material& material, const Illustration& run, std::int64_t seed) {
  const ModelSpec& spec = emulator_of(run, run.indices.at(0)).spec();
  const EventShape& shape = shape_of(run.study);
  const SamplingPlan plan = plan_sampling(run, spec.schedule);
  const std::vector<SampledEvent> events = sample_events(run, plan, seed);
  RunningMean error;
  for (const SampledEvent& one : events) {
    error.add(relative_error(one));
  }

  Section samples{
      .title = "Samples",
      .note = fmt::format(
          "For conditions of the {} data, in {} sampling steps. Samples and truth share the "
          "truth’s colour scale. Over {} of {}, the mean of {} samples has a relative L2 error of "
          "{}.",
          run.scorer != nullptr ? "validation" : "training", plan.steps, events.size(),
          counted(std::ssize(run.indices), "event"), kSamplesPerEvent, number_text(error.mean()))};
  const std::int64_t channels = std::min(shape.target_channels, kMostShownChannels);
  for (const std::int64_t index :
       spread_indices(std::ssize(events), channels > 1 ? 2 : kShownEvents)) {
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      samples.cards.push_back(event_card(events[index], channel, spec.label_count() > 1));
    }
  }
  material.sections.push_back(std::move(samples));
  material.sections.push_back(observables_section(events, shape, spec.grid));
}

}  // namespace fovea::diffusion
