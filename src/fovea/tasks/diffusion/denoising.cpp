#include "fovea/tasks/diffusion/denoising.h"

#include <ATen/ATen.h>

namespace fovea::diffusion {

Fields EventDataset::get(const Draw& draw) const {
  const std::int64_t index = indices_[draw.index];
  Fields fields = cache_.get(index, [&] { return set_.read(index); });
  fields.set("label", at::scalar_tensor(set_.events[index].label, at::kLong));
  return fields;
}

std::shared_ptr<Dataset> noised_dataset(std::shared_ptr<const Dataset> events,
                                        const ModelSettings& settings) {
  const auto add_time_and_noise = [settings, shares = settings.schedule.signal_shares()](
                                      const Fields& event, const Draw& draw) -> Fields {
    const at::Tensor field = settings.target_transform.apply(event["target"]);
    const std::int64_t time = Random(draw.key.with("time")).integer(1, settings.schedule.steps);
    const at::Tensor noise = normal_noise(draw.key.with("noise"), field.sizes());
    return {{"condition", settings.condition_transform.apply(event["condition"])},
            {"noisy", add_noise(field, noise, shares[time])},
            {"time", at::scalar_tensor(time, at::kLong)},
            {"label", event["label"]},
            {"wanted", wanted_prediction(settings.objective, field, noise, shares[time])}};
  };
  return transformed_dataset(std::move(events), add_time_and_noise);
}

DenoisingTask::DenoisingTask(ModelSettings settings, std::shared_ptr<UNet> network,
                             std::shared_ptr<Dataset> training, std::shared_ptr<Dataset> validation,
                             std::map<std::string, std::uint64_t> checksums)
    : settings_(std::move(settings)),
      network_(std::move(network)),
      training_(std::move(training)),
      validation_(std::move(validation)),
      checksums_(std::move(checksums)) {}

Fields DenoisingTask::forward(const Batch& batch) {
  return {{"prediction", network_->forward(batch["condition"], batch["noisy"], batch["time"],
                                           batch["label"], batch.keys())}};
}

std::vector<LossTerm> DenoisingTask::loss(const Fields& outputs, const Batch& batch) {
  return {{objective_name(settings_.objective),
           at::mse_loss(outputs["prediction"], batch["wanted"], at::Reduction::Sum)}};
}

Fields DenoisingTask::score_rows(const Fields& outputs, const Batch& batch) {
  return {{"loss", (outputs["prediction"] - batch["wanted"]).square().flatten(1).mean(1)}};
}

double DenoisingTask::denominator(const std::string& /*term*/, const Batch& batch) const {
  return static_cast<double>(batch["wanted"].numel());
}

}  // namespace fovea::diffusion
