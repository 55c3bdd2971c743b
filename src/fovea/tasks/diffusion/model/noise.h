#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/base/random.h"

namespace fovea::diffusion {

/// Noise variances that rise linearly over the times 0..steps-1 (Ho et al., arXiv:2006.11239).
struct NoiseSchedule {
  std::int64_t steps = 1000;
  double first_beta = 1e-4;
  double last_beta = 0.02;

  double beta(std::int64_t time) const;
  /// For each time, the share of the field's variance that is left: the product of 1 - beta.
  std::vector<double> signal_shares() const;
};

void visit(NoiseSchedule& schedule, const auto& field) {
  field("steps", schedule.steps);
  field("first_beta", schedule.first_beta);
  field("last_beta", schedule.last_beta);
}

/// "standard" or "heavy-ion".
NoiseSchedule named_schedule(const std::string& name);

/// What the network predicts. For the velocity, see Salimans and Ho, arXiv:2202.00512.
enum class DenoisingObjective : std::uint8_t { velocity, noise };

std::string objective_name(DenoisingObjective objective);
DenoisingObjective parse_objective(const std::string& name);

// Below, `signal_share` is the entry of NoiseSchedule::signal_shares() for the time in question.

at::Tensor add_noise(const at::Tensor& field, const at::Tensor& noise, double signal_share);
at::Tensor wanted_prediction(DenoisingObjective objective, const at::Tensor& field,
                             const at::Tensor& noise, double signal_share);
/// The noise in `noisy` that the network's `prediction` implies.
at::Tensor implied_noise(DenoisingObjective objective, const at::Tensor& prediction,
                         const at::Tensor& noisy, double signal_share);

}  // namespace fovea::diffusion
