#include "fovea/nn/layers/dropout.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"

namespace fovea::nn {
namespace {

Key dropout_key(Key sample, std::string_view place) { return sample.with("dropout").with(place); }

float kept_factor(double rate) { return rate < 1 ? static_cast<float>(1 / (1 - rate)) : 0; }

// Images are drawn pixel by pixel whatever their layout, so that the mask is channels last.
at::Tensor empty_mask(const at::Tensor& input) {
  return at::empty(
      input.sizes(), input.options().dtype(at::kFloat),
      input.dim() == 4 ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::Contiguous);
}

at::Tensor mask_by_loop(const at::Tensor& input, double rate, std::span<const Key> keys,
                        std::string_view place) {
  at::Tensor mask = empty_mask(input);
  const std::int64_t values = input.numel() / input.size(0);
  const float kept = kept_factor(rate);
  float* factors = mask.data_ptr<float>();
  at::parallel_for(0, input.size(0), 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t sample = begin; sample < end; ++sample) {
      Random random(dropout_key(keys[sample], place));
      for (float& factor : std::span(factors + sample * values, values)) {
        factor = random.chance(rate) ? 0 : kept;
      }
    }
  });
  return mask;
}

// Tensors have no unsigned shift.
at::Tensor high_bits(const at::Tensor& bits, int dropped) {
  return at::bitwise_right_shift(bits, dropped)
      .bitwise_and_((std::int64_t{1} << (64 - dropped)) - 1);
}

}  // namespace

at::Tensor dropout_mask_by_operators(const at::Tensor& input, double rate,
                                     std::span<const Key> keys, std::string_view place) {
  const at::Tensor seeds =
      at::empty({std::ssize(keys), 1}, at::dtype(at::kLong).pinned_memory(input.is_cuda()));
  std::ranges::transform(keys, seeds.data_ptr<std::int64_t>(), [&](Key key) {
    return static_cast<std::int64_t>(dropout_key(key, place).bits());
  });
  // Random's SplitMix64, whose nth number needs none of those before it.
  const std::int64_t values = input.numel() / input.size(0);
  at::Tensor bits = at::arange(1, values + 1, input.options().dtype(at::kLong))
                        .mul_(static_cast<std::int64_t>(0x9E3779B97F4A7C15)) +
                    seeds.to(input.device(), at::kLong, /*non_blocking=*/true);
  bits.bitwise_xor_(high_bits(bits, 30)).mul_(static_cast<std::int64_t>(0xBF58476D1CE4E5B9));
  bits.bitwise_xor_(high_bits(bits, 27)).mul_(static_cast<std::int64_t>(0x94D049BB133111EB));
  bits.bitwise_xor_(high_bits(bits, 31));
  const at::Tensor is_kept =
      high_bits(bits, 11) >= static_cast<std::int64_t>(std::ceil(rate * 0x1p53));

  at::Tensor mask = empty_mask(input);
  mask.as_strided({input.size(0), values}, {values, 1}).copy_(is_kept).mul_(kept_factor(rate));
  return mask;
}

at::Tensor dropout(const at::Tensor& input, double rate, std::span<const Key> keys,
                   std::string_view place) {
  if (rate == 0 || keys.empty()) {
    return input;
  }
  if (std::ssize(keys) != input.size(0)) {
    throw Error("dropout: {} keys for {} samples", keys.size(), input.size(0));
  }
  const at::Tensor mask = input.is_cpu() ? mask_by_loop(input, rate, keys, place)
                                         : dropout_mask_by_operators(input, rate, keys, place);
  return input * mask.to(input.scalar_type());
}

}  // namespace fovea::nn
