#include "fovea/tasks/diffusion/denoising.h"

#include <ATen/ATen.h>

#include "fovea/data/transform/transforms.h"

namespace fovea::diffusion {
namespace {

at::Tensor weighted_squares(const at::Tensor& errors, const Batch& batch) {
  return batch.fields.has("cell_weight") ? errors.square() * batch["cell_weight"] : errors.square();
}

}  // namespace

std::shared_ptr<Dataset> noised_dataset(std::shared_ptr<const Dataset> events,
                                        const ModelSpec& spec) {
  const auto add_time_and_noise = [spec, shares = spec.schedule.signal_shares()](
                                      const Fields& event, const Draw& draw) -> Fields {
    at::Tensor field = spec.target_transform.apply(event["target"]);
    if (event.has("missing")) {
      field = field.masked_fill(event["missing"], 0);
    }
    const std::int64_t time = Random(draw.key.with("time")).integer(1, spec.schedule.steps);
    const at::Tensor noise = normal_noise(draw.key.with("noise"), field.sizes());
    Fields noised = {{"condition", spec.condition_transform.apply(event["condition"])},
                     {"noisy", add_noise(field, noise, shares[time])},
                     {"time", at::scalar_tensor(time, at::kLong)},
                     {"label", event["label"]},
                     {"wanted", wanted_prediction(spec.objective, field, noise, shares[time])}};
    if (event.has("missing")) {
      const at::Tensor is_data = event["missing"].logical_not().to(at::kFloat);
      noised.set("cell_weight", is_data / is_data.mean());
    }
    return noised;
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
           batch.fields.has("cell_weight")
               ? weighted_squares(outputs["prediction"] - batch["wanted"], batch).sum()
               : at::mse_loss(outputs["prediction"], batch["wanted"], at::Reduction::Sum)}};
}

Fields DenoisingTask::score_rows(const Fields& outputs, const Batch& batch) {
  return {
      {"loss", weighted_squares(outputs["prediction"] - batch["wanted"], batch).flatten(1).mean(1)},
      {"baseline_loss", weighted_squares(batch["wanted"], batch).flatten(1).mean(1)}};
}

double DenoisingTask::denominator(const std::string& /*term*/, const Batch& batch) const {
  return static_cast<double>(batch["wanted"].numel());
}

}  // namespace fovea::diffusion
