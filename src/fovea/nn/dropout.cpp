#include "fovea/nn/dropout.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include "fovea/base/error.h"

namespace fovea::nn {

at::Tensor dropout(const at::Tensor& input, double rate, std::span<const Key> keys,
                   std::string_view place) {
  if (rate == 0 || keys.empty()) {
    return input;
  }
  const std::int64_t samples = input.size(0);
  if (std::ssize(keys) != samples) {
    throw Error("dropout: {} keys for {} samples", keys.size(), samples);
  }
  // Images are drawn pixel by pixel whatever their layout, so that the mask is channels last.
  const bool image = input.dim() == 4;
  at::Tensor mask =
      at::empty(input.sizes(), at::kFloat,
                image ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous);
  const std::int64_t values = input.numel() / samples;
  const float kept = rate < 1 ? static_cast<float>(1 / (1 - rate)) : 0;
  float* factors = mask.data_ptr<float>();
  at::parallel_for(0, samples, 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t sample = begin; sample < end; ++sample) {
      Random random(keys[sample].with("dropout").with(place));
      for (float& factor : std::span(factors + sample * values, values)) {
        factor = random.chance(rate) ? 0 : kept;
      }
    }
  });
  return input * mask.to(input.options());
}

}  // namespace fovea::nn
