#include "fovea/tasks/diffusion/sampling/emulator.h"

#include <ATen/ATen.h>
#include <torch/utils.h>

#include <algorithm>
#include <map>

#include "fovea/base/log/progress.h"
#include "fovea/base/process.h"
#include "fovea/tasks/diffusion/denoising.h"
#include "fovea/tasks/diffusion/sampling/regridding.h"
#include "fovea/train/evaluate.h"
#include "fovea/train/loop/stop.h"
#include "fovea/train/parallel/sharing.h"
#include "fovea/workflow/network_loading.h"

namespace fovea::diffusion {
namespace {

/// Values in the first level's maps of one batch.
constexpr std::int64_t kBatchValuesOnCpu = std::int64_t{1} << 22;
constexpr std::int64_t kBatchValuesOnGpu = std::int64_t{1} << 25;
constexpr std::int64_t kLargestSamplingBatch = 64;

/// What the members of an ensemble must agree on.
Json ensemble_terms(const ModelSpec& spec) {
  return {spec.sizes.condition_channels,  spec.sizes.target_channels,    spec.sizes.labels,
          objective_name(spec.objective), fields_to_json(spec.schedule), spec.target_transform.name,
          spec.condition_transform.name};
}

/// The samples of a batch that one team draws.
struct TeamShare {
  std::vector<std::int64_t> rows;
  std::vector<Fields> inputs;
  std::vector<Draw> draws;
};

}  // namespace

Emulator::Emulator(const Job& job, const SamplingSettings& sampling)
    : machine_(job.machine), seed_(job.seed), batch_size_(job.batch_size), sampling_(sampling) {
  for (const ModelFile& model : job.models) {
    const ModelSpec own = to_model_spec(model);
    if (!teams_.empty() && ensemble_terms(own) != ensemble_terms(spec())) {
      throw InputError(
          "{}: it differs from {} in channels, labels, objective, noise schedule or transform; an "
          "ensemble needs the same in all",
          model.path.string(), job.models[0].path.string());
    }
    const auto network =
        trained_network<UNet>(model.weights, model.path, machine_.device, own.sizes);
    const auto team = std::ranges::find_if(teams_, [&](const Team& other) {
      return other.spec.condition_transform == own.condition_transform &&
             other.spec.target_transform == own.target_transform;
    });
    (team != teams_.end() ? *team : teams_.emplace_back(own)).networks.push_back(network);
  }
}

Emulator Emulator::with(const SamplingSettings& sampling, std::int64_t seed) const {
  Emulator other = *this;
  other.sampling_ = sampling;
  other.seed_ = seed;
  return other;
}

bool Emulator::resamples(const EventShape& shape) const {
  return sampling_.resamples && spec().height > 0 &&
         (shape.height != spec().height || shape.width != spec().width);
}

Findings Emulator::check(const Study& study, const Indices& indices) const {
  Findings findings;
  if (indices.empty()) {
    return findings;
  }
  const EventShape& shape = shape_of(study);
  const auto compare_channels = [&](const char* role, std::int64_t found, std::int64_t expected) {
    if (found != 0 && found != expected) {
      findings.push_back({FindingKind::unsuited, Severity::error,
                          fmt::format("{}: the {} has {} channels; the model has {}",
                                      study[indices[0]].place(), role, found, expected)});
    }
  };
  compare_channels("condition", shape.condition_channels, spec().sizes.condition_channels);
  compare_channels("target", shape.target_channels, spec().sizes.target_channels);
  if (spec().height > 0 && (shape.height != spec().height || shape.width != spec().width)) {
    findings.push_back(
        {FindingKind::unlike_training, Severity::warning,
         fmt::format("the fields are {} x {}, but the model learnt from {} x {}{}", shape.height,
                     shape.width, spec().height, spec().width,
                     resamples(shape)
                         ? ", so they are resampled through that grid and gain no finer detail; if "
                           "they show another region on the same grid, give --no-resample"
                         : "")});
  }
  return findings;
}

std::int64_t Emulator::batch_size_for(const EventShape& shape) const {
  const std::int64_t budget = machine_.device.is_cpu() ? kBatchValuesOnCpu : kBatchValuesOnGpu;
  const std::int64_t values = shape.height * shape.width * spec().sizes.width;
  return batch_size_.value_or(std::clamp<std::int64_t>(budget / values, 1, kLargestSamplingBatch));
}

at::Tensor Emulator::draw_with(const Team& team, const Batch& batch,
                               const std::function<void(std::int64_t)>& after_step) const {
  const auto denoiser = [&](const at::Tensor& noisy, std::int64_t time) {
    const at::Tensor input = noisy.to(at::kFloat);
    const at::Tensor times = at::full_like(batch["label"], time);
    const Autocast autocast(machine_);
    at::Tensor sum = at::zeros_like(noisy);
    for (const auto& network : team.networks) {
      sum += network->forward(batch["condition"], input, times, batch["label"]);
    }
    after_step(batch.size());
    return sum / std::ssize(team.networks);
  };
  const at::Tensor& conditions = batch["condition"];
  const at::Tensor values = draw_fields(
      denoiser, team.spec.objective, team.spec.schedule, sampling_.sampler, batch.keys(),
      {team.spec.sizes.target_channels, conditions.size(2), conditions.size(3)}, machine_.device);
  return team.spec.target_transform.undo(values.cpu());
}

at::Tensor Emulator::draw(const Study& study, const Indices& indices, std::int64_t first,
                          std::int64_t end,
                          const std::function<void(std::int64_t)>& after_step) const {
  const torch::NoGradGuard no_gradients;
  const EventShape& shape = shape_of(study);
  std::map<std::size_t, TeamShare> shares;
  at::Tensor condition;
  std::uint64_t checksum = 0;
  for (std::int64_t number = first; number < end; ++number) {
    const std::int64_t index = indices[number / sampling_.samples];
    const std::int64_t sample = number % sampling_.samples;
    if (number == first || sample == 0) {
      condition = condition_of(study, index);
      checksum = field_checksum(condition);
      condition = resamples(shape) ? regridded(condition, spec().height, spec().width) : condition;
    }
    // Conditions start with different teams, so all take part even with few samples.
    const std::size_t team = ((checksum % teams_.size()) + sample) % teams_.size();
    TeamShare& share = shares[team];
    share.rows.push_back(number - first);
    share.inputs.push_back({{"condition", teams_[team].spec.condition_transform.apply(condition)},
                            {"label", at::scalar_tensor(label_of(study[index]), at::kLong)}});
    share.draws.push_back({.key = sample_key(seed_, checksum, sample)});
  }
  at::Tensor samples =
      at::empty({end - first, spec().sizes.target_channels, condition.size(1), condition.size(2)},
                at::kFloat);
  for (const auto& [team, share] : shares) {
    const Batch batch = Batch{stack_fields(share.inputs), share.draws}.to(machine_.device);
    samples.index_copy_(0, at::tensor(share.rows, at::kLong),
                        draw_with(teams_[team], batch, after_step));
  }
  if (!resamples(shape)) {
    return samples;
  }
  // Smaller cells hold fewer particles.
  const bool holds_counts = spec().grid && spec().grid->cells == "counts";
  const double cell_share = static_cast<double>(spec().height * spec().width) /
                            static_cast<double>(shape.height * shape.width);
  return regridded(samples, shape.height, shape.width) * (holds_counts ? cell_share : 1);
}

void Emulator::generate(const Study& study, const Indices& indices, std::int64_t first,
                        std::int64_t end,
                        const std::function<void(const at::Tensor&)>& consume) const {
  const std::int64_t steps = std::ssize(visited_times(spec().schedule, sampling_.sampler));
  if (first >= end) {
    return;
  }
  const std::int64_t size = batch_size_for(shape_of(study));
  const std::int64_t first_batch = first / size;
  const std::int64_t batches = ((end - 1) / size) - first_batch + 1;
  const auto start_of = [&](std::int64_t job) {
    return std::min((first_batch + job) * size, std::ssize(indices) * sampling_.samples);
  };
  Progress progress("denoising steps", (start_of(batches) - start_of(0)) * steps);
  const auto draw_batch = [&](std::int64_t job) -> Parcel {
    const auto after_step = [&](std::int64_t samples) {
      if (const int signal = StopSignals::requested()) {
        throw Stopped(signal, stop_text(signal, process_rank()));
      }
      progress.advance(samples * std::min<std::int64_t>(process_count(), batches - job));
    };
    return {{{"fields", draw(study, indices, start_of(job), start_of(job + 1), after_step)}}};
  };
  share_out(batches, Audience::all, draw_batch, [&](std::int64_t job, const Parcel& drawn) {
    const std::int64_t start = std::max(start_of(job), first);
    const at::Tensor fields =
        drawn.tensors["fields"].slice(0, start - start_of(job), end - start_of(job));
    const at::Tensor diverged = fields.isfinite().flatten(1).all(1).logical_not().nonzero();
    if (diverged.numel() > 0) {
      const std::int64_t number = start + diverged[0].item<std::int64_t>();
      throw DivergedSample(
          "{}: the model drew values that are not finite for this condition. If it is like the "
          "training data, the model has learnt too little: train it for longer{}{}",
          study[indices[number / sampling_.samples]].place(),
          spec().objective == DenoisingObjective::noise ? ", or with --objective velocity" : "",
          spec().target_transform.takes_log1p() ? ", or with --transform standardize" : "");
    }
    consume(fields);
  });
}

Fields Emulator::denoising_losses(const Study& study, const Indices& indices) const {
  if (teams_.size() > 1 || teams_[0].networks.size() > 1 || resamples(shape_of(study))) {
    const at::Tensor undefined = at::full({std::ssize(indices)}, kUndefined, at::kFloat);
    return {{"loss", undefined}, {"baseline_loss", undefined}};
  }
  const auto data = noised_dataset(event_dataset(study, indices), spec());
  DenoisingTask task(spec(), teams_[0].networks[0], data);
  return evaluate(task, *data, machine_, batch_size_for(shape_of(study)), seed_).rows;
}

void Emulator::predict(const Study& study, const Indices& indices, Purpose purpose,
                       const PredictionSink& sink) const {
  const Fields losses =
      purpose == Purpose::prediction ? Fields() : denoising_losses(study, indices);
  std::int64_t done = 0;
  const auto hand_over = [&](Fields predicted) {
    for (const auto& [name, column] : losses) {
      predicted.set(name, column[done]);
    }
    sink(indices[done++], predicted);
  };
  if (purpose == Purpose::validation) {
    while (done < std::ssize(indices)) {
      hand_over({});
    }
    return;
  }
  std::vector<at::Tensor> drawn;
  generate(study, indices, 0, std::ssize(indices) * sampling_.samples,
           [&](const at::Tensor& batch) {
             for (const at::Tensor& sample : batch.unbind()) {
               drawn.push_back(sample);
               if (std::ssize(drawn) == sampling_.samples) {
                 hand_over({{"samples", at::stack(std::exchange(drawn, {}))}});
               }
             }
           });
}

Reading reading_for(const std::vector<ModelFile>& models, Reading given, bool with_target) {
  const ModelSpec spec = to_model_spec(models.at(0));
  for (const ModelFile& model : models) {
    const std::string crop = to_model_spec(model).reading.crop;
    if (given.crop == "auto" && crop != spec.reading.crop) {
      throw InputError("{}: its crop is {}, and that of {} is {}; give the --crop that suits all",
                       model.path.string(), crop, models[0].path.string(), spec.reading.crop);
    }
  }
  inherit_reading(given, spec.reading);
  given.usual_size = {spec.height, spec.width};
  given.label_count = spec.label_count();
  if (given.label && *given.label >= spec.label_count()) {
    throw InputError("--label is {}; expected 0 to {}, the model's labels", *given.label,
                     spec.label_count() - 1);
  }
  if (given.first_axis == "auto") {
    const bool several =
        spec.sizes.condition_channels > std::ssize(field_names(given.condition)) ||
        (with_target && spec.sizes.target_channels > std::ssize(field_names(given.target)));
    given.first_axis = several ? "channels" : "samples";
  }
  return given;
}

}  // namespace fovea::diffusion
