#include "fovea/tasks/diffusion/model/noise.h"

#include <ATen/ATen.h>

#include <cmath>

#include "fovea/base/error.h"

namespace fovea::diffusion {

double NoiseSchedule::beta(std::int64_t time) const {
  return first_beta +
         ((last_beta - first_beta) * static_cast<double>(time) / static_cast<double>(steps - 1));
}

std::vector<double> NoiseSchedule::signal_shares() const {
  std::vector<double> shares(steps);
  double share = 1;
  for (std::int64_t time = 0; time < steps; ++time) {
    share *= 1 - beta(time);
    shares[time] = share;
  }
  return shares;
}

NoiseSchedule named_schedule(const std::string& name) {
  if (name == "heavy-ion") {
    return {.steps = 4000, .first_beta = 5e-5, .last_beta = 0.01};
  }
  if (name != "standard") {
    throw InputError("the noise schedule '{}' is not one of standard, heavy-ion", name);
  }
  return {};
}

std::string objective_name(DenoisingObjective objective) {
  return objective == DenoisingObjective::velocity ? "velocity" : "noise";
}

DenoisingObjective parse_objective(const std::string& name) {
  if (name != "velocity" && name != "noise") {
    throw InputError("the objective '{}' is not one of velocity, noise", name);
  }
  return name == "velocity" ? DenoisingObjective::velocity : DenoisingObjective::noise;
}

at::Tensor add_noise(const at::Tensor& field, const at::Tensor& noise, double signal_share) {
  return (field * std::sqrt(signal_share)).add_(noise, std::sqrt(1 - signal_share));
}

at::Tensor wanted_prediction(DenoisingObjective objective, const at::Tensor& field,
                             const at::Tensor& noise, double signal_share) {
  if (objective == DenoisingObjective::noise) {
    return noise;
  }
  return (noise * std::sqrt(signal_share)).sub_(field, std::sqrt(1 - signal_share));
}

at::Tensor implied_noise(DenoisingObjective objective, const at::Tensor& prediction,
                         const at::Tensor& noisy, double signal_share) {
  if (objective == DenoisingObjective::noise) {
    return prediction;
  }
  return (prediction * std::sqrt(signal_share)).add_(noisy, std::sqrt(1 - signal_share));
}

}  // namespace fovea::diffusion
