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

/// Half the logarithm of the signal's variance over the noise's.
double log_ratio(double share) { return std::log(share / (1 - share)) / 2; }

/// In even steps of that ratio. Below the first of them there is hardly any signal to resolve, so
/// one step from the last time covers all that.
std::vector<std::int64_t> solver_times(const NoiseSchedule& schedule, std::int64_t steps) {
  constexpr double kFaintest = -2.5;
  const std::vector<double> shares = schedule.signal_shares();
  const double first = std::max(log_ratio(shares.back()), kFaintest);
  const double stride = (log_ratio(shares[1]) - first) / static_cast<double>(steps);
  std::vector<std::int64_t> times = {schedule.steps - 1};
  for (std::int64_t step = 1; step < steps; ++step) {
    const auto reached = std::ranges::lower_bound(
        shares, first + (static_cast<double>(step) * stride), std::greater<>(), log_ratio);
    times.push_back(
        std::clamp<std::int64_t>(reached - shares.begin(), steps - 1 - step, times.back() - 1));
  }
  return times;
}

/// Each step takes the predicted field to change as it did over the step before.
at::Tensor solve(const Denoiser& denoiser, DenoisingObjective objective,
                 const std::vector<double>& shares, const std::vector<std::int64_t>& times,
                 at::Tensor noisy) {
  at::Tensor earlier;
  for (std::size_t step = 0;; ++step) {
    const double share = shares[times[step]];
    const at::Tensor noise =
        implied_noise(objective, denoiser(noisy, times[step]).to(at::kDouble), noisy, share);
    at::Tensor field = (noisy - (noise * std::sqrt(1 - share))) / std::sqrt(share);
    if (step + 1 == times.size()) {
      return field;
    }
    const double next = shares[times[step + 1]];
    const double stride = log_ratio(next) - log_ratio(share);
    const at::Tensor ahead =
        step == 0
            ? field
            : field + ((field - earlier) *
                       (stride / (2 * (log_ratio(share) - log_ratio(shares[times[step - 1]])))));
    noisy = (noisy * std::sqrt((1 - next) / (1 - share))) -
            (ahead * (std::sqrt(next) * std::expm1(-stride)));
    earlier = field;
  }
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
  if (sampler.name == "dpm") {
    return solver_times(schedule, sampler.steps);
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
  if (sampler.name == "dpm") {
    return solve(denoiser, objective, shares, times, fields);
  }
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
