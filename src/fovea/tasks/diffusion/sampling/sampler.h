#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "fovea/tasks/diffusion/model/noise.h"

namespace fovea::diffusion {

struct SamplerSettings {
  /// "dpm" is DPM-Solver++(2M) (Lu et al., arXiv:2211.01095), and takes only `steps`. "ddim" is by
  /// Song et al. (arXiv:2010.02502). "ancestral" ignores the other fields.
  std::string name = "dpm";
  std::int64_t steps = 15;
  double eta = 0;
  /// "trailing" starts at the last time, where the field is the noise that sampling starts from
  /// (Lin et al., arXiv:2305.08891). "leading" starts below it, as the first DDIM code does.
  std::string spacing = "trailing";
};

inline constexpr std::int64_t kUsualDdimSteps = 100;

/// The times at which the sampler asks the network, largest first.
std::vector<std::int64_t> visited_times(const NoiseSchedule& schedule,
                                        const SamplerSettings& sampler);

/// From noisy fields [N, ...] at one time to the network's prediction, of the same shape.
using Denoiser = std::function<at::Tensor(const at::Tensor& noisy, std::int64_t time)>;

/// By the condition's values, not its name or place, so that it may come from any input.
Key sample_key(std::int64_t seed, std::uint64_t condition_checksum, std::int64_t sample);

/// One field of `shape` for each key: [N, ...]. Nothing is clamped. The arithmetic is in float64
/// whatever the denoiser returns, as the first steps divide by a number as small as 4e-5.
at::Tensor draw_fields(const Denoiser& denoiser, DenoisingObjective objective,
                       const NoiseSchedule& schedule, const SamplerSettings& sampler,
                       const std::vector<Key>& keys, at::IntArrayRef shape,
                       at::Device device = at::kCPU);

}  // namespace fovea::diffusion
