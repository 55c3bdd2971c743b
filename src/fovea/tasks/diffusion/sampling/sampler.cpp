#include "fovea/tasks/diffusion/sampling/sampler.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/data/transform/transforms.h"

namespace fovea::diffusion {
namespace {

/// A step of either sampler makes: kept * x + removed * predicted noise + fresh * new noise.
struct StepFactors {
  double kept = 0;
  double removed = 0;
  double fresh = 0;
};

StepFactors ancestral_step(double beta, double share, bool last) {
  const double kept = 1 / std::sqrt(1 - beta);
  return {kept, -kept * beta / std::sqrt(1 - share), last ? 0 : std::sqrt(beta)};
}

StepFactors ddim_step(double eta, double share, double next_share) {
  const double kept = std::sqrt(next_share / share);
  const double fresh = eta * std::sqrt((1 - (share / next_share)) * (1 - next_share) / (1 - share));
  const double put_back = std::sqrt(std::max(0.0, 1 - next_share - (fresh * fresh)));
  return {kept, put_back - (kept * std::sqrt(1 - share)), fresh};
}

at::Tensor noise_for_each(const std::vector<Key>& keys, std::int64_t time, at::IntArrayRef shape,
                          at::Device device) {
  std::vector<at::Tensor> noises;
  noises.reserve(keys.size());
  for (const Key key : keys) {
    noises.push_back(normal_noise(key.with(time), shape));
  }
  return at::stack(noises).to(device, at::kDouble);
}

}  // namespace

std::vector<std::int64_t> visited_times(const NoiseSchedule& schedule,
                                        const SamplerSettings& sampler) {
  const bool ancestral = sampler.name == "ancestral";
  if (!ancestral && (sampler.steps < 1 || sampler.steps > schedule.steps)) {
    throw InputError("--sample-steps is {}; expected 1 to the model's {} noise steps",
                     sampler.steps, schedule.steps);
  }
  std::vector<std::int64_t> times;
  if (!ancestral && sampler.spacing == "trailing") {
    for (std::int64_t left = sampler.steps; left > 0; --left) {
      times.push_back((((left * schedule.steps) + (sampler.steps / 2)) / sampler.steps) - 1);
    }
    return times;
  }
  const std::int64_t stride = ancestral ? 1 : schedule.steps / sampler.steps;
  for (std::int64_t time = ancestral ? 1 : 0; time < schedule.steps; time += stride) {
    times.push_back(time);
  }
  std::ranges::reverse(times);
  return times;
}

Key sample_key(std::int64_t seed, std::uint64_t condition_checksum, std::int64_t sample) {
  return Key(seed).with("sample").with(static_cast<std::int64_t>(condition_checksum)).with(sample);
}

at::Tensor draw_fields(const Denoiser& denoiser, DenoisingObjective objective,
                       const NoiseSchedule& schedule, const SamplerSettings& sampler,
                       const std::vector<Key>& keys, at::IntArrayRef shape, at::Device device) {
  const std::vector<double> shares = schedule.signal_shares();
  const std::vector<std::int64_t> times = visited_times(schedule, sampler);
  at::Tensor fields = noise_for_each(keys, schedule.steps, shape, device);
  for (std::size_t step = 0; step < times.size(); ++step) {
    const std::int64_t time = times[step];
    const bool last = step + 1 == times.size();
    const StepFactors factors =
        sampler.name == "ancestral"
            ? ancestral_step(schedule.beta(time), shares[time], last)
            : ddim_step(sampler.eta, shares[time], last ? 1 : shares[times[step + 1]]);
    const at::Tensor noise =
        implied_noise(objective, denoiser(fields, time).to(at::kDouble), fields, shares[time]);
    fields = (fields * factors.kept).add_(noise, factors.removed);
    if (factors.fresh > 0) {
      fields.add_(noise_for_each(keys, time, shape, device), factors.fresh);
    }
  }
  return fields;
}

}  // namespace fovea::diffusion
