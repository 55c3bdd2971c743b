#include "fovea/tasks/diffusion/denoising.h"

#include <ATen/ATen.h>

#include "fovea/data/transform/transforms.h"

namespace fovea::diffusion {

std::shared_ptr<Dataset> noised_dataset(std::shared_ptr<const Dataset> events,
                                        const ModelSpec& spec) {
  const auto add_time_and_noise = [spec, shares = spec.schedule.signal_shares()](
                                      const Fields& event, const Draw& draw) -> Fields {
    const at::Tensor field = spec.target_transform.apply(event["target"]);
    const std::int64_t time = Random(draw.key.with("time")).integer(1, spec.schedule.steps);
    const at::Tensor noise = normal_noise(draw.key.with("noise"), field.sizes());
    return {{"condition", spec.condition_transform.apply(event["condition"])},
            {"noisy", add_noise(field, noise, shares[time])},
            {"time", at::scalar_tensor(time, at::kLong)},
            {"label", event["label"]},
            {"wanted", wanted_prediction(spec.objective, field, noise, shares[time])}};
  };
  return transformed_dataset(std::move(events), add_time_and_noise);
}

DenoisingTask::DenoisingTask(ModelSpec spec, std::shared_ptr<UNet> network,
                             std::shared_ptr<Dataset> training, std::shared_ptr<Dataset> validation)
    : spec_(std::move(spec)),
      network_(std::move(network)),
      training_(std::move(training)),
      validation_(std::move(validation)) {}

Fields DenoisingTask::forward(const Batch& batch) {
  return {{"prediction", network_->forward(batch["condition"], batch["noisy"], batch["time"],
                                           batch["label"], batch.keys())}};
}

std::vector<LossTerm> DenoisingTask::loss(const Fields& outputs, const Batch& batch) {
  return {{objective_name(spec_.objective),
           at::mse_loss(outputs["prediction"], batch["wanted"], at::Reduction::Sum)}};
}

Fields DenoisingTask::score_rows(const Fields& outputs, const Batch& batch) {
  return {{"loss", (outputs["prediction"] - batch["wanted"]).square().flatten(1).mean(1)},
          {"baseline_loss", batch["wanted"].square().flatten(1).mean(1)}};
}

double DenoisingTask::denominator(const std::string& /*term*/, const Batch& batch) const {
  return static_cast<double>(batch["wanted"].numel());
}

}  // namespace fovea::diffusion
