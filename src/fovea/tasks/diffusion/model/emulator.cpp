#include "fovea/tasks/diffusion/model/emulator.h"

#include <ATen/ATen.h>
#include <torch/utils.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/process.h"
#include "fovea/base/progress.h"
#include "fovea/train/loop/stop.h"
#include "fovea/train/parallel/sharing.h"
#include "fovea/train/run/weights.h"

namespace fovea::diffusion {
namespace {

/// Values in the first level's maps of one batch.
constexpr std::int64_t kBatchValuesOnCpu = std::int64_t{1} << 22;
constexpr std::int64_t kBatchValuesOnGpu = std::int64_t{1} << 25;
constexpr std::int64_t kLargestSamplingBatch = 64;

/// What the members of an ensemble must agree on.
Json ensemble_terms(ModelSettings settings) {
  const Layout& layout = settings.layout;
  settings.layout = {layout.condition_channels, layout.target_channels, layout.labels};
  const ModelInfo info = to_model_info(settings);
  return {info.architecture, info.preprocessing["condition_transform"],
          info.preprocessing["target_transform"]};
}

}  // namespace

Emulator::Emulator(const ModelRequest& request)
    : request_(request),
      settings_(settings_of_model(request.models.at(0).info, request.models[0].path.string())) {
  for (const ModelFile& model : request.models) {
    const ModelSettings settings = settings_of_model(model.info, model.path.string());
    if (ensemble_terms(settings) != ensemble_terms(settings_)) {
      throw InputError(
          "{}: it differs from {} in channels, labels, objective, noise schedule or transform; an "
          "ensemble needs the same in all",
          model.path.string(), request.models[0].path.string());
    }
    const auto& network = networks_.emplace_back(std::make_shared<UNet>(settings.layout));
    load_strict(*network, model.weights, model.path.string());
    network->to(request.machine.device);
    network->eval();
  }
}

Reading Emulator::reading_for(Reading reading, const std::vector<EventFile>& files,
                              bool with_target) const {
  const Layout& layout = settings_.layout;
  inherit_reading(reading, reading_to_json(settings_.reading));
  settle_reading(reading, paths_of(files));
  reading.label_count = std::max<std::int64_t>(layout.labels, 1);
  if (reading.label && *reading.label >= *reading.label_count) {
    throw InputError("--label is {}; expected 0 to {}, the model's labels", *reading.label,
                     *reading.label_count - 1);
  }
  if (reading.first_axis == "auto") {
    const bool several =
        layout.condition_channels > 1 || (with_target && layout.target_channels > 1);
    reading.first_axis = several ? "channels" : "samples";
  }
  if (!with_target) {
    reading.target.clear();
  }
  return reading;
}

SurveyRules Emulator::survey_rules(const DataOptions& data) const {
  return {data.skip_unreadable, settings_.condition_transform.name,
          settings_.target_transform.name};
}

void Emulator::require_suited(const EventSet& set) const {
  require_sound(set);
  const auto require_channels = [&](const char* role, std::int64_t found, std::int64_t expected) {
    if (found != 0 && found != expected) {
      throw InputError("{}: the {} has {} channels; the model has {}", set.events[0].place(), role,
                       found, expected);
    }
  };
  require_channels("condition", set.shape.condition_channels, settings_.layout.condition_channels);
  require_channels("target", set.shape.target_channels, settings_.layout.target_channels);
  if (settings_.height > 0 &&
      (set.shape.height != settings_.height || set.shape.width != settings_.width)) {
    log_warning(fmt::format("the fields are {} x {}, but the model learnt from {} x {}",
                            set.shape.height, set.shape.width, settings_.height, settings_.width));
  }
}

std::int64_t Emulator::batch_size_for(const EventSet& set) const {
  const std::int64_t budget =
      request_.machine.device.is_cpu() ? kBatchValuesOnCpu : kBatchValuesOnGpu;
  const std::int64_t values = set.shape.height * set.shape.width * settings_.layout.width;
  return request_.batch_size.value_or(
      std::clamp<std::int64_t>(budget / values, 1, kLargestSamplingBatch));
}

Batch Emulator::load_batch(const EventSet& set, std::int64_t samples, std::int64_t first,
                           std::int64_t end) const {
  Batch batch;
  std::vector<Fields> items;
  for (std::int64_t number = first; number < end; ++number) {
    const Event& event = set.events[number / samples];
    if (number == first || number % samples == 0) {
      items.push_back({{"condition", settings_.condition_transform.apply(
                                         set.read(number / samples)["condition"])},
                       {"label", at::scalar_tensor(event.label, at::kLong)}});
    } else {
      items.push_back(items.back());
    }
    batch.draws.push_back(
        {.key = sample_key(request_.seed, event.condition_checksum, number % samples)});
  }
  batch.fields = stack_fields(items);
  return batch.to(request_.machine.device);
}

at::Tensor Emulator::predict(const Batch& batch, const at::Tensor& noisy, std::int64_t time) const {
  if (const int signal = StopSignals::requested()) {
    throw Stopped(signal, stop_text(signal, process_rank()));
  }
  const at::Tensor input = noisy.to(at::kFloat);
  const at::Tensor times = at::full_like(batch["label"], time);
  const Autocast autocast(request_.machine);
  at::Tensor sum = at::zeros_like(noisy);
  for (const auto& network : networks_) {
    sum += network->forward(batch["condition"], input, times, batch["label"]);
  }
  return sum / std::ssize(networks_);
}

void Emulator::generate(const EventSet& set, const SamplingSettings& sampling, std::int64_t first,
                        std::int64_t end,
                        const std::function<void(const at::Tensor&)>& consume) const {
  const std::int64_t steps = std::ssize(visited_times(settings_.schedule, sampling.sampler));
  const std::int64_t batch_size = batch_size_for(set);
  const torch::NoGradGuard no_gradients;
  Progress progress("denoising steps", (end - first) * steps);
  const std::int64_t first_batch = first / batch_size;
  const auto draw_batch = [&](std::int64_t job) -> Parcel {
    const std::int64_t start = (first_batch + job) * batch_size;
    const std::int64_t stop = std::min(start + batch_size, set.size() * sampling.samples);
    const std::int64_t skipped = std::max<std::int64_t>(first - start, 0);
    const std::int64_t wanted = std::min(stop, end) - start - skipped;
    const Batch batch = load_batch(set, sampling.samples, start, stop);
    const auto denoiser = [&](const at::Tensor& noisy, std::int64_t time) {
      at::Tensor prediction = predict(batch, noisy, time);
      progress.advance(std::min(wanted * process_count(), end - start - skipped));
      return prediction;
    };
    const at::Tensor values = draw_fields(
        denoiser, settings_.objective, settings_.schedule, sampling.sampler, batch.keys(),
        {settings_.layout.target_channels, set.shape.height, set.shape.width},
        request_.machine.device);
    return {{{"fields", settings_.target_transform.undo(values.cpu()).narrow(0, skipped, wanted)}}};
  };

  bool warned = false;
  const std::int64_t batches = first < end ? ((end - 1) / batch_size) - first_batch + 1 : 0;
  share_out(batches, Audience::all, draw_batch, [&](std::int64_t /*job*/, const Parcel& drawn) {
    const at::Tensor& fields = drawn.tensors["fields"];
    if (!warned && !fields.isfinite().all().item<bool>()) {
      log_warning("some samples hold values that are not finite; the model may be undertrained");
      warned = true;
    }
    consume(fields);
  });
}

}  // namespace fovea::diffusion
